"""Tasks that conflict over the same files are repaired in turn, against a tip that waits for them.

Sent back together, they would all merge the same tip, and all but one would conflict again. So a
contender waits for the older ones that need any of its files. While it is repaired, nothing else
that changes those files may land. `holds.ahead` says who waits for whom.
"""

from collections.abc import Iterable

from baton.model.state import State
from baton.model.task import Task
from baton.rules import holds, tasks


def join(state: State, task: Task, files: Iterable[str]) -> None:
    """A subplanner and a group's member wait for other tasks, so they may not hold any back."""
    if not (task.plans or task.spec.group):
        scope = state.scope_of(task)
        scope.contenders[task.key] = sorted({*files, *task.gating.files})
        state.touch_scope(scope)
        tasks.move(state, task, "wait")


def settle(state: State, task: Task) -> None:
    """A contender gives up its place when it ends, or when it must wait for more than its turn."""
    judges = holds.judges(state, task) if task.phase == "verifying" else []
    delayed = any(each.stuck or holds.unmet(state, each) for each in judges)
    if task.ended or task.stuck or task.spec.group or delayed or holds.unmet(state, task):
        scope = state.scope_of(task)
        del scope.contenders[task.key]
        state.touch_scope(scope)
        state.agenda |= dict.fromkeys(scope.contenders) | state.in_phase["landing"]
