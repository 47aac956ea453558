"""The commit adds no secret and no huge file."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules.faults import listing
from baton.rules.gates.finding import GateFinding, TrialMerge


def judge(state: State, task: Task, trial: TrialMerge) -> Iterator[GateFinding]:
    if found := trial.merged.findings:
        yield GateFinding("failed", listing("It adds a secret or a huge file:", found))
