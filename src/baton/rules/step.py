"""One step of a run: an event comes in, the state settles, and free slots are filled.

An event's handler changes only what the event is about. Everything that it touched is then looked
at according to its phase, which may touch more. Because that looks at how things stand, and not at
what happened, no order of events can leave a task waiting for a signal that has already gone by.
"""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from baton.model import events
from baton.model.effects import Check, Effect, Look, Merge, Move, Stop, Turn
from baton.model.run import Line, Scope
from baton.model.state import State
from baton.model.task import Attempt, PatchPart, Task, WorkerPart
from baton.rules import (
    admission,
    approval,
    base_commits,
    baseline,
    boards,
    by_hand,
    candidates,
    changed_tests,
    commands,
    contention,
    controls,
    feedback,
    gating,
    groups,
    holds,
    inbox,
    landing,
    outcome,
    pauses,
    planners,
    proof,
    reruns,
    rounds,
    schedule,
    tasks,
    team,
    turns,
    verifiers,
    waits,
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
    events.Revise: feedback.receive,
    events.Recheck: by_hand.recheck,
    events.Patch: by_hand.patch,
    events.SetAndon: controls.set_andon,
    events.SteerLine: boards.steer,
    events.Sync: controls.sync,
    events.Remark: controls.remark,
    **team.COMMANDS,
}


def apply(state: State, event: events.Event, now: float) -> None:
    """Take in one event. Raises `BatonError`, with nothing changed, for a refused command."""
    state.now = now
    if isinstance(event, events.Command):
        _on_command(state, event)
    elif isinstance(event, events.HostFound):
        admission.on_host_found(state, event.effect)
    elif isinstance(event, events.Finished):
        _on_finished(state, event)
    elif isinstance(event, events.OthersSeen):
        pauses.follow_others(state, event.others.paused)
        state.run.others = event.others
    _settle(state)


def _on_command(state: State, command: events.Command) -> None:
    """Obey the command. A stopped run is taken up again by one that gives it something to do."""
    run = state.run
    stopped = run.cancelled or run.status == "cancelled"
    before = _decided_work(state) if stopped else set()
    COMMANDS[type(command)](state, command)
    match command:
        case events.Cancel(tasks=None):
            run.cancelled = run.status != "done"
            return
        case events.Answer() | events.Respawn():
            resumed = stopped
        case events.SteerLine(action=action):
            resumed = stopped and action != "pause"
        case _:
            resumed = stopped and not _decided_work(state) <= before
    if resumed:
        run.cancelled = False
        controls.try_again(state)


def _decided_work(state: State) -> set[tuple[str, str]]:
    """This gains a member whenever a task or line is added or reopened, or a task is given up."""
    return {
        *(("open", key) for keys in state.unfinished.values() for key in keys),
        *(("dropped", key) for key in state.in_phase["dropped"]),
        *(("line", line.name) for line in state.lines.values() if line.phase != "done"),
    }


def dispatch(state: State, now: float, *, start: bool = True) -> None:
    """Start whatever can start, and work out where the run stands.

    Several events may come before one dispatch, which is how news and landings are batched. With
    `start` false no agent is started: that is for a command given while no engine runs.
    """
    state.now = now
    _settle(state)
    baseline.advance(state)
    if holds.base_is_known(state):
        gating.resume_all(state)
        landing.advance_all(state)
        _settle(state)
        proof.advance(state)
    could_start = schedule.fill(state, start=start)
    _settle(state)
    run = state.run
    run.wake_at = schedule.next_wake(state)
    held = run.raised_andon and state.in_phase["queued"]
    moving = state.outbox or run.wake_at or could_start or held
    if moving:
        inbox.withdraw(state, "red", "")
    status = "running" if moving else outcome.conclude(state)
    if status == "done" and run.status != "done" and not state.saw_branch:
        landing.confirm(state)
        status = "running"
    state.saw_branch = False
    if status != run.status:
        run.status, run.finished_at = status, None if status == "running" else now


def _settle(state: State) -> None:
    """Look at everything on the agendas, which may add to them, until they are empty."""
    waits.next_lap(state)
    waits.release(state)
    seen: dict[str, Line] = {}
    feedback.advance(state)
    while state.agenda or state.line_agenda or rounds.break_deadlock(state, seen.values()):
        while state.agenda:
            keys, state.agenda = state.agenda, {}
            for key in keys:
                _settle_task(state, state.tasks[key])
            feedback.advance(state)
        waits.release(state)
        names, state.line_agenda = state.line_agenda, {}
        for name in names:
            line = seen[name] = state.lines[name]
            rounds.settle(state, line)
            waits.watch(state, line)


