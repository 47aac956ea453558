"""The history of a run. Records are appended with the step that made them and never change."""

from typing import Literal

from msgspec import Struct

from baton.model.agent import Outcome
from baton.model.replies import Return
from baton.model.tallies import Tally
from baton.model.team import Comment

# "no worse": it still fails, but no test that passed before does.
# "not gating": it failed before too, and has no results for each test to go by.
# "referred": a verifier has been asked to judge it.
GateResult = Literal[
    "passed",
    "failed",
    "flaky",
    "cached",
    "overruled",
    "no worse",
    "not gating",
    "referred",
    "not run",
    "chosen",
]


class _Record(Struct, kw_only=True, tag=True, omit_defaults=True):
    at: float = 0.0
    task: str | None = None


class Attention(_Record, kw_only=True):
    """One line of attention.log."""

    message: str


class TurnRecord(_Record, kw_only=True):
    """One finished turn."""

    id: str
    turn: int
    role: str
    agent: str
    model: str | None = None
    host: str | None = None
    started_at: float
    # The kinds of the notes that it was given: why the turn happened.
    causes: list[str] = []
    outcome: Outcome
    # The commit that it was given, and the one that holds what it left.
    start: str | None = None
    commit: str | None = None
    # "no-handoff": still unreadable after the request to restate it.
    # A turn is "interrupted" when it has spent its share of the budget.
    ending: Literal["finished", "no-handoff", "failed", "cancelled", "interrupted"] = "finished"
    # Why it was cancelled.
    remark: str | None = None
    node: str | None = None
    round: int | None = None


class Evidence(_Record, kw_only=True):
    """One gate's result on one commit."""

    gate: str
    commit: str
    result: GateResult
    subject: str = ""
    output: str = ""
    files: list[str] = []
    seconds: float = 0.0
    tests: Tally | None = None


class RoundRecord(_Record, kw_only=True):
    """One round of a line, however it ended."""

    line: str
    node: str
    round: int
    role: str
    goal: str
    returned: Return | None = None
    files: list[str] = []
    landed: bool = False
    commit: str | None = None
    # What Baton did next, in words.
    then: str = ""
    # A person ended it, or an edit to the board did.
    cut_short: bool = False


class LineFault(_Record, kw_only=True):
    """One entry of a board's error record."""

    line: str
    node: str
    cause: str
    advice: str


class Commented(_Record, kw_only=True):
    """A comment for Slack. With no `thread` it goes to the run's own."""

    comment: Comment
    thread: str | None = None


Record = Attention | TurnRecord | Evidence | RoundRecord | LineFault | Commented
