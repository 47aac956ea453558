"""OpenClaw, through `openclaw agent exec`."""

import msgspec

from baton.agents.bridge import BridgeDriver


class OpenClawDriver(BridgeDriver):
    module = "baton.agents.openclaw_bridge"
    counts_cost = True

    def state_paths(self) -> list[str]:
        return [str(self.folder("OPENCLAW_STATE_DIR", ".openclaw"))]

    def models_query(self) -> tuple[list[str], bytes]:
        return [*self.request.agent.command, "models", "list", "--json"], b""

    def models(self, answer: bytes) -> list[str]:
        return [model["key"] for model in msgspec.json.decode(answer)["models"]]
