"""A turn: where it starts from, and at its end, keeping its work and reading its reply."""

from copy import copy

from baton.model.agent import Failure
from baton.model.effects import Effect, Merge, Note, Turn
from baton.model.events import TurnEnded
from baton.model.jobs import TurnResult
from baton.model.records import TurnRecord
from baton.model.replies import BAD_NEWS
from baton.model.state import State
from baton.model.task import Attempt, ChooserPart, GroupPart, Reply, Task, Work
from baton.rules import (
    attempts,
    budget,
    candidates,
    decision_table,
    failures,
    gating,
    limits,
    planners,
    replies,
    rounds,
    routing,
    tasks,
    verifiers,
)

_LAST_WORDS = 2000
_HEARD = 20


def start(state: State, task: Task, attempt: Attempt, agent: str) -> None:
    commit, merge = _starting_point(state, task, attempt.work)
    notes, attempt.notes = attempt.notes, []
    if task.plans:
        notes += planners.on_turn_started(state, task, commit, notes)
    elif task.spec.verifies:
        verifiers.on_turn_started(state, task)
    task.turns += 1
    task.started_at = task.started_at or state.now
    if task.line:
        rounds.on_turn_started(state, task)
    attempt.checkout = attempt.checkout or attempts.take_checkout(state, task)
    attempt.session = attempt.session if attempt.agent == agent else None
    attempt.agent, attempt.model = agent, routing.model(state, task, agent)
    attempt.number = attempt.number or 1
    attempt.work.start = attempt.work.start or commit
    attempt.gating.failed, attempt.gating.rechecked = None, False
    turn = Turn(
        task=task.key,
        scope=task.scope or "",
        agent=agent,
        model=attempt.model,
        session=attempt.session,
        checkout=attempt.checkout,
        start=commit,
        merge=merge,
        notes=notes,
        at=state.now,
        admission="awaited",
    )
    if not state.run.config.temporal:
        admit(state, turn)
    attempt.effect = attempt.turn_id = state.emit(turn)
    state.touch(task)


def admit(state: State, turn: Turn) -> None:
    """Let the turn run, and count it against the run's limits."""
    turn.budget_usd = budget.share(state, turn.agent, turn.model)
    turn.admission, turn.at = "given", state.now
    limits.count_turn(state)


def _starting_point(state: State, task: Task, work: Work) -> tuple[str, list[str]]:
    """The commit that a turn is given, and the commits to merge into it first."""
    scope = state.scope_of(task)
    if task.plans:
        own = state.scopes.get(task.leads)
        begun = own.tip if own and not own.unresolved else None
        return begun or task.spec.starting_ref or scope.tip, []
    if task.spec.verifies:
        target = state.target(task)
        trial = target.gating.trial
        if target.phase == "done" or not trial:
            return scope.tip, []
        # Its other dependencies may have landed since the target's trial merge.
        stale = len(task.spec.needs) > 1 and trial.onto != scope.tip
        return trial.commit, [scope.tip] if stale else []
    if isinstance(part := task.part, GroupPart) and part.conflicts and work.commit == part.combined:
        return work.commit or "", [*(part.members[key] for key in part.conflicts), scope.tip]
    if work.commit:
        return work.commit, [scope.tip] if work.refresh and work.contains != scope.tip else []
    needed = [each.commit for each in state.needs(task) if each.commit and not each.spec.verifies]
    if task.spec.starting_ref:
        return task.spec.starting_ref, needed if tasks.merges(task.spec) else []
    if task.spec.open_pr:
        return scope.base, needed
    return scope.tip, []


def on_ended(state: State, task: Task, attempt: Attempt, turn: Turn, event: TurnEnded) -> None:
    result = event.result
    # Otherwise the task was stopped, or has gone on with another attempt.
    awaited = task.phase == "running" and attempt is task.attempt
    if result.withdrawn:
        _take_back(state, task, attempt, turn, awaited=awaited)
        return
    failure = result.outcome.failure or _denied(task, attempt, result)
    limits.count_usage(state, task, attempt, result.outcome)
    budget.learn_pricing(state, turn, result.outcome)
    if result.strays:
        strays = ", ".join(commit[:12] for commit in result.strays[:5])
        state.attention(f"left commits in a stash or on another branch, now kept: {strays}", task)
        attempt.strikes.reminded_of_strays |= bool(result.rejection)
    attempt.session, attempt.host = result.outcome.session, result.host
    _keep_work(attempt, turn, event, failed=failure is not None)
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
        start=event.start,
        commit=result.commit,
    )
    if task.round:
        record.node = task.round.node or state.lines[task.round.line].node
        record.round = task.round.number
    state.record(record)

    if not awaited:
        record.ending, record.remark = "cancelled", task.remark
        _hand_on(task, attempt, turn)
    elif failure and budget.used_up(turn, failure, result.outcome.usage.cost_usd):
        record.ending = "interrupted"
        failures.on_share_spent(state, task, turn, failure)
    elif failure:
        record.ending, record.outcome.failure = "failed", failure
        failures.on_failure(state, task, turn, failure)
    else:
        failures.on_success(state, task, turn)
        attempt.reply = Reply(turn.id, event.handoff, event.returned, _last_words(event))
        task.heard = [*task.heard, *filter(_is_guidance, turn.notes)][-_HEARD:]
        _read(state, task, turn, event)
        if task.stuck and task.stuck.reason == "handoff":
            record.ending = "no-handoff"
    # A checkout is kept only for a session that the task's next turn will continue.
    for each in (attempt, task.attempt):
        in_use = isinstance(state.outbox.get(each.effect or ""), Turn)
        if not in_use and (each.session is None or (each is attempt and not awaited)):
            attempts.release(state, each)


