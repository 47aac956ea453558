"""The end of a turn: keep its work, count its cost, and read what the agent said."""

from baton.model.agent import Failure
from baton.model.effects import Effect, Note, Turn
from baton.model.events import TurnEnded
from baton.model.jobs import TurnResult
from baton.model.records import TurnRecord
from baton.model.run import Task
from baton.model.state import State
from baton.rules import (
    decision_table,
    failures,
    gates,
    limits,
    planners,
    replies,
    rounds,
    tasks,
    verifiers,
)

_SAID = 2000
_HEARD = 20


def on_ended(state: State, task: Task, turn: Turn, event: TurnEnded) -> None:
    result = event.result
    if result.withdrawn:
        _take_back(state, task, turn)
        return
    failure = result.outcome.failure or _denied(task, result)
    limits.count_usage(state, task, result.outcome)
    if result.strays:
        strays = ", ".join(commit[:12] for commit in result.strays[:5])
        state.attention(f"left commits in a stash or on another branch, now kept: {strays}", task)
        if result.rejection:
            task.strike("strays")
    if turn.start == task.commit != event.start:
        task.contains = None  # the user has changed its branch
    _keep_work(state, task, turn, result, failed=failure is not None)
    record = TurnRecord(
        task=task.key,
        id=turn.id,
        turn=task.turns,
        role=task.role,
        agent=turn.agent,
        model=turn.model,
        host=result.host,
        started_at=turn.at,
        causes=[note.kind for note in turn.notes],
        outcome=result.outcome,
        commit=result.commit,
        node=state.lines[task.line].node if task.line else None,
    )
    state.record(record)
    state.touch(task)

    if task.phase != "running":
        record.ending = "cancelled"
        lasting = [note for note in turn.notes if note.kind not in ("restate", "confirm")]
        replies.repeat_notes(task, lasting, seen=False)
        tasks.release(state, task)
    elif failure:
        record.ending, record.outcome.failure = "failed", failure
        failures.on_failure(state, task, turn, failure, result.outcome.usage)
    else:
        failures.on_success(state, task, turn)
        task.reply, task.handoff, task.returned = turn.id, event.handoff, event.returned
        task.said = _last_words(event)
        task.heard = [*task.heard, *filter(_is_guidance, turn.notes)][-_HEARD:]
        _read(state, task, turn, event)
        if task.stuck and task.stuck.reason == "handoff":
            record.ending = "no-handoff"
    if task.session is None:
        tasks.release(state, task)


def _take_back(state: State, task: Task, turn: Turn) -> None:
    limits.refund_turn(state)
    task.turns -= 1
    replies.repeat_notes(task, turn.notes, seen=False)
    if task.session is None or task.phase != "running":
        tasks.release(state, task)
    if task.phase == "running":
        tasks.queue(state, task)


def _is_guidance(note: Note) -> bool:
    """What a person or a planner said. News of an edit is in the task's own entry."""
    return note.kind in ("answer", "nudge", "retry") and bool(note.text) and not note.edit


def _last_words(event: TurnEnded) -> str:
    if (event.handoff and event.handoff.status == "success") or (
        event.returned and decision_table.completes(event.returned)
    ):
        return ""
    message = event.result.outcome.message.strip()
    return message if len(message) <= _SAID else f"[...] {message[-_SAID:]}"


def _denied(task: Task, result: TurnResult) -> Failure | None:
    if result.outcome.denied and task.spec.type == "worker" and not (result.changed or task.commit):
        tools = ", ".join(result.outcome.denied)
        return Failure("setup", f"It changed nothing, because it was denied these tools: {tools}")
    return None


def _keep_work(state: State, task: Task, turn: Turn, result: TurnResult, *, failed: bool) -> None:
    task.session = result.outcome.session
    task.host = result.host
    if result.commit is None or (failed and not result.changed and task.commit is None):
        return
    if result.commit != task.commit:
        task.waived, task.overruled = [], None
    if result.rewound:
        task.contains = None
    elif turn.merge or turn.start != task.commit:
        task.contains = turn.merge[-1] if turn.merge else turn.start
    task.commit, task.refresh = result.commit, False
    task.rejection, task.unlandable = result.rejection, result.unlandable


def _read(state: State, task: Task, turn: Turn, event: TurnEnded) -> None:
    handoff = event.handoff
    if task.plans:
        planners.on_turn_ended(state, task, turn, event)
    elif any(note.kind == "nudge" for note in task.notes) and not task.line:
        tasks.queue(state, task)
    elif task.line:
        if rounds.accept_return(state, task):
            gates.begin(state, task)
    elif task.spec.verifies:
        if handoff and handoff.verification:
            task.strikes.pop("restate", None)
            verifiers.on_verdict(state, task, handoff.verification)
        else:
            replies.ask_to_restate(state, task, "It has no readable `## Verification`.")
    elif handoff is None or handoff.status is None:
        replies.ask_to_restate(state, task, "It has no readable `## Status`.")
    else:
        task.strikes.pop("restate", None)
        task.verification = handoff.verification
        if handoff.status == "success":
            gates.begin(state, task)
        else:
            tasks.stick(state, task, "status", f"It handed off as {handoff.status}.")


def on_error(state: State, task: Task, effect: Effect, error: str) -> None:
    """Baton itself could not start the turn, or carry out a gate."""
    tasks.release(state, task)
    if isinstance(effect, Turn):
        replies.repeat_notes(task, effect.notes, seen=False)
    if task.phase in ("running", "gating"):
        tasks.stick(state, task, "error", f"Baton could not go on with it: {error}")
