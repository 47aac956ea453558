"""What a change to a task's entry does to the task, wherever it has got to."""

from collections.abc import Container
from typing import Any

from msgspec.structs import replace

from baton.model.effects import Note
from baton.model.plan import TaskSpec
from baton.model.state import State
from baton.model.task import IN_GATES, Task
from baton.rules import gating, holds, repairs, tasks
from baton.rules.gates import GATES

_UNDER_WAY = ("running", "asleep", "judged", *IN_GATES)


def revives(task: Task, spec: TaskSpec) -> bool:
    return task.phase == "dropped" and (spec != task.spec or not task.dismissed)


def change(state: State, task: Task, spec: TaskSpec, decided: Container[str] = ()) -> None:
    """Give a task its new entry. Tasks in `decided` are left to the decision in the same edit."""
    old, revived = task.spec, revives(task, spec)
    if spec != old and task.phase != "done":
        tasks.respecify(state, task, spec)
        _pass_down(state, task, old)
        _void_verdicts(state, task, old, decided)
    # A task that is stuck only because another was cancelled is treated as it was before that.
    phase = task.stuck.was if task.stuck and task.stuck.reason == "dependency" else task.phase
    if revived:
        tasks.revive(state, task)
    elif spec == old:
        return
    elif phase == "done":
        if spec.scoped_goal != old.scoped_goal:
            state.attention("has landed, so its new goal is ignored; add a task instead", task)
            task.spec = replace(old, scoped_goal=spec.scoped_goal)
            state.touch(task)
    elif phase in _UNDER_WAY and _asks(spec) != _asks(old):
        if task.stuck:
            tasks.resume(state, task)
        tell(state, task, *_asks(spec))
    elif phase in IN_GATES:
        if any(_terms(spec, gate) != _terms(old, gate) for gate in GATES):
            gating.begin_again(state, task)
    elif task.stuck and spec.name in decided:
        return
    elif (terms := _terms(old, _held_at(task))) and replace(spec, **terms) == old:
        _regate(state, task)
    elif phase == "queued" and not task.stuck:
        if task.turns and _asks(spec) != _asks(old):
            tell(state, task, *_asks(spec))
        if holds.unmet(state, task):
            tasks.move(state, task, "wait")
    elif task.stuck and not (tasks.out_of_attempts(task) or tasks.lost_need(state, task)):
        if task.stuck.reason == "dependency":
            tasks.resume(state, task)
        else:
            tasks.retry(state, task, edit=True)


def _void_verdicts(state: State, task: Task, old: TaskSpec, decided: Container[str]) -> None:
    """A verdict answers for one commit, and for what its target and its verifier were asked."""
    if (_asks(task.spec), task.spec.verify) == (_asks(old), old.verify):
        return
    for verifier in state.verifiers(task):
        if not verifier.ended:
            verifier.as_verifier.subject = None
            state.touch(verifier)
    if task.spec.verifies:
        task.as_verifier.subject = None
        judge_again(state, task, decided)


def judge_again(state: State, verifier: Task, decided: Container[str]) -> None:
    """The verifier has changed or gone, so a target that it held gets another look."""
    target = state.tasks.get(verifier.sibling(verifier.spec.verifies or ""))
    if target and _held_at(target) == "verifier" and target.spec.name not in decided:
        _regate(state, target)


def tell(state: State, task: Task, goal: str, criteria: list[str]) -> None:
    asks = "\n".join([goal, *(f"- {criterion}" for criterion in criteria)])
    tasks.steer(state, task, Note("nudge", asks, edit=True))


def _pass_down(state: State, task: Task, old: TaskSpec) -> None:
    """A subplanner's goal is its plan's too, and its paths bind its tasks."""
    own, spec = state.scopes.get(task.leads) if task.plans else None, task.spec
    if own is None:
        return
    if _asks(spec) != _asks(old):
        own.plan = replace(own.plan, goal=spec.scoped_goal, acceptance_criteria=spec.acceptance)
        own.edited_at = state.now
        state.touch_scope(own)
    if _terms(spec, "paths") != _terms(old, "paths"):
        _regate_paths_below(state, task)


def _regate_paths_below(state: State, planner: Task) -> None:
    for task in state.unfinished_in(planner.leads):
        if _held_at(task) == "paths":
            _regate(state, task)
        elif task.plans:
            _regate_paths_below(state, task)


def _regate(state: State, task: Task) -> None:
    """The terms of the gate that holds it have changed, so the same commit may pass now."""
    repairs.withdraw(task)
    gating.begin(state, task)


def _held_at(task: Task) -> str:
    """Why the task is stuck, or the gate for which its repair has yet to begin."""
    if task.stuck:
        return task.stuck.reason
    return (task.phase == "queued" and task.gating.failed) or ""


def _asks(spec: TaskSpec) -> tuple[str, list[str]]:
    return spec.scoped_goal, spec.acceptance


def _terms(spec: TaskSpec, gate: str) -> dict[str, Any]:
    """The fields of the entry that a gate holds the task to."""
    return {name: getattr(spec, name) for name in GATES[gate].terms} if gate in GATES else {}
