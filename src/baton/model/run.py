"""The stored parts of a run, apart from its tasks."""

from typing import Literal

from msgspec import Struct, field

from baton.model.agent import Usage
from baton.model.board import Board, LineSpec
from baton.model.config import Config
from baton.model.effects import Note
from baton.model.plan import Plan
from baton.model.tallies import Bar, Comparison
from baton.model.task import Stored

# rules/transitions.py explains these, and declares the moves between them.
LinePhase = Literal["ready", "round", "idle", "blocked", "need_user", "done"]
# "waiting": nothing can move without a person. "failed": the set-up is broken.
RunStatus = Literal["running", "done", "waiting", "cancelled", "failed"]


class Scope(Stored, kw_only=True):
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
    # The root planner's first plan or board, while it waits to be approved.
    draft_plan: Plan | None = None
    draft_board: Board | None = None
    # The planner's work has begun, so later plans need no approval.
    approved: bool = False

    queue: list[str] = []
    batch: list[str] = []
    # The commit that is being landed, if it has passed the check; and how its tests went.
    candidate: str | None = None
    candidate_tests: Comparison | None = None
    effect: str | None = None
    # How many tasks at the head of the queue are known to fail together.
    suspects: int = 0
    # The tasks that are repairing a conflict, oldest first, each with the files that it needs.
    contenders: dict[str, list[str]] = {}

    # Commands that have never passed here, and so do not gate yet; and the last such output.
    red: list[str] = []
    red_output: str = ""
    # The last tip that passed the check.
    passed: str | None = None
    # How the tests went on the tip, or on the last tip that had a report.
    tests: Comparison | None = None
    # The tip before the first edit to tests that nobody judged. Its tests hold later work too.
    before_edits: str | None = None
    # A change to tests that someone agreed to has landed here.
    tests_renewed: bool = False
    # The last tips that passed and that failed in an empty checkout.
    proved: str | None = None
    disproved: str | None = None
    # Where the branch stands, which is behind `tip` while the user has it checked out.
    published: str | None = None
    # The branch is to be brought up to `tip` when nothing is landing.
    publish: bool = True
    # The commits that sync tasks have been added for, and the plan's questions so far.
    synced: list[str] = []
    asked: list[str] = []
    # When its goal or criteria were last changed by anyone but its planner.
    edited_at: float | None = None
    # Why landing is impossible.
    error: str | None = None

    @property
    def lacks_branch(self) -> bool:
        """A subplanner's branch is made once its first turn has found the name free, and ended."""
        return bool(self.key) and self.published is None and self.tip == self.base


class Line(Stored, kw_only=True):
    """A line's place on its track. Times are ticks of `RunInfo.completions`."""

    name: str
    spec: LineSpec
    node: str
    phase: LinePhase = "ready"
    paused: bool = False
    stopped: bool = False
    removed: bool = False
    # It has waited for a person, who may have committed to its branch.
    resumed: bool = False
    round: int = 0
    task: str | None = None
    notes: list[Note] = []
    # A role that has the node in place of its owner, for good or for one round.
    role: str | None = None
    one_round: bool = False
    # Whether this visit to the node is past its `after` and its pacing.
    admitted: bool = False
    waiting_on: str | None = None
    # When its last round began, and when each node was last completed and last entered.
    began: int = 0
    completed: dict[str, int] = {}
    admissions: dict[str, int] = {}
    # By node: the turn that completed it, and its count of turns.
    reports: dict[str, str] = {}
    turns: dict[str, int] = {}
    # The nodes of this lap so far, and the clock time at which it began.
    lap: list[str] = []
    lap_at: float | None = None
    # The clock time that its `at` gives for the next lap.
    due_at: float | None = None
    # Rounds in a row that got nowhere, and the nodes seen since the last one that did.
    fruitless: int = 0
    familiar: list[str] = []

    @property
    def owner(self) -> str:
        node = self.spec.nodes.get(self.node)
        return self.role or (node.owner if node else "")


