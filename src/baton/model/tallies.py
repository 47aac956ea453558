"""What the rules know of a run's tests. The outcome of each test is kept outside the state."""

from msgspec import Struct


class Tally(Struct, frozen=True):
    """One run of the tests. `digest` names the file that has each test's outcome."""

    digest: str
    passed: int
    # Skipped tests are left out.
    total: int


class Comparison(Struct, omit_defaults=True):
    """One run of the tests beside an earlier one. Each list of tests is cut short if it is long."""

    # None if there was no usable report, and then `problem` says why.
    tally: Tally | None = None
    problem: str = ""
    earlier: Tally | None = None
    failing: list[str] = []
    # Of those: the ones that did not fail before, and of these the ones that passed.
    newly_failing: list[str] = []
    broken: list[str] = []
    # Tests that ran before, and are now skipped or gone.
    lost: list[str] = []
    messages: dict[str, str] = {}
    # Whether every failing test failed on the run's base too.
    inherited: bool = False


class Bar(Struct, omit_defaults=True):
    """What a commit is held to, which is how the check stood on the commit below it."""

    onto: str = ""
    # The commands that failed there, and so may fail still.
    red: list[str] = []
    tests: Tally | None = None
    # The tracked files that the commands may rewrite, because they do so on the base too.
    rewritable: list[str] = []
    # Pairs of runs. The tests that were lost from the first to the second have been judged.
    excused: list[tuple[Tally, Tally]] = []
    # The runs at the gates of the tasks that are landing. The tests that they add must stay green.
    gated: list[Tally] = []


class GuardReport(Struct, omit_defaults=True):
    """What a commit does to the guarded files. See `guards.GuardedChanges`."""

    settings: list[str] = []
    removed: list[str] = []
    edited: list[str] = []
    allowed: list[str] = []
    as_they_were: str | None = None
    # A commit with the tests as they were before earlier tasks edited them with nobody judging.
    as_they_began: str | None = None
    # It changes files that the plan lets it change, so tests may be lost with them.
    expected: bool = False
