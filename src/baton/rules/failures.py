"""The failure policy: what Baton does when a turn dies."""

from typing import NamedTuple

from baton.model.agent import Failure, FailureMode
from baton.model.effects import Note, Turn
from baton.model.state import State
from baton.model.task import Task
from baton.rules import attempts, inbox, limits, pauses, replies, routing, tasks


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
# A planner's session grows for as long as its tree runs, but its plan and its tasks' handoffs are
# all that a new session needs.
_PLANNERS_CAP = Policy("Retry it with a model that has a larger context, or narrow its goal.")


def on_failure(state: State, task: Task, turn: Turn, failure: Failure) -> None:
    if policy := _policy(task, turn, failure.mode):
        _charge(state, task, turn, failure, policy)
        return
    # The other failures are not the task's fault, so they use none of its attempts or turns.
    limits.refund_turn(state)
    if failure.mode == "rate-limit":
        pauses.pause(state, turn, failure)
    elif failure.mode == "unknown-model" and _is_tasks_own_model(state, task, turn):
        _avoid_model(state, task, turn.agent, turn.model or "")
    else:
        where = f" on {task.attempt.host}" if task.attempt.host else ""
        text = f"The agent {turn.agent} cannot work{where}: {failure.error}"
        inbox.ask(state, "agent", turn.agent, f"{text}\n\nMend that, then answer to try again.")
        tasks.note_fault(state, task, text, "Mend that, and answer its question in `baton inbox`.")
    task.remark = f"{failure.mode}: {failure.error.partition(chr(10))[0][:200]}"
    replies.repeat_notes(task, turn.notes, seen=False)
    # The plan's edits from that turn are discarded, and a planner's session has to be told so.
    untold = (
        task.plans and task.attempt.session and all(note.kind != "crash" for note in task.notes)
    )
    crash = [Note("crash", failure.error, about=failure.mode)] if untold else []
    tasks.move(state, task, "again", *crash)


def on_share_spent(state: State, task: Task, turn: Turn, failure: Failure) -> None:
    """The task goes on in the same session when there is a new share for it, at no charge."""
    limits.refund_turn(state)
    _repeat_notes(task, turn)
    tasks.move(state, task, "again", Note("crash", failure.error, about="budget"))


def _policy(task: Task, turn: Turn, mode: FailureMode) -> Policy | None:
    if mode == "cap-hit" and task.plans:
        return _PLANNERS_CAP._replace(retries=1 if turn.session else 0)
    return POLICY.get(mode)


def _repeat_notes(task: Task, turn: Turn) -> None:
    """Give the next turn this one's notes, except that of an earlier crash."""
    replies.repeat_notes(task, [note for note in turn.notes if note.kind != "crash"], seen=False)


def _is_tasks_own_model(state: State, task: Task, turn: Turn) -> bool:
    """Whether the plan chose the model. One that baton.toml chose is for the user to correct."""
    return turn.model not in (None, routing.role_model(state, task, turn.agent))


def _avoid_model(state: State, task: Task, agent: str, model: str) -> None:
    missing = routing.throttle(state, agent).missing_models
    if model not in missing:
        missing.append(model)
        state.attention(f"{agent} has no model {model}; using the role's", task)


def _charge(state: State, task: Task, turn: Turn, failure: Failure, policy: Policy) -> None:
    """Count the failure against the task: retry if the policy allows, else ask for a decision."""
    text = f"Its turn died ({failure.mode}): {failure.error}"
    task.attempt.failure = failure.mode
    if not policy.keeps_session:
        task.attempt.session = None
    _repeat_notes(task, turn)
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


def on_success(state: State, task: Task, turn: Turn) -> None:
    task.attempt.failure = task.remark = None
    task.strikes.deaths.clear()
    pauses.on_success(state, turn.agent)
