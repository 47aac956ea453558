"""What goes into one turn of an agent, and what comes out."""

from typing import Literal, TypeVar

from msgspec import Struct

from baton.model.config import AgentConfig

FailureMode = Literal[
    "network-drop",
    "tool-error",
    "cap-hit",
    "oom",
    "unknown",
    "rate-limit",
    "setup",
    "unknown-model",
    "budget",
]
_Number = TypeVar("_Number", int, float)


def _plus(a: _Number | None, b: _Number | None) -> _Number | None:
    return b if a is None else a if b is None else a + b


def _gain(now: _Number | None, before: _Number | None) -> _Number | None:
    # If a running total fell, the agent began counting again from zero.
    return now if now is None or before is None or now < before else now - before


class Usage(Struct, frozen=True, omit_defaults=True):
    """Tokens and cost. `None` is unknown, which is not zero. Input includes cached tokens."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    # Whether any of the cost was worked out from tokens, rather than reported by the agent.
    estimated: bool = False

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            _plus(self.input_tokens, other.input_tokens),
            _plus(self.output_tokens, other.output_tokens),
            _plus(self.cost_usd, other.cost_usd),
            self.estimated or other.estimated,
        )

    def since(self, before: "Usage") -> "Usage":
        """What these running totals have gained on earlier ones."""
        return Usage(
            _gain(self.input_tokens, before.input_tokens),
            _gain(self.output_tokens, before.output_tokens),
            _gain(self.cost_usd, before.cost_usd),
        )


class Session(Struct, frozen=True):
    """A conversation that a later turn can continue."""

    id: str
    # Some agents report running totals, so the next turn needs these to find its own share.
    totals: Usage = Usage()


class Failure(Struct, frozen=True, omit_defaults=True):
    """Why a turn died, with the agent's real error text."""

    mode: FailureMode
    error: str
    resets_at: float | None = None


class Activity(Struct, frozen=True):
    """One line of a transcript."""

    kind: Literal["text", "tool", "log"]
    text: str
    at: float = 0.0


class Request(Struct, kw_only=True):
    """Everything a driver knows about the turn that it starts."""

    attempt: str
    agent: AgentConfig
    checkout: str
    # The user's own working tree, for settings that the agent would have read there.
    project: str | None = None
    # An empty private folder that the agent may write to.
    scratch: str
    model: str | None = None
    session: Session | None = None
    budget_usd: float | None = None
    timeout: float = 4500.0
    # "outer": Baton confines the agent. "own": the agent should confine itself, if it can.
    sandbox: Literal["outer", "own", "off"] = "off"
    # Folders beyond the checkout that stay writable under either sandbox.
    writable: list[str] = []
    # Credentials that the agent's own sandbox should keep from its commands.
    hidden: list[str] = []


class Outcome(Struct, omit_defaults=True):
    """How a turn ended."""

    message: str = ""
    session: Session | None = None
    # This turn's own share.
    usage: Usage = Usage()
    failure: Failure | None = None
    # The tool calls that the agent was refused. If it changed nothing, that is a set-up failure.
    denied: list[str] = []
    last_activity: Activity | None = None
    last_tool: str | None = None

    @property
    def is_uncounted(self) -> bool:
        """Whether its cost is unknown. A turn that was refused at the door cost nothing."""
        refusals = ("rate-limit", "setup", "unknown-model", "budget")
        refused = self.failure is not None and self.failure.mode in refusals
        began = bool(self.usage.input_tokens or self.last_tool)
        return self.usage.cost_usd is None and (began or not refused)
