"""The failure policy: what Baton does when a turn dies."""

from typing import NamedTuple

from baton.model.agent import Failure, FailureMode, Usage
from baton.model.effects import Note, Turn
from baton.model.state import State
from baton.model.task import Task
from baton.rules import attempts, inbox, limits, replies, routing, tasks


class Policy(NamedTuple):
    advice: str
    retries: int = 0
    delay: float = 0.0
    keeps_session: bool = False
    falls_back: bool = False


POLICY: dict[FailureMode, Policy] = {
    "network-drop": Policy("Retry it as it is.", retries=2, delay=2.0, keeps_session=True),
    "tool-error": Policy("Retry it with another agent or model.", falls_back=True),
    "cap-hit": Policy("Split it into smaller tasks."),
    "oom": Policy("Split it into smaller tasks, or run fewer at once."),
    "unknown": Policy("Retry it, with a smaller scope if this repeats.", retries=1),
}
_BRIEF_PAUSE = 60.0
LONGEST_BACKOFF = 900.0


def on_failure(state: State, task: Task, turn: Turn, failure: Failure, usage: Usage) -> None:
    policy = POLICY.get(failure.mode)
    # The budget may have been raised since the turn was given what was left of it.
    out_of_money = turn.budget_usd is not None and (
        limits.remaining_budget(state) == 0 or (usage.cost_usd or 0) >= turn.budget_usd
    )
    if policy and not out_of_money:
        _charge(state, task, turn, failure, policy)
        return
    # The rest are no fault of the task's, and cost it nothing.
    limits.refund_turn(state)
    if failure.mode == "rate-limit":
        _pause(state, turn, failure)
    elif failure.mode == "unknown-model" and _is_tasks_own_model(state, task, turn):
        _avoid_model(state, task, turn.agent, turn.model or "")
    elif not out_of_money:
        where = f" on {task.attempt.host}" if task.attempt.host else ""
        text = f"The agent {turn.agent} cannot work{where}: {failure.error}"
        inbox.ask(state, "agent", turn.agent, f"{text}\n\nMend that, then answer to try again.")
        tasks.note_fault(state, task, text, "Mend that, and answer its question in `baton inbox`.")
    task.remark = f"{failure.mode}: {failure.error.partition(chr(10))[0][:200]}"
    replies.repeat_notes(task, turn.notes, seen=False)
    # A planner's session would go on believing in the edits that it had made.
    untold = (
        task.plans and task.attempt.session and all(note.kind != "crash" for note in task.notes)
    )
    crash = [Note("crash", failure.error, about=failure.mode)] if untold else []
    tasks.move(state, task, "again", *crash)


def _is_tasks_own_model(state: State, task: Task, turn: Turn) -> bool:
    """A missing model that baton.toml names is a fault of set-up instead."""
    return turn.model not in (None, routing.role_model(state, task, turn.agent))


def _avoid_model(state: State, task: Task, agent: str, model: str) -> None:
    missing = routing.throttle(state, agent).missing_models
    if model not in missing:
        missing.append(model)
        state.attention(f"{agent} has no model {model}; using the role's", task)


def _charge(state: State, task: Task, turn: Turn, failure: Failure, policy: Policy) -> None:
    text = f"Its turn died ({failure.mode}): {failure.error}"
    task.attempt.failure = failure.mode
    if not policy.keeps_session:
        task.attempt.session = None
    replies.repeat_notes(task, [note for note in turn.notes if note.kind != "crash"], seen=False)
    strikes = task.strikes.deaths[failure.mode] = task.strikes.deaths.get(failure.mode, 0) + 1
    falls_back = policy.falls_back and len(routing.candidates(state, task)) > 1
    if tasks.out_of_attempts(task) or not (falls_back or strikes <= policy.retries):
        tasks.stick(state, task, "failure", f"{text}\n{policy.advice}")
        return
    attempts.add(state, task, same_session=policy.keeps_session)
    if falls_back:
        task.strikes.avoided.append(turn.agent)
    task.attempt.not_before = state.now + policy.delay * strikes**2
    state.attention(f"retrying. {text.partition(chr(10))[0]}", task)
    tasks.note_fault(state, task, text, policy.advice)
    tasks.move(state, task, "again", Note("crash", failure.error, about=failure.mode))


def _pause(state: State, turn: Turn, failure: Failure) -> None:
    """Pause the agent across the run, and narrow it to what it is bearing now."""
    throttle = routing.throttle(state, turn.agent)
    resets_at = failure.resets_at or 0.0
    # A spent quota, or one refused alone, says nothing of how many it can bear at once.
    others = routing.in_flight(state)[turn.agent]
    if resets_at <= state.now + (_BRIEF_PAUSE if others else 0):
        bearing = max(1, others)
        if throttle.width and throttle.streak:
            throttle.patience *= 2
        throttle.width = min(bearing, throttle.width or bearing)
    throttle.streak = 0
    # Turns that were in flight together are refused together, and count as one refusal.
    if turn.at >= throttle.until or resets_at > throttle.until:
        throttle.until = resets_at if resets_at > state.now else state.now + throttle.backoff
        throttle.backoff = min(throttle.backoff * 2, LONGEST_BACKOFF)
        wait = round(throttle.until - state.now)
        sooner = "; `baton run` tries it again at once" if wait > LONGEST_BACKOFF else ""
        state.attention(f"{turn.agent} is rate-limited, and paused for {wait} s{sooner}")


def on_success(state: State, task: Task, turn: Turn) -> None:
    task.attempt.failure = task.remark = None
    task.strikes.deaths.clear()
    throttle = state.run.throttles.get(turn.agent)
    if throttle is None:
        return
    throttle.backoff = 1.0
    throttle.streak += 1
    if throttle.width and throttle.streak % (throttle.patience * throttle.width) == 0:
        wider = throttle.width + 1
        throttle.width = wider if wider < state.run.config.max_parallel else None