def _hand_on(task: Task, attempt: Attempt, turn: Turn) -> None:
    """Leave a stopped turn's notes and work for the next, unless that has begun without them."""
    if task.attempt.turn_id == turn.id:
        lasting = [note for note in turn.notes if note.kind not in ("restate", "confirm")]
        replies.repeat_notes(task, lasting, seen=False)
        task.attempt.work, task.attempt.host = copy(attempt.work), attempt.host


def _take_back(state: State, task: Task, attempt: Attempt, turn: Turn, *, awaited: bool) -> None:
    """The turn was withdrawn before any agent had started, so it does not count."""
    if turn.admission == "given":
        limits.refund_turn(state)
    task.turns -= 1
    replies.repeat_notes(task, turn.notes, seen=False)
    if attempt.session is None or not awaited:
        attempts.release(state, attempt)
    if awaited:
        tasks.move(state, task, "again")


def _is_guidance(note: Note) -> bool:
    """What a person or a planner said. News of an edit is in the task's own entry."""
    return note.kind in ("answer", "nudge", "retry") and bool(note.text) and not note.edit


def _last_words(event: TurnEnded) -> str:
    if (event.handoff and event.handoff.status == "success") or (
        event.returned and decision_table.completes(event.returned)
    ):
        return ""
    message = event.result.outcome.message.strip()
    return message if len(message) <= _LAST_WORDS else f"[...] {message[-_LAST_WORDS:]}"


def _denied(task: Task, attempt: Attempt, result: TurnResult) -> Failure | None:
    has_work = result.changed or attempt.work.commit
    if result.outcome.denied and task.spec.type == "worker" and not has_work:
        tools = "; ".join(result.outcome.denied)
        return Failure(
            "setup", f"It changed nothing, because it was denied these tool calls: {tools}"
        )
    return None


def _keep_work(attempt: Attempt, turn: Turn, event: TurnEnded, *, failed: bool) -> None:
    work, result = attempt.work, event.result
    if turn.start == work.commit != event.start:
        work.contains = None  # The user has changed its branch.
    if result.commit is None or (failed and not result.changed and work.commit is None):
        return
    if result.commit != work.commit:
        attempt.gating.waiver, attempt.gating.thorough = None, False
        attempt.gating.by_hand, attempt.gating.users_files = False, []
    if turn.merge or turn.start != work.commit:
        work.contains = turn.merge[-1] if turn.merge else turn.start
    work.commit, work.refresh = result.commit, False
    work.rejection, work.unlandable = result.rejection, result.unlandable


def _read(state: State, task: Task, turn: Turn, event: TurnEnded) -> None:
    handoff = event.handoff
    if task.plans:
        planners.on_turn_ended(state, task, turn, event)
    elif task.line:
        if rounds.accept_return(state, task):
            gating.begin(state, task)
    elif any(note.kind == "nudge" for note in task.notes):
        tasks.move(state, task, "again")
    elif isinstance(task.part, ChooserPart):
        candidates.on_choice(state, task, handoff)
    elif task.spec.verifies:
        if handoff and handoff.status in BAD_NEWS and handoff.verification not in BAD_NEWS:
            text = "Its `## Status` is bad news, and its `## Verification` is not."
            replies.ask_to_restate(state, task, text)
        elif handoff and handoff.verification:
            task.strikes.unreadable_replies = 0
            verifiers.on_verdict(state, task, handoff.verification)
        else:
            replies.ask_to_restate(state, task, "It has no readable `## Verification`.")
    elif handoff is None or handoff.status is None:
        replies.ask_to_restate(state, task, "It has no readable `## Status`.")
    else:
        task.strikes.unreadable_replies = 0
        if handoff.status == "success":
            gating.begin(state, task)
        else:
            tasks.stick(state, task, "status", f"It handed off as {handoff.status}.")


def on_error(state: State, task: Task, attempt: Attempt, effect: Effect, error: str) -> None:
    """Baton itself could not start the turn, or carry out a gate."""
    attempts.release(state, attempt)
    if isinstance(effect, Turn):
        replies.repeat_notes(task, effect.notes, seen=False)
    is_combining = task.phase == "pending" and isinstance(effect, Merge)
    if (is_combining or task.phase in ("running", "gating")) and attempt is task.attempt:
        tasks.stick(state, task, "error", f"Baton could not go on with it: {error}")
