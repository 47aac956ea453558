"""The agent has left no conflict markers."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules.faults import listing
from baton.rules.gates.finding import GateFinding, TrialMerge


def judge(state: State, task: Task, trial: TrialMerge) -> Iterator[GateFinding]:
    untouched_sync = task.syncs and not task.turns
    if trial.merged.markers and not untouched_sync:
        yield GateFinding("failed", listing("It leaves conflict markers in:", trial.merged.markers))
