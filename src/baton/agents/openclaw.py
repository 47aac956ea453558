"""OpenClaw, through `openclaw agent exec`."""

import msgspec

from baton.agents.bridge import BridgeDriver, serve


class OpenClawDriver(BridgeDriver):
    kind = "openclaw"
    program = "openclaw"
    counts_cost = True

    def state_paths(self) -> list[str]:
        return [str(self.folder("OPENCLAW_STATE_DIR", ".openclaw"))]

    def models_query(self) -> tuple[list[str], bytes]:
        return [*self.request.agent.command, "models", "list", "--json"], b""

    def models(self, answer: bytes) -> list[str]:
        return [model["key"] for model in msgspec.json.decode(answer)["models"]]


if __name__ == "__main__":
    from baton.agents.openclaw_bridge import main

    serve(main)
