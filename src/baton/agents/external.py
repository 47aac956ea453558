"""Work that Baton does not start: a host agent's own subagents, or a person."""

from baton.agents.bridge import BridgeDriver


class ExternalDriver(BridgeDriver):
    module = "baton.agents.external_bridge"
    leased = True
    untriable = "Baton does not start it"
