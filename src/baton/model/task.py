"""A task, its attempts, and what each role adds. Long text lives in records, so these stay small.

Task            what is asked, and how far it has got
  part          what only one kind of task has, such as a planner or a verifier
  round         what it has as a line's round
  attempts      each with its own agent, session, checkout and usage, and:
    reply       what its agent last said
    work        what it has committed
    gating      what the gates have found out about that commit
    strikes     the allowances that it has used up
"""

from typing import Literal

from msgspec import Struct, field

from baton.model.agent import FailureMode, Session, Usage
from baton.model.effects import Note
from baton.model.plan import TaskSpec
from baton.model.replies import Handoff, Return, Verification
from baton.model.tallies import Bar, Comparison, GuardReport

ROOT = "root"

# rules/transitions.py explains these, and declares the moves between them.
Phase = Literal[
    "pending",
    "queued",
    "running",
    "asleep",
    "gating",
    "verifying",
    "judged",
    "landing",
    "stuck",
    "done",
    "carried",
    "cancelled",
    "dropped",
]
IN_GATES: tuple[Phase, ...] = ("gating", "verifying", "landing")
ENDED: tuple[Phase, ...] = ("done", "carried", "cancelled", "dropped")


class Stored(Struct, kw_only=True, omit_defaults=True):
    pass


class Reply(Stored):
    """The final message of the last turn that had one."""

    turn_id: str | None = None
    handoff: Handoff | None = None
    returned: Return | None = None
    # The end of a message that claims no success, for whoever reads the inbox.
    last_words: str = ""

    @property
    def tests_changed(self) -> str:
        said = self.handoff or self.returned
        return said.tests_changed if said else ""


class Work(Stored):
    """What an attempt has committed."""

    start: str | None = None
    commit: str | None = None
    # The newest tip that `commit` is known to contain.
    contains: str | None = None
    # Whether the tip is to be merged in before the next turn.
    refresh: bool = False
    # What stands against `commit` from the turn that made it. See `TurnResult`.
    rejection: str | None = None
    unlandable: str | None = None


class Trial(Stored):
    """A commit merged with a tip, which is what commands and verifiers look at."""

    onto: str
    commit: str
    # Stands for the tree and for whatever else a checkout of it is given.
    fingerprint: str


class Waiver(Stored):
    """Someone's decision to take a commit although these gates may refuse it."""

    words: str
    gates: list[str] = []
    # The commands are what held it, so they are not run again.
    skips_commands: bool = False
    # A gate has refused the commit since.
    used: bool = False


class Gating(Stored):
    """What the gates have found out about an attempt's commit."""

    began_at: float = 0.0
    trial: Trial | None = None
    # The first few of the files that it changes.
    files: list[str] = []
    no_change: bool = False
    bar: Bar = field(default_factory=Bar)
    guarded: GuardReport | None = None
    # It needs the project's whole check, even where `task_check` would do.
    thorough: bool = False
    # It needs a run of the check that it shares with no other task.
    alone: bool = False
    tests: Comparison | None = None
    # What it does to tests and checks, in words, and the verifier that is to judge that.
    test_changes: list[str] = []
    referred_to: str | None = None
    # The gate that has sent it back, until the repair begins.
    failed: str | None = None
    waiver: Waiver | None = None
    # A person has asked for this pass through the gates, so a failure goes to them and no agent.
    rechecked: bool = False
    # A person has changed the work since its last turn. Only they have changed `users_files`.
    by_hand: bool = False
    users_files: list[str] = []
    # For each command that has been tried, the commit on which it passed, or None if it did not.
    passed: dict[str, str | None] = {}

    def waives(self, gate: str) -> bool:
        return self.waiver is not None and gate in self.waiver.gates


class Strikes(Stored):
    """Counts of what is allowed only so often. A decision to retry clears them all."""

    repairs: int = 0
    # The gates that have sent it back to correct its report.
    corrected: list[str] = []
    unreadable_replies: int = 0
    deaths: dict[FailureMode, int] = {}
    # The agents whose tools kept failing.
    avoided: list[str] = []
    reminded_of_strays: bool = False
    # A verifier's.
    inconclusive_verdicts: int = 0
    # A planner's. `red_tip` is the last tip on which it was told that the check fails.
    invalid_plans: int = 0
    broken_commands: int = 0
    red_tip: str | None = None
    # A round's.
    said_done_early: bool = False


class Attempt(Stored):
    """One go at a task, over one or more turns."""

    # From 1. It is 0 until the task has begun.
    number: int = 0
    # Its turn, merge or check in the outbox.
    effect: str | None = None

    notes: list[Note] = []
    not_before: float = 0.0

    turn_id: str | None = None
    agent: str | None = None
    model: str | None = None
    host: str | None = None
    session: Session | None = None
    checkout: int | None = None
    failure: FailureMode | None = None
    usage: Usage = Usage()

    reply: Reply = field(default_factory=Reply)
    work: Work = field(default_factory=Work)
    gating: Gating = field(default_factory=Gating)
    strikes: Strikes = field(default_factory=Strikes)


