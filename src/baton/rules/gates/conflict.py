"""The commit merges cleanly with the result branch."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules.faults import listing
from baton.rules.gates.finding import GateFinding, TrialMerge


def judge(state: State, task: Task, trial: TrialMerge) -> Iterator[GateFinding]:
    if files := trial.merged.conflicts.get(task.key):
        seen = state.scopes[task.leads].synced if task.plans else [task.work.contains]
        text = listing("It conflicts with the result branch in:", files)
        yield GateFinding("failed", text, blameless=trial.onto not in seen)