def _settle_task(state: State, task: Task) -> None:
    if task.scope is None:
        approval.settle(state, task)
    if isinstance(task.part, PatchPart):
        by_hand.settle_patch(state, task, task.part)
    if task.group:
        groups.settle(state, task)
    if task.key in state.scope_of(task).contenders:
        contention.settle(state, task)
    if task.syncs:
        base_commits.settle(state, task)
    if task.competes_for:
        state.agenda[task.competes_for] = None
    if isinstance(task.part, WorkerPart) and (task.part.rivals or task.spec.candidates != 1):
        candidates.settle(state, task)
    if task.gating.referred_to:
        changed_tests.settle_referral(state, task)
    if task.spec.verifies and not task.ended and task.phase != "running":
        verifiers.settle(state, task)
    match task.phase:
        case "pending" if task.syncs and not task.gating.began_at:
            gating.begin(state, task)
        case "pending":
            planners.settle_pending(state, task)
        case "queued":
            schedule.offer(state, task)
        case "asleep":
            planners.settle_asleep(state, task)
        case "verifying":
            gating.settle_verifying(state, task)
        case "landing":
            landing.settle_landing(state, task)
        case "stuck":
            tasks.settle_stuck(state, task)


def _on_finished(state: State, event: events.Finished) -> None:
    effect = state.outbox.remove(event.effect)
    if isinstance(effect, Look):
        base_commits.on_looked(state, event)
        return
    if effect is None or isinstance(effect, Stop) or not (owner := state.owner_of(effect)):
        return
    owner.effect = None
    if isinstance(owner, Scope):
        state.touch_scope(owner)
    else:
        state.touch(state.tasks[effect.task or ""])
    if isinstance(event, events.Failed) and isinstance(effect, Check) and effect.bar.tests:
        # The tip's stored test results may be unreadable, and checking it again rewrites them.
        state.run.baseline.recheck = True
    if isinstance(event, events.Checked) and isinstance(effect, Check):
        if event.result.lost and effect.losses < _MAX_LOSSES:
            owner.effect = state.emit(replace(effect, checkout=None, losses=effect.losses + 1))
            return
        if event.result.lost:
            event = events.Failed(effect.id, f"its check was killed {_MAX_LOSSES + 1} times")
        elif isinstance(weighed := reruns.weigh(state, effect, event.result), Check):
            owner.effect = state.emit(weighed)
            return
        else:
            commands.remember(state, effect, event.fingerprint, weighed)
            effect, event = replace(effect, doubt=None), replace(event, result=weighed)
    if isinstance(owner, Scope):
        _on_scopes_result(state, owner, effect, event)
    else:
        _on_attempts_result(state, state.tasks[effect.task or ""], owner, effect, event)


def _on_attempts_result(
    state: State, task: Task, attempt: Attempt, effect: Effect, event: events.Finished
) -> None:
    match effect, event:
        case Turn() as turn, events.TurnEnded() as ended:
            turns.on_ended(state, task, attempt, turn, ended)
        case Merge() as merge, events.Merged() as merged if task.key not in merge.commits:
            groups.on_combined(state, task, merge, merged)
        case Merge() as merge, events.Merged() as merged:
            gating.on_merged(state, task, merge, merged)
        case Check() as check, events.Checked(result=result):
            gating.on_checked(state, task, check, result)
        case _, events.Failed(error=error):
            turns.on_error(state, task, attempt, effect, error)


def _on_scopes_result(state: State, scope: Scope, effect: Effect, event: events.Finished) -> None:
    match effect, event:
        case Check(purpose="base") as check, events.Checked(result=result):
            baseline.on_checked(state, check, result)
        case Check(purpose="proof") as check, events.Checked(result=result):
            proof.on_checked(state, check, result)
        case Check(purpose="base"), events.Failed(error=error):
            baseline.on_broken(state, f"Baton cannot check out the base: {error}")
        case Merge(), events.Merged() as merged:
            landing.on_merged(state, scope, merged)
        case Check() as check, events.Checked(result=result):
            landing.on_checked(state, scope, check, result)
        case Move() as move, events.Moved() as moved:
            landing.on_moved(state, scope, move, moved)
        case _, events.Failed(error=error):
            landing.on_failed(state, scope, error)
