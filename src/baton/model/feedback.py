"""What a person has asked to have changed in a run's work, and what came of it."""

from typing import Literal

from baton.model.task import Stored


class Feedback(Stored, kw_only=True):
    # Chosen by its sender, so that sending it again changes nothing.
    id: str
    text: str
    author: str = "operator"
    path: str | None = None
    line: int | None = None
    # The key of the task whose work it is about.
    about: str | None = None

    at: float = 0.0
    # The key of the task that has to answer it, and how many turns that had begun by then.
    holder: str | None = None
    turns_before: int = 0
    outcome: Literal["answered", "dropped"] | None = None
    # The holder's last turn, whose final message is the answer in words.
    reply: str | None = None
    # The result's tips when it was given and when it was answered.
    since: str = ""
    until: str = ""

    @property
    def place(self) -> str:
        """As in "src/app.py:12". Empty for feedback that names no file."""
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""

    def __str__(self) -> str:
        return f"{self.place}: {self.text}" if self.path else self.text
