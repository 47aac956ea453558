"""What a gate is shown, and what it says."""

from typing import NamedTuple

from baton.model.events import Merged
from baton.model.jobs import CheckResult, CommandRun
from baton.model.records import GateResult
from baton.model.task import Task

LISTED = 50


class TrialMerge(NamedTuple):
    """The commit has been merged with a tip."""

    onto: str
    merged: Merged


class CommandResults(NamedTuple):
    """The task's commands have been run on its trial, as far as `result` shows."""

    commands: list[str]
    result: CheckResult
    cached: bool = False


class Verdicts(NamedTuple):
    """These verifiers have judged the commit, or are no longer waited for."""

    verifiers: list[Task]


class LandingResult(NamedTuple):
    """The landing queue has tried the commit. With neither field set, no check held it."""

    passed: bool = False
    failure: CommandRun | None = None


class GateFinding(NamedTuple):
    """One piece of evidence. A gate that has nothing to judge gives none."""

    result: GateResult
    text: str = ""
    # The command, measurement or verifier that it is about.
    subject: str = ""
    files: tuple[str, ...] = ()
    seconds: float = 0.0
    # For a failure: the turn whose final message explains it.
    reply: str | None = None
    # For a failure: its author is not to blame, or could not repair it.
    blameless: bool = False
    needs_decision: bool = False


def listing(heading: str, items: list[str]) -> str:
    more = [f"and {len(items) - LISTED} more"] if len(items) > LISTED else []
    return "\n".join([heading, *(f"- {item}" for item in items[:LISTED] + more)])


def describe(run: CommandRun) -> str:
    return f"`{run.command}` failed with exit code {run.code}.\n{run.output}".strip()


def first_failure(result: CheckResult) -> CommandRun | None:
    return result.setup_failure or next((run for run in result.runs if run.code), None)
