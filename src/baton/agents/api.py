"""Baton's own small agent, for a bare API key or a local server."""

from baton.agents.bridge import ListingBridgeDriver

SESSIONS_VARIABLE = "BATON_API_SESSIONS"


class ApiDriver(ListingBridgeDriver):
    module = "baton.agents.api_bridge"
    counts_cost = True
    needs_model = True

    def environment(self) -> dict[str, str]:
        return {SESSIONS_VARIABLE: self.state_paths()[0], "PYDANTIC_AI_NO_BANNER": "1"}

    def state_paths(self) -> list[str]:
        return [str(self.folder("XDG_STATE_HOME", ".local/state") / "baton" / "api-sessions")]
