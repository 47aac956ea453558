"""Any agent that speaks the Agent Client Protocol."""

from pathlib import Path

from baton.agents.bridge import ListingBridgeDriver, serve

# Where well-known agents keep state, by a word in their command: (variable, default, subfolder).
_STATE = {
    "opencode": [
        ("XDG_CONFIG_HOME", ".config", "opencode"),
        ("XDG_DATA_HOME", ".local/share", "opencode"),
        ("XDG_STATE_HOME", ".local/state", "opencode"),
    ],
    "gemini": [("GEMINI_CLI_HOME", "", ".gemini")],
    "qwen": [("QWEN_HOME", ".qwen", "")],
    "cursor": [("CURSOR_CONFIG_DIR", ".cursor", ""), ("XDG_CONFIG_HOME", ".config", "cursor")],
}


class AcpDriver(ListingBridgeDriver):
    kind = "acp"
    needs_command = True
    library = "acp"
    counts_cost = True

    def environment(self) -> dict[str, str]:
        # Every checkout is a folder that Gemini CLI has not seen, and nobody is there to trust it.
        return {"GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def spent(self) -> float | None:
        return self._outcome.usage.cost_usd if self._outcome else None

    def state_paths(self) -> list[str]:
        names = " ".join(Path(word).name for word in self.request.agent.command)
        return [
            str(self.folder(variable, default) / subfolder)
            for agent, places in _STATE.items()
            if agent in names
            for variable, default, subfolder in places
        ]


if __name__ == "__main__":
    from baton.agents.acp_bridge import main, models

    serve(main, models)
