"""What the rules ask the engine to do.

An effect is stored in the transaction that decided on it, and stays in the outbox until the
transaction that records its result. After a crash it is carried out again, so each is idempotent.
"""

from typing import Literal

from msgspec import Struct, field

from baton.model.agent import Session
from baton.model.jobs import CheckResult
from baton.model.plan import Measurement
from baton.model.tallies import Bar

NoteKind = Literal[
    "repair",  # a gate failed
    "claim",  # a report needs correcting: a measurement, or the reason for a change to tests
    "restate",  # the last reply was unreadable
    "confirm",  # a line said `done` early
    "crash",  # the last turn died
    "retry",  # a decision to try again
    "nudge",
    "answer",
    "redraft",  # the user edited the draft while the planner wrote a new one
    "invalid",  # the planner's plan was refused
    "red",  # the check fails on the result branch
    "handoff",  # one of the planner's tasks ended
    "decision",  # one of the planner's tasks needs a decision
    "reminder",  # and it still does
    "report",  # the line's previous round
    "received",  # a report from another line
]


Purpose = Literal["base", "gate", "old tests", "landing", "proof"]


class Note(Struct, frozen=True, omit_defaults=True):
    """Something that an agent is told at its next turn."""

    kind: NoteKind
    text: str = ""
    # The task, gate, node or question that it is about.
    about: str = ""
    # The turn whose final message goes with it.
    reply: str | None = None
    # Whether the agent's session has it already.
    seen: bool = False
    # It is news of an edit to the task's entry. Later prompts have the new entry instead.
    edit: bool = False


class _Effect(Struct, kw_only=True, tag=True, omit_defaults=True):
    id: str = ""
    task: str | None = None
    scope: str = ""


class Turn(_Effect, kw_only=True):
    """Run one turn of a task's agent."""

    agent: str
    model: str | None
    session: Session | None
    checkout: int
    # A commit, or a ref that the plan names; and the commits to merge into it first.
    start: str
    merge: list[str] = []
    notes: list[Note] = []
    budget_usd: float | None = None
    at: float = 0.0
    # On other hosts, a turn starts only once one has offered a slot. See rules/admission.py.
    admission: Literal["awaited", "offered", "refused", "given"] = "given"


class Merge(_Effect, kw_only=True):
    """Add tasks' commits to `onto` as they would land, in turn, skipping those that conflict."""

    onto: str
    commits: dict[str, str]
    # Commands or verifiers will run on the result, so pin it and take its fingerprint.
    keep: bool = False
    # The task has waited for a decision, so the user may have changed its branch meanwhile.
    amendable: bool = False


class Doubt(Struct, omit_defaults=True):
    """What the runs of a check have shown since it first failed."""

    failed: CheckResult
    # Whether another check was running at the time.
    overlapped: bool
    # The reused checkout in which it failed, until it has been run there again.
    reused: int | None = None
    # It failed there again, although it had passed in an empty one.
    stale: bool = False
    passed: CheckResult | None = None
    runs: int = 0
    # Set once it is run without the work, to see whether it is flaky there too.
    without: Bar | None = None


class Check(_Effect, kw_only=True):
    """Run commands and measurements on a commit."""

    purpose: Purpose
    commit: str
    commands: list[str] = []
    # For each command, a digest of all that it is given apart from the commit's files.
    inputs: list[str] = []
    measurements: list[Measurement] = []
    bar: Bar = field(default_factory=Bar)
    # It starts from an empty checkout.
    fresh: bool = False
    # None while it waits for a slot.
    checkout: int | None = None
    # The checkout that it must have, for a check that runs alone.
    wants: int | None = None
    overlapped: bool = False
    # How often it has passed, for a check that must do so several times.
    passes: int = 0
    losses: int = 0
    doubt: Doubt | None = None

    @property
    def held_to(self) -> Bar:
        return (self.doubt and self.doubt.without) or self.bar


class Move(_Effect, kw_only=True):
    """Move a result branch to `new`, unless someone else has moved it from `old`."""

    old: str | None
    new: str


class Look(_Effect, kw_only=True):
    """See whether the base has commits that the result lacks."""


class Stop(_Effect, kw_only=True):
    """End a turn or a check."""

    target: str


Effect = Turn | Merge | Check | Move | Look | Stop
