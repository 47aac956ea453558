"""Work that Baton does not start: a host agent's own subagents, or a person."""

from baton.agents.bridge import BridgeDriver, serve


class ExternalDriver(BridgeDriver):
    kind = "external"
    leased = True
    untriable = "Baton does not start it"


if __name__ == "__main__":
    from baton.agents.external_bridge import main

    serve(main)
