"""Which tasks may share one run of the check, in place of a run each.

Such a task stays `gating`, and waits for its check in the landing queue. If its batch passes, that
is its gate's result too. If bisection leaves it alone, or it has no company, it is checked by
itself like any other, so no task is ever blamed for a shared failure.
"""

from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task
from baton.rules import commands, holds

# A task waits for others that are still at work for this share of the check's time, at most.
_PATIENCE = 0.1
_LONGEST_WAIT = 10.0


def may_share(state: State, task: Task) -> bool:
    """Whether nothing but the project's check is left to judge it, and that passes on the tip."""
    gating, scope = task.gating, state.scope_of(task)
    is_plain = not (task.plans or task.given or task.group or task.competes_for)
    is_watched = gating.alone or gating.waiver or gating.rechecked or gating.thorough
    needs_more = task.spec.measurements or gating.guarded or state.verifiers(task)
    return bool(
        is_plain
        and holds.base_is_known(state)
        and not (is_watched or needs_more or gating.no_change)
        and not (scope.red or task.key in scope.contenders or commands.mends_proof(task))
        and commands.for_task(state, task) == [state.check]
        and commands.variables(state, task, state.check) == commands.variables(state, None)
    )


def waits(state: State, task: Task) -> bool:
    return task.phase == "gating" and task.key in state.scope_of(task).queue


def company_until(state: State, scope: Scope, head: Task) -> float:
    """How long the first of those that wait does so, for tasks that may soon join it."""
    seconds = state.run.baseline.seconds
    gated = (state.tasks[key] for key in state.in_phase["gating"])
    if any(task.scope == scope.key and task.key not in scope.queue for task in gated):
        return head.updated_at + max(2.0, 1.5 * seconds)
    at_work = any(state.tasks[key].scope == scope.key for key in state.in_phase["running"])
    return head.updated_at + at_work * min(_LONGEST_WAIT, _PATIENCE * seconds)