class WorkerPart(Stored, tag="worker"):
    # For a worker that Baton added to mend the result itself: the gate that the result fails.
    mends: str | None = None
    # While candidates compete for it: their keys, and then that of the task that judges them.
    rivals: list[str] = []
    chooser: str | None = None
    # The candidate whose work it has taken.
    winner: str | None = None


class PlannerPart(Stored, tag="planner"):
    # When it was last given a fresh copy of its plan.
    briefed_at: float = 0.0
    # It has handed off, and waits to hear whether the check passes.
    signing_off: bool = False
    # How often it has been woken since its branch last moved from `idle_tip` or it was guided.
    idle_wakes: int = 0
    idle_tip: str | None = None
    # Its branch began with work that has not been through the gates.
    began_elsewhere: bool = False


class VerifierPart(Stored, tag="verifier"):
    verdict: Verification | None = None
    # The target's commit that the verdict is about.
    subject: str | None = None
    # The target's commit for which the verifier has been overruled.
    excused: str | None = None
    # Set if Baton added it only to judge a task's changes to tests: that task's key.
    judges_tests_of: str | None = None
    # Set if it asks again, of a group's integrated work, what a member's verifier asked: its key.
    repeats: str | None = None


class SyncPart(Stored, tag="sync"):
    """It brings in someone else's commit. An agent starts only if a gate fails."""

    commit: str
    # Whose commits they are, for the merge's message.
    source: str = ""
    # For `baton sync`: what the run's base will be once this has landed.
    base: str | None = None

    @property
    def rewrites(self) -> bool:
        """The base has been rewritten, and `commit` only stands in for it."""
        return self.base not in (None, self.commit)


class PatchPart(Stored, tag="patch"):
    """It lands a change that the user has given. An agent starts only if the user asks for one."""

    commit: str
    message: str
    # The key of the task that it takes out.
    reverts: str | None = None
    # For work by hand on a task that has landed: that task's key.
    amends: str | None = None
    # What `commit` was before each of the user's mends.
    earlier: list[str] = []


class RevisionPart(Stored, tag="revision"):
    """A worker that answers feedback on work that has landed."""

    feedback: list[str] = []


class CandidatePart(Stored, tag="candidate"):
    """One of several independent goes at another task. It has one pass through the gates."""

    of: str
    number: int
    # Why it fell short. None once it has ended means that it passed.
    setback: "Stuck | None" = None
    changes_tests: bool = False


class ChooserPart(Stored, tag="chooser"):
    """It picks one of the candidates that the gates could not tell apart."""

    of: str
    finalists: list[str]


class GroupPart(Stored, tag="group"):
    """It lands the work of a group's members as one. An agent starts only if a gate fails."""

    name: str
    # Each member's commit, and those commits put together on `base`.
    members: dict[str, str] = {}
    base: str | None = None
    combined: str | None = None
    # The members that `combined` lacks, with the files in which they conflict with it.
    conflicts: dict[str, list[str]] = {}
    # The members' verifiers that are repeated on integrated work, each with the task that does so.
    repeated: dict[str, str] = {}
    # Its members have been given its ending.
    closed: bool = False


Part = (
    WorkerPart
    | PlannerPart
    | VerifierPart
    | SyncPart
    | PatchPart
    | RevisionPart
    | CandidatePart
    | ChooserPart
    | GroupPart
)


class Round(Stored):
    """A line's ordinary rounds use one task in turn, so that its state does not grow with age."""

    line: str
    # The line may be moved on while the round's turn is still ending.
    node: str | None = None
    number: int | None = None
    earlier_usage: Usage = Usage()


class Imported(Stored):
    """What the plugin's workspace said of a task."""

    agent_id: str | None = None
    # Set while the workspace is only being looked at.
    standing: str | None = None


class Stuck(Stored):
    """Why a task needs a decision."""

    # A gate's name, or: status, handoff, failure, dependency, plan, red, branch, error.
    reason: str
    text: str
    was: Phase
    # Its planner has left the decision open, so the inbox has it now.
    escalated: bool = False


