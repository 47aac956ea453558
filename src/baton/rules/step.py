"""One step of a run: an event comes in, the state settles, and free slots are filled."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from baton.model import events
from baton.model.effects import Check, Merge, Move, Stop, Turn
from baton.model.run import Phase, RunStatus, Task
from baton.model.state import State
from baton.rules import (
    baseline,
    controls,
    gates,
    holds,
    inbox,
    landing,
    planners,
    rounds,
    schedule,
    tasks,
    team,
    turns,
    verifiers,
)

_MAX_LOSSES = 3

COMMANDS: dict[type[events.Command], Callable[[State, Any], None]] = {
    events.Configure: controls.configure,
    events.EditPlan: controls.edit_plan,
    events.EditBoard: controls.edit_board,
    events.Answer: controls.answer,
    events.Spawn: controls.spawn,
    events.Respawn: controls.respawn,
    events.Accept: controls.accept,
    events.Cancel: controls.cancel,
    events.Nudge: controls.nudge,
    events.SetAndon: controls.set_andon,
    events.SteerLine: controls.steer_line,
    events.Sync: controls.sync,
    events.Remark: controls.remark,
    **team.COMMANDS,
}

_SETTLE: dict[Phase, Callable[[State, Task], None]] = {
    "pending": planners.settle_pending,
    "queued": schedule.offer,
    "asleep": planners.settle_asleep,
    "verifying": verifiers.settle_verifying,
    "landing": landing.settle_landing,
    "stuck": tasks.settle_stuck,
}


def apply(state: State, event: events.Event, now: float) -> None:
    """Take in one event. Raises `BatonError`, with nothing changed, for a refused command."""
    state.now = now
    if isinstance(event, events.Command):
        COMMANDS[type(event)](state, event)
    elif isinstance(event, events.Finished):
        _on_finished(state, event)
    _settle(state)


def dispatch(state: State, now: float, *, start: bool = True) -> None:
    """Start whatever can start, and work out where the run stands.

    Several events may come before one dispatch, which is how news and landings are batched. With
    `start` false no agent is started: that is for a command given while no engine runs.
    """
    state.now = now
    _settle(state)
    baseline.advance(state)
    for scope in list(state.scopes.values()):
        if holds.base_is_known(state):
            landing.advance(state, scope)
    could_start = schedule.fill(state, start=start)
    _settle(state)
    run = state.run
    run.wake_at = schedule.next_wake(state)
    held = run.raised_andon and state.in_phase["queued"]
    moving = state.outbox or run.wake_at or could_start or held
    if moving:
        inbox.withdraw(state, "red", "")
    status = "running" if moving else _conclude(state)
    if status == "done" and run.status != "done" and not state.saw_branch:
        landing.confirm(state)
        status = "running"
    state.saw_branch = False
    if status != run.status:
        run.status, run.finished_at = status, None if status == "running" else now


def _settle(state: State) -> None:
    while True:
        while state.agenda:
            keys, state.agenda = state.agenda, {}
            for key in keys:
                task = state.tasks[key]
                if task.spec.verifies and not task.ended and task.phase != "running":
                    verifiers.settle_verifier(state, task)
                if task.phase in _SETTLE:
                    _SETTLE[task.phase](state, task)
        moved = [rounds.settle(state, line) for line in state.lines.values()]
        if not any(moved) and not (state.lines and rounds.break_deadlock(state)):
            return


def _on_finished(state: State, event: events.Finished) -> None:
    effect = state.outbox.remove(event.effect)
    if effect is None or isinstance(effect, Stop):
        return
    owner = state.tasks[effect.task] if effect.task else state.scopes[effect.scope]
    if owner.effect != effect.id:
        return
    if isinstance(event, events.Checked) and isinstance(effect, Check):
        if event.result.lost and effect.losses < _MAX_LOSSES:
            owner.effect = state.emit(replace(effect, checkout=None, losses=effect.losses + 1))
        elif event.result.lost:
            event = events.Failed(effect.id, f"its check was killed {_MAX_LOSSES + 1} times")
        else:
            gates.remember_passes(state, event)
    if isinstance(owner, Task):
        state.touch(owner)
    else:
        state.scopes.put(owner.key, owner)
    if owner.effect != effect.id:
        return
    owner.effect = None

    match owner, effect, event:
        case Task() as task, Turn() as turn, events.TurnEnded() as ended:
            turns.on_ended(state, task, turn, ended)
        case Task() as task, Merge() as merge, events.Merged() as merged:
            gates.on_merged(state, task, merge, merged)
        case Task() as task, Check() as check, events.Checked() as checked:
            gates.on_checked(state, task, check, checked)
        case Task() as task, _, events.Failed(error=error):
            turns.on_error(state, task, effect, error)
        case _, Check(purpose="base") as check, events.Checked() as checked:
            baseline.on_checked(state, check, checked)
        case _, Check(purpose="base"), events.Failed(error=error):
            baseline.on_broken(state, f"Baton cannot check out the base: {error}")
        case _, Merge(), events.Merged() as merged:
            landing.on_merged(state, state.scopes[effect.scope], merged)
        case _, Check() as check, events.Checked() as checked:
            landing.on_checked(state, state.scopes[effect.scope], check, checked)
        case _, Move() as move, events.Moved() as moved:
            landing.on_moved(state, state.scopes[effect.scope], move, moved)
        case _, _, events.Failed(error=error):
            landing.on_failed(state, state.scopes[effect.scope], error)


def _conclude(state: State) -> RunStatus:
    """Nothing can move by itself. This is the only place that calls a run done."""
    root, run = state.root, state.run
    if inbox.asked(state, "setup", ""):
        return "failed"
    if run.cancelled:
        return "cancelled"
    if any(state.unfinished.values()) or any(line.phase != "done" for line in state.lines.values()):
        return "waiting"
    for question in inbox.of_kind(state, "agent"):
        inbox.withdraw(state, "agent", question.subject)  # no task is left that needs it
    cancelled = (state.tasks[key] for key in state.in_phase["cancelled"])
    if any(not task.line and not _superseded(state, task) for task in cancelled):
        return "cancelled"
    if state.check and root.passed != root.tip:
        text = f"`{state.check}` fails on {root.branch}.\n{root.red_output}".strip()
        advice = "Answer with guidance for a worker to mend it, or `retry` to check again."
        inbox.ask(state, "red", "", f"{text}\n\n{advice}")
    elif root.published != root.tip:
        text = (
            f"{root.branch} is checked out, or has commits that were not merged in, so Baton "
            f"left it alone and landed on refs/baton/{root.slug}/tip.\n\n"
            "Switch to another branch and answer to catch it up."
        )
        inbox.ask(state, "branch", "", text)
    return "waiting" if state.inbox else "done"


def _superseded(state: State, task: Task) -> bool:
    """Whether a cancelled task is below a subplanner that has been dropped or abandoned."""
    above = state.tasks[task.scope] if task.scope else None
    return above is not None and (
        above.phase in ("dropped", "carried") or bool(above.line) or _superseded(state, above)
    )
