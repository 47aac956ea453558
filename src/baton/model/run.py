"""The stored parts of a run. Long text lives in records, so these stay small."""

from typing import Literal

from msgspec import Struct, field

from baton.model.agent import FailureMode, Session, Usage
from baton.model.board import LineSpec
from baton.model.config import Config
from baton.model.effects import Note
from baton.model.plan import Plan, TaskSpec
from baton.model.replies import Handoff, Return, Verification

ROOT = "root"

Phase = Literal[
    "pending",  # waits for other tasks
    "queued",  # waits for an agent turn
    "running",
    "asleep",  # a planner that waits for its tasks
    "gating",  # gates 1 to 3
    "verifying",  # gate 4
    "judged",  # a verifier with a verdict, until its target lands or changes
    "landing",  # gate 5
    "stuck",  # needs a decision
    "done",
    "carried",  # a round that did not land; the next one continues from its commit
    "cancelled",
    "dropped",  # removed from the plan
]
IN_GATES: tuple[Phase, ...] = ("gating", "verifying", "landing")
ENDED: frozenset[Phase] = frozenset({"done", "carried", "cancelled", "dropped"})

# "waiting": nothing can move without a person. "failed": the set-up is broken.
RunStatus = Literal["running", "done", "waiting", "cancelled", "failed"]


class _Stored(Struct, kw_only=True, omit_defaults=True):
    pass


class Stuck(_Stored):
    """Why a task needs a decision."""

    # A gate's name, or: status, handoff, failure, dependency, plan, red, error.
    reason: str
    text: str
    was: Phase
    # The planner had its chance, so the inbox has it now.
    escalated: bool = False


class Trial(_Stored):
    """A task's commit merged with a tip: what gates 2 to 4 look at."""

    onto: str
    commit: str
    tree: str


class Task(_Stored, kw_only=True):
    """A planner, worker or verifier, or the current round of a line."""

    # The task's name, behind those of the subplanners above it: "api/routes".
    key: str
    number: int
    spec: TaskSpec
    role: str
    branch: str
    # The scope that it lands in. The root planner has none.
    scope: str | None = ""
    phase: Phase = "pending"
    stuck: Stuck | None = None
    effect: str | None = None
    ad_hoc: bool = False
    # It brings someone else's commits in, so no path limits apply.
    sync: bool = False
    line: str | None = None
    # The length of its longest chain of dependents. The highest goes first.
    rank: int = 0
    # For a tie: how many effects there had been when it was added, or its round began.
    arrival: int = 0
    # Whether its planner has been told of its present state.
    told: bool = True
    remark: str | None = None
    # Dropped through the inbox, so that still being in the user's plan does not bring it back.
    dismissed: bool = False

    # The next turn.
    notes: list[Note] = []
    not_before: float = 0.0
    refresh: bool = False
    # The agents whose tools kept failing.
    avoided: list[str] = []
    # The guidance of earlier turns, for an agent that has no session to remember it by.
    heard: list[Note] = []

    # The last turn.
    agent: str | None = None
    model: str | None = None
    host: str | None = None
    session: Session | None = None
    checkout: int | None = None
    turn_id: str | None = None
    reply: str | None = None
    # The end of a reply that claims no success, for whoever reads the inbox.
    said: str = ""
    handoff: Handoff | None = None
    returned: Return | None = None
    failure: FailureMode | None = None

    # What it has used up.
    turns: int = 0
    attempts: int = 0
    retries: int = 0
    repairs: int = 0
    strikes: dict[str, int] = {}
    usage: Usage = Usage()

    # Its work.
    start: str | None = None
    commit: str | None = None
    # The newest tip that `commit` is known to contain.
    contains: str | None = None
    # What stands against `commit` from the turn that made it. See `TurnResult`.
    rejection: str | None = None
    unlandable: str | None = None
    trial: Trial | None = None
    files: list[str] = []
    no_change: bool = False
    verification: Verification | None = None
    # For a verifier: the target's commit that its verdict belongs to.
    subject: str | None = None
    # For a verifier: the target's commit for which the operator has overruled it.
    excused: str | None = None
    # Gates that are overruled for `commit`, and the words for the record.
    waived: list[str] = []
    overruled: str | None = None

    started_at: float | None = None
    finished_at: float | None = None
    updated_at: float = 0.0
    gated_at: float = 0.0
    # When the user last edited its entry, and when a planner was last given a fresh plan.
    edited_at: float | None = None
    briefed_at: float = 0.0
    # A planner has handed off, and waits to hear whether the check passes.
    signing_off: bool = False
    slack_ts: str | None = None
    pr_number: int | None = None
    # For a task from another tool's workspace: its agent's id there, and how that tool left it.
    agent_id: str | None = None
    reported: str | None = None

    @property
    def plans(self) -> bool:
        return self.spec.type == "subplanner"

    @property
    def leads(self) -> str:
        """The key of the scope that this planner leads."""
        return "" if self.scope is None else self.key

    @property
    def ended(self) -> bool:
        return self.phase in ENDED

    def sibling(self, name: str) -> str:
        return task_key(self.scope or "", name)

    def strike(self, what: str) -> int:
        """Count one more of a thing that is allowed only so many times."""
        self.strikes[what] = self.strikes.get(what, 0) + 1
        return self.strikes[what]