QuestionKind = Literal[
    "decision",
    "plan",
    "planner",
    "line",
    "limit",
    "agent",
    "pause",
    "red",
    "branch",
    "base",
    "setup",
]


class Question(Stored):
    """One entry of the inbox."""

    id: str
    kind: QuestionKind
    subject: str
    text: str
    at: float


class Notice(Stored):
    """Something about the checks that the run's summary must name."""

    kind: Literal["tests changed", "flaky", "checks"]
    text: str
    task: str | None = None


class Throttle(Stored):
    """How hard one agent may be driven."""

    until: float = 0.0
    backoff: float = 1.0
    # Seconds of pause, past and to come, since its last good turn.
    paused_for: float = 0.0
    width: int | None = None
    # Good turns since the last refusal, and how many it takes to widen.
    streak: int = 0
    patience: int = 2
    missing_models: list[str] = []
    # The models whose turns have had no cost that a budget could count. None is its default one.
    unpriced_models: list[str | None] = []


class Others(Struct, frozen=True, omit_defaults=True):
    """What the run was last told of the repository's other runs."""

    # They have all of the places, or this run has not asked for one.
    no_place: bool = False
    # Until when each rate-limited agent is paused.
    paused: dict[str, float] = {}
    # With a daily budget: what they have spent on `day`, and what their turns in flight may spend.
    day: int = 0
    spent: float = 0.0
    held: float = 0.0
    # How many may be spending beside this one.
    at_work: int = 0


class Andon(Stored):
    reason: str
    raised_by: str
    raised_at: float
    cleared_at: float | None = None
    cleared_by: str | None = None
    clear_note: str | None = None


class Options(Stored):
    """What the user chose on the command line. It outlives the engine that was given it."""

    agent: str | None = None
    model: str | None = None
    pull_request: bool = False
    slack_channel: str | None = None
    approve: bool = False


class ProjectCommands(Struct, frozen=True, omit_defaults=True):
    setup: str | None = None
    check: str | None = None
    task_check: str | None = None
    test_report: str | None = None


class Baseline(Stored):
    """How far the project's commands have been tried on the base."""

    # Set-up and check from a plan, where the configuration has none.
    setup: str | None = None
    check: str | None = None
    tried: ProjectCommands = ProjectCommands()
    # The present ones were tried, and cannot run.
    broken: bool = False
    # A red tip is to be checked again, since the cause may lie outside the repository.
    recheck: bool = False
    # How long the check took.
    seconds: float = 0.0
    # What they showed when they were first tried.
    bar: Bar = field(default_factory=Bar)


class RunInfo(Stored, kw_only=True):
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
    # The operator has stopped the whole run, and has not taken it up again.
    cancelled: bool = False
    andon: Andon | None = None
    baseline: Baseline = field(default_factory=Baseline)
    # Checks have been seen to fail when they overlap.
    checks_collide: bool = False
    # The tests, or commands with no report, that were flaky without the work that was checked.
    flaky: list[str] = []
    # Some of those were seen only above the base, so work that has landed may be the cause.
    late_flakes: bool = False

    turns: int = 0
    usage: Usage = Usage()
    # Turns whose cost is unknown.
    uncounted: int = 0
    raised_limits: dict[str, float] = {}
    throttles: dict[str, Throttle] = {}
    others: Others = Others()
    day: int = 0
    turns_today: int = 0
    cost_today: float = 0.0
    board_turns_per_day: int | None = None
    board_budget_per_day: float | None = None
    records_dir: str | None = None
    # The address of the result branch's pull request.
    pull_url: str | None = None
    # For a board: the look at its base that is under way, the last sync that one has led to, and
    # why the last came to nothing.
    base_look: str | None = None
    base_sync: str | None = None
    base_trouble: str | None = None

    effects: int = 0
    tasks: int = 0
    questions: int = 0
    completions: int = 0

    @property
    def raised_andon(self) -> Andon | None:
        return self.andon if self.andon and self.andon.cleared_at is None else None
