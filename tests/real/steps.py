"""What a script is shown, and the steps that it can answer with."""

from dataclasses import dataclass, field

INPUT_TOKENS = 1000
OUTPUT_TOKENS = 50


@dataclass
class Conversation:
    """One request to the model, whatever its wire format."""

    model: str
    tools: list[str]
    # (role, text), where role is "user", "assistant" (a final message), "call" or "result".
    messages: list[tuple[str, str]]

    @property
    def turn(self):
        """The messages since the model's last final message."""
        ends = [index for index, (role, _) in enumerate(self.messages) if role == "assistant"]
        return self.messages[ends[-1] + 1 :] if ends else self.messages

    @property
    def prompt(self):
        """This turn's prompt, with whatever the agent put around it."""
        return "\n".join(text for role, text in self.turn if role == "user")

    @property
    def results(self):
        """The output of each tool call made so far in this turn."""
        return [text for role, text in self.turn if role == "result"]

    @property
    def text(self):
        """Everything said, earlier turns included."""
        return "\n".join(text for _, text in self.messages)


@dataclass
class Say:
    """End the turn with this message."""

    text: str
    # How many of the input tokens were read from the cache. Only the Responses format says so.
    cached: int = 0


@dataclass
class Run:
    """Run a command with the agent's shell tool."""

    command: str


@dataclass
class Call:
    """Call a tool by the name that one agent gives it."""

    tool: str
    arguments: dict


@dataclass
class Fail:
    """Answer with an HTTP status, "overflow" or "unknown-model"."""

    error: int | str
    message: str | None = None
    retry_after: int | None = None
    # More fields for the error object, and more headers.
    fields: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


class Hang:
    """Never answer."""


def steps(*planned):
    """A script that takes these steps in turn, and then says so."""
    return lambda c: planned[len(c.results)] if len(c.results) < len(planned) else Say("done")
