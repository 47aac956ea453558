"""The commit merges cleanly with the result branch."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import GroupPart, Task
from baton.rules.faults import listing
from baton.rules.gates.finding import GateFinding, TrialMerge


def judge(state: State, task: Task, trial: TrialMerge) -> Iterator[GateFinding]:
    if isinstance(part := task.part, GroupPart) and part.conflicts and task.commit == part.combined:
        files = sorted({path for paths in part.conflicts.values() for path in paths})
        text = listing("The tasks of the group conflict with each other in:", files)
        yield GateFinding("failed", text, blameless=not task.turns)
    elif conflicts := trial.merged.conflicts.get(task.key):
        seen = state.scopes[task.leads].synced if task.plans else [task.work.contains]
        text = listing("It conflicts with the result branch in:", conflicts)
        yield GateFinding("failed", text, files=tuple(conflicts), blameless=trial.onto not in seen)
