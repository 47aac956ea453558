"""What a gate is shown, and what it says."""

from typing import NamedTuple

from baton.model.effects import Check
from baton.model.events import Merged
from baton.model.jobs import CheckResult
from baton.model.records import GateResult
from baton.model.tallies import Comparison, Tally
from baton.model.task import Task
from baton.rules.faults import Fault


class Ranking(NamedTuple):
    """The task has taken the work of one of its candidates."""

    winner: str
    why: str
    # How each candidate did, the best first.
    standings: dict[str, str]


class TrialMerge(NamedTuple):
    """The commit has been merged with a tip."""

    onto: str
    merged: Merged


class CommandResults(NamedTuple):
    """The task's commands have been run on its trial, as far as `result` shows."""

    check: Check
    result: CheckResult
    cached: bool = False


class TestChanges(NamedTuple):
    """What the commit does to the tests and to the way that the project is checked."""

    # Those that someone other than its author must judge, and any output that shows why.
    contested: list[str]
    output: str
    harmless: list[str]


class Verdicts(NamedTuple):
    """These verifiers have judged the commit, or are no longer waited for."""

    verifiers: list[Task]


class LandingResult(NamedTuple):
    """The landing queue has tried the commit. With no field set, nothing could hold it."""

    passed: bool = False
    tests: Comparison | None = None
    fault: Fault | None = None


class ProofFailed(NamedTuple):
    """The finished result fails in an empty checkout."""

    fault: Fault


class GateFinding(NamedTuple):
    """One piece of evidence. A gate that has nothing to judge gives none."""

    result: GateResult
    text: str = ""
    # The command, measurement or verifier that it is about.
    subject: str = ""
    files: tuple[str, ...] = ()
    seconds: float = 0.0
    tests: Tally | None = None
    # For a failure: the turn whose final message explains it.
    reply: str | None = None
    # For a failure: its author is not to blame, or could not repair it.
    blameless: bool = False
    needs_decision: bool = False
