"""The changes lie within the task's own paths, and those of every subplanner above it."""

from collections.abc import Iterator

from baton.model.plan import TaskSpec
from baton.model.state import State
from baton.model.task import GroupPart, Task
from baton.rules import paths
from baton.rules.faults import listing
from baton.rules.gates.finding import GateFinding, TrialMerge


def judge(state: State, task: Task, trial: TrialMerge) -> Iterator[GateFinding]:
    files = tuple(trial.merged.files)
    if task.syncs:
        yield GateFinding("not run", "No paths bind a sync.", files=files)
        return
    own = files if trial.merged.own_files is None else trial.merged.own_files
    bound = tuple(file for file in own if file not in task.gating.users_files)
    for spec in _binding_entries(state, task):
        if found := paths.violations(bound, spec.paths_allowed, spec.paths_forbidden):
            text = listing("It changes files outside its paths:", found)
            yield GateFinding("failed", text, files=files)
            return
    if found := _open_to_no_member(state, task, bound):
        text = listing("It changes files that no member of its group may change:", found)
        yield GateFinding("failed", text, files=files)
    else:
        yield GateFinding("passed", files=files)


def _open_to_no_member(state: State, task: Task, files: tuple[str, ...]) -> list[str]:
    """A group's own entry cannot say that one member forbids a file and the rest lack it."""
    if not isinstance(task.part, GroupPart):
        return []
    closed = list(files)
    for member in (state.tasks[key] for key in task.part.members):
        if member.gating.waives("paths"):
            return []
        allowed, forbidden = member.spec.paths_allowed, member.spec.paths_forbidden
        closed = [file for file in closed if paths.violations([file], allowed, forbidden)]
    return closed


def _binding_entries(state: State, task: Task) -> Iterator[TaskSpec]:
    yield task.spec
    if task.scope:
        yield from _binding_entries(state, state.tasks[task.scope])
