"""The work that a runner carries out. A job is complete in itself, so any host can run it."""

from typing import ClassVar, Literal

from msgspec import Struct

from baton.model.agent import Outcome, Session
from baton.model.config import AgentConfig
from baton.model.plan import Measurement
from baton.model.tallies import Comparison


class Site(Struct, frozen=True):
    """Where one run's jobs find things on this host."""

    git_dir: str
    worktree: str
    jobs: str
    checkouts: str
    # Where the run pins commits that no branch holds, such as "refs/baton/shop".
    private_refs: str
    # The one folder of the run's that a confined agent may write to, for comments and the Andon.
    mailbox: str | None = None


class _Job(Struct, kw_only=True, tag=True):
    id: str
    # Jobs that name the same checkout reuse it, one after the other.
    checkout: str
    # Its files get a path that no other job has had or will have, since Baton cannot stop whoever
    # works there.
    own_path: bool = False
    commit: str
    # The run's base, on which set-up runs none of an agent's code.
    base: str | None = None
    # Other branches that the checkout has, by name.
    branches: dict[str, str] = {}
    variables: dict[str, str] = {}
    setup: str | None = None
    setup_inputs: list[str] = []
    copy: list[str] = []
    pass_env: list[str] = []
    check_timeout: float = 1800.0
    sandbox: bool = True
    sandbox_write: list[str] = []
    sandbox_read: list[str] = []


class TurnJob(_Job, kw_only=True):
    """One turn of an agent, and the commit of what it leaves."""

    agent_name: str
    agent: AgentConfig
    model: str | None = None
    prompt: str
    # What a continued session gets in place of the prompt, and the host that has that session.
    followup: str = ""
    session: Session | None = None
    host: str | None = None
    # Added to either prompt, with the output, if set-up fails.
    setup_warning: str = ""
    budget_usd: float | None = None
    timeout: float = 4500.0
    silence: float = 1800.0
    branch: str
    # Where the branch stood when the turn began. Anything else there at its end is the user's.
    branch_at: str | None = None
    # For an agent that writes no message. None discards the agent's edits.
    commit_message: str | None = None
    trailers: str = ""
    # Where the task's own changes begin. The hooks are shown all of them, or with None are skipped.
    since: str | None = None
    # It has been sent back for work left aside, so what it leaves now is left on purpose.
    reminded: bool = False
    # `commit` is a merge with conflict markers in it.
    conflicted: bool = False
    # The workspace's path inside the checkout, its files, and which of them is the plan.
    workspace: str
    files: dict[str, bytes] = {}
    plan_file: str | None = None


class CheckJob(_Job, kw_only=True):
    """Commands to run on a commit, in a checkout that no agent has touched."""

    commands: list[str] = []
    measurements: list[Measurement] = []
    # Run the remaining commands after one has failed.
    exhaustive: bool = False
    # Which of `commands` is the project's check. Only that one has a test report.
    check: str | None = None
    # If there are any, the check gets these in place of `variables`.
    check_variables: dict[str, str] = {}
    # A glob for the JUnit XML that the check writes. Without one, pytest is asked for a report.
    test_report: str | None = None
    # Start from an empty checkout, with nothing that an earlier job left in it.
    fresh: bool = False


TestOutcome = Literal["passed", "failed", "skipped"]


class TestReport(Struct, omit_defaults=True):
    """What became of each test in one run of the check."""

    __test__: ClassVar[bool] = False  # pytest would take it for a class of tests

    # By an id that is the same in every checkout. Tests that share one get their worst outcome.
    outcomes: dict[str, TestOutcome] = {}
    # Why the first few failures failed.
    messages: dict[str, str] = {}
    # A sentence on why there is no usable report. With one, there are no outcomes.
    problem: str | None = None


class CommandRun(Struct, omit_defaults=True):
    """How a command went. `output` is the part that explains a failure."""

    command: str
    code: int
    output: str = ""
    seconds: float = 0.0
    # It has both passed and failed on this commit.
    flaky: bool = False
    # None when no report was expected and none appeared.
    tests: TestReport | None = None
    # The engine puts this in the place of `tests`.
    comparison: Comparison | None = None
    # Tracked files whose content, mode or presence this command changed.
    rewritten: list[str] = []


class TurnResult(Struct, kw_only=True, tag=True, omit_defaults=True):
    outcome: Outcome
    host: str | None = None
    # It was taken back before any agent had started.
    withdrawn: bool = False
    # Holds everything that the agent left. None when edits are discarded or it never started.
    commit: str | None = None
    changed: bool = False
    # The user is on the task's branch or has moved it, so `commit` is only on a private ref.
    off_branch: bool = False
    # Commits that the agent left off its branch. They are kept, but will not land.
    strays: list[str] = []
    # Why the work must go back to the agent, such as a pre-commit hook that rejects it.
    rejection: str | None = None
    # Why the work, though saved, cannot land as it is.
    unlandable: str | None = None
    # The workspace files that the agent wrote.
    files: dict[str, bytes] = {}


class CheckResult(Struct, kw_only=True, tag=True, omit_defaults=True):
    setup_failure: CommandRun | None = None
    runs: list[CommandRun] = []
    values: dict[str, str | None] = {}
    # Why a value is None, where the fault lies with the measurement's parser.
    unmeasured: dict[str, str] = {}
    # The job died or was stopped, which says nothing about the commit.
    lost: bool = False


class Crash(Struct, tag=True):
    """Baton itself could not carry the job out."""

    error: str


Job = TurnJob | CheckJob
Result = TurnResult | CheckResult | Crash