def task_key(scope: str, name: str) -> str:
    return f"{scope}/{name}" if scope else name


class Scope(_Stored, kw_only=True):
    """One plan with its result branch and landing queue: the run's own, or a subplanner's."""

    key: str
    slug: str
    branch: str
    base: str
    tip: str
    # The plan's own fields. Its tasks are kept as tasks.
    plan: Plan
    planner: str | None = None
    depth: int = 1
    # `base` and `tip` are still a `startingRef`'s name, which only a turn can resolve.
    unresolved: bool = False

    queue: list[str] = []
    batch: list[str] = []
    candidate: str | None = None
    effect: str | None = None
    # How many tasks at the head of the queue are known to fail together.
    suspects: int = 0

    # Commands that have never passed here, and so do not gate yet; and the last such output.
    red: list[str] = []
    red_output: str = ""
    # The last tip that passed the check.
    passed: str | None = None
    # Where the branch stands, which is behind `tip` while the user has it checked out.
    published: str | None = None
    publish: bool = True
    synced: list[str] = []
    asked: list[str] = []
    # When its goal or criteria were last changed by anyone but its planner.
    edited_at: float | None = None
    # Why landing is impossible.
    error: str | None = None


class Line(_Stored, kw_only=True):
    """A line's place on its track. Times are ticks of `RunInfo.completions`."""

    name: str
    spec: LineSpec
    node: str
    phase: Literal["ready", "round", "idle", "blocked", "need_user", "done"] = "ready"
    paused: bool = False
    stopped: bool = False
    removed: bool = False
    # It has waited for a person, who may have committed to its branch.
    resumed: bool = False
    round: int = 0
    task: str | None = None
    notes: list[Note] = []
    # A role that stands in for the node's owner, for good or for one round.
    role: str | None = None
    one_round: bool = False
    # Whether this visit to the node is past its `after` and its pacing.
    admitted: bool = False
    waiting_on: str | None = None
    began: int = 0
    completed: dict[str, int] = {}
    admissions: dict[str, int] = {}
    reports: dict[str, str] = {}
    turns: dict[str, int] = {}
    lap: list[str] = []
    lap_at: float | None = None
    # Rounds in a row that got nowhere, and the nodes seen since the last one that did.
    fruitless: int = 0
    familiar: list[str] = []

    @property
    def owner(self) -> str:
        node = self.spec.nodes.get(self.node)
        return self.role or (node.owner if node else "")


QuestionKind = Literal["decision", "planner", "line", "limit", "agent", "red", "branch", "setup"]


class Question(_Stored):
    """One entry of the inbox."""

    id: str
    kind: QuestionKind
    subject: str
    text: str
    at: float


class Throttle(_Stored):
    """How hard one agent may be driven."""

    until: float = 0.0
    backoff: float = 1.0
    width: int | None = None
    # Good turns since the last refusal, and how many it takes to widen.
    streak: int = 0
    patience: int = 2
    missing_models: list[str] = []


class Andon(_Stored):
    reason: str
    raised_by: str
    raised_at: float
    cleared_at: float | None = None
    cleared_by: str | None = None
    clear_note: str | None = None


class Options(_Stored):
    """What the user chose on the command line. It outlives the engine that was given it."""

    agent: str | None = None
    model: str | None = None
    pull_request: bool = False
    slack_channel: str | None = None


class RunInfo(_Stored, kw_only=True):
    """What is true of the run as a whole."""

    id: str
    slug: str
    shape: Literal["tree", "board"]
    worktree: str
    workspace: str
    base_ref: str
    created_at: float
    options: Options = field(default_factory=Options)
    config: Config = field(default_factory=Config)
    agents: dict[str, list[str]] = {}

    status: RunStatus = "running"
    finished_at: float | None = None
    wake_at: float | None = None
    cancelled: bool = False
    andon: Andon | None = None
    # Set-up and check from a plan, where the configuration has none.
    setup: str | None = None
    check: str | None = None
    # The commands that were last tried on the base.
    probed: list[str | None] = field(default_factory=lambda: [None, None, None])
    # The present ones were tried, and cannot run.
    broken: bool = False
    # A red tip is to be checked again, since the cause may lie outside the repository.
    recheck: bool = False

    turns: int = 0
    usage: Usage = Usage()
    # Turns whose cost is unknown.
    uncounted: int = 0
    raised_limits: dict[str, float] = {}
    throttles: dict[str, Throttle] = {}
    day: int = 0
    turns_today: int = 0
    cost_today: float = 0.0
    board_turns_per_day: int | None = None
    board_budget_per_day: float | None = None
    records_dir: str | None = None

    effects: int = 0
    tasks: int = 0
    questions: int = 0
    completions: int = 0

    @property
    def raised_andon(self) -> Andon | None:
        return self.andon if self.andon and self.andon.cleared_at is None else None
