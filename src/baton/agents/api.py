"""Baton's own small agent, for a bare API key or a local server."""

from baton.agents.api_sessions import SESSIONS_VARIABLE
from baton.agents.bridge import ListingBridgeDriver, serve


class ApiDriver(ListingBridgeDriver):
    kind = "api"
    library = "pydantic_ai"
    counts_cost = True
    needs_model = True

    def environment(self) -> dict[str, str]:
        return {SESSIONS_VARIABLE: self.state_paths()[0], "PYDANTIC_AI_NO_BANNER": "1"}

    def state_paths(self) -> list[str]:
        return [str(self.folder("XDG_STATE_HOME", ".local/state") / "baton" / "api-sessions")]


if __name__ == "__main__":
    from baton.agents.api_bridge import main, models

    serve(main, models)