class Task(Stored, kw_only=True):
    # The task's name, behind those of the subplanners above it: "api/routes".
    key: str
    number: int
    spec: TaskSpec
    # The name under `[roles]` that chooses its agent.
    role: str
    branch: str
    # The scope that it lands in. The root planner has none.
    scope: str | None = ""
    # It is in no plan.
    ad_hoc: bool = False
    part: Part
    round: Round | None = None
    imported: Imported | None = None

    phase: Phase = "pending"
    stuck: Stuck | None = None
    # Oldest first. Several may have a turn in flight, but only the last moves the task.
    attempts: list[Attempt] = field(default_factory=lambda: [Attempt()])
    turns: int = 0
    # Turns whose cost is unknown.
    uncounted: int = 0
    retries: int = 0
    # The guidance of earlier turns, for an agent that has no session to remember it by.
    heard: list[Note] = []

    # The length of its longest chain of dependents. The highest goes first.
    rank: int = 0
    # For a tie: how many effects there had been when it was added, or its round began.
    arrival: int = 0
    # Whether its planner has been told of its present phase.
    told: bool = True
    # Dropped through the inbox, so that still being in the user's plan does not bring it back.
    dismissed: bool = False
    # It was stopped only because its planner was, and comes back with it.
    stopped_with_planner: bool = False
    # The key of the task that has taken its work out of the result.
    reverted_by: str | None = None
    # For people to read. No rule looks at it.
    remark: str | None = None

    started_at: float | None = None
    finished_at: float | None = None
    updated_at: float = 0.0
    # When it was added, or anyone last changed its entry.
    specified_at: float = 0.0
    # When the user last edited its entry.
    edited_at: float | None = None
    slack_ts: str | None = None
    pr_number: int | None = None

    @property
    def attempt(self) -> Attempt:
        """The attempt that moves the task. The next few properties are short for parts of it."""
        return self.attempts[-1]

    @property
    def notes(self) -> list[Note]:
        return self.attempts[-1].notes

    @property
    def reply(self) -> Reply:
        return self.attempts[-1].reply

    @property
    def work(self) -> Work:
        return self.attempts[-1].work

    @property
    def commit(self) -> str | None:
        return self.attempts[-1].work.commit

    @property
    def gating(self) -> Gating:
        return self.attempts[-1].gating

    @property
    def strikes(self) -> Strikes:
        return self.attempts[-1].strikes

    @property
    def overruled(self) -> str | None:
        return waiver.words if (waiver := self.gating.waiver) else None

    @property
    def effect(self) -> str | None:
        """What any of its attempts has in the outbox, the newest first."""
        return next((each.effect for each in reversed(self.attempts) if each.effect), None)

    @property
    def usage(self) -> Usage:
        earlier = self.round.earlier_usage if self.round else Usage()
        return sum((each.usage for each in self.attempts), earlier)

    @property
    def as_planner(self) -> PlannerPart:
        assert isinstance(self.part, PlannerPart)
        return self.part

    @property
    def as_verifier(self) -> VerifierPart:
        assert isinstance(self.part, VerifierPart)
        return self.part

    @property
    def plans(self) -> bool:
        return isinstance(self.part, PlannerPart)

    @property
    def syncs(self) -> bool:
        return isinstance(self.part, SyncPart)

    @property
    def given(self) -> str | None:
        """The commit of the user's that it began with. An agent answers only for what it adds."""
        return self.part.commit if isinstance(self.part, SyncPart | PatchPart) else None

    @property
    def integrates(self) -> bool:
        return isinstance(self.part, GroupPart)

    @property
    def group(self) -> str | None:
        """The group that it is a member of, or that it lands."""
        return self.part.name if isinstance(self.part, GroupPart) else self.spec.group

    @property
    def competes_for(self) -> str | None:
        """For a candidate or a chooser, the key of the task that it was added for."""
        return self.part.of if isinstance(self.part, CandidatePart | ChooserPart) else None

    @property
    def is_auxiliary(self) -> bool:
        """Whether Baton added it only to bring other tasks' work to landing."""
        part = self.part
        judges = isinstance(part, VerifierPart) and (part.judges_tests_of or part.repeats)
        return bool(judges or self.competes_for or self.integrates)

    @property
    def line(self) -> str | None:
        return self.round.line if self.round else None

    @property
    def leads(self) -> str:
        """The key of the scope that this planner leads."""
        return "" if self.scope is None else self.key

    @property
    def ended(self) -> bool:
        return self.phase in ENDED

    def sibling(self, name: str) -> str:
        """The key of a task that its entry names. A judge's may be a round, whose key differs."""
        judged = self.part.judges_tests_of if isinstance(self.part, VerifierPart) else None
        return judged or task_key(self.scope or "", name)


def task_key(scope: str, name: str) -> str:
    return f"{scope}/{name}" if scope else name


def part_for(spec: TaskSpec) -> Part:
    parts: dict[str, type[WorkerPart | PlannerPart | VerifierPart]] = {
        "worker": WorkerPart,
        "subplanner": PlannerPart,
        "verifier": VerifierPart,
    }
    return parts[spec.type]()
