"""The one word that every view uses for where a task, a line or a run stands.

`status` and `phase` are for programs, and keep their values. People see only these words.
"""

from typing import Literal

from baton.model.run import Line
from baton.model.state import State
from baton.model.task import CandidatePart, Task, WorkerPart
from baton.rules import holds, inbox

# What a word's sign and colour go by.
Group = Literal["stuck", "failed", "moving", "waiting", "stopped", "done"]
Word = Literal[
    "waiting",
    "working",
    "checking",
    "needs you",
    "needs a decision",
    "interrupted",
    "paused",
    "done",
    "not landed",
    "not chosen",
    "stopped",
    "cancelled",
    "dropped",
    "reverted",
    # Only of a run.
    "running",
    "cannot start",
    # Only of a turn.
    "rejected",
    "unfinished",
    "failed",
]
GROUPS: dict[Word, Group] = {
    "waiting": "waiting",
    "working": "moving",
    "checking": "moving",
    "needs you": "stuck",
    "needs a decision": "stuck",
    "interrupted": "stuck",
    "paused": "stopped",
    "done": "done",
    "not landed": "stopped",
    "not chosen": "stopped",
    "stopped": "stopped",
    "cancelled": "stopped",
    "dropped": "stopped",
    "reverted": "stopped",
    "running": "moving",
    "cannot start": "failed",
    "rejected": "failed",
    "unfinished": "stopped",
    "failed": "failed",
}


def of_task(state: State, task: Task) -> Word:
    match task.phase:
        case "running":
            return "working"
        case "gating" | "verifying" | "landing" if _is_being_checked(state, task):
            return "checking"
        case "stuck":
            return "needs you" if inbox.asked(state, "decision", task.key) else "needs a decision"
        case "asleep" if any(each.subject == task.key for each in state.inbox.values()):
            return "needs you"
        case "done" | "judged":
            return "reverted" if state.is_reverted(task) else "done"
        case "carried":
            return "not landed" if task.line else _of_rival(state, task)
        case "cancelled" | "dropped":
            return task.phase
    return "waiting"


def _is_being_checked(state: State, task: Task) -> bool:
    if task.phase == "verifying":
        return any(each.phase == "running" for each in holds.outstanding(state, task))
    scope = state.scope_of(task)
    return bool(task.effect) or (not scope.error and task.key in scope.queue)


def _of_rival(state: State, task: Task) -> Word:
    """A candidate that has had its go, or the judge of some."""
    contest = state.tasks[task.competes_for].part if task.competes_for else None
    if not (isinstance(task.part, CandidatePart) and isinstance(contest, WorkerPart)):
        return "done"
    if task.key in contest.rivals:
        return "waiting"
    return "done" if contest.winner == task.key else "not chosen"


def of_line(state: State, line: Line) -> Word:
    if line.phase == "done":
        return "stopped" if line.stopped else "done"
    if inbox.of_line(state, line):
        return "needs you"
    task = state.tasks.get(line.task or "")
    if task is None or task.ended:
        return "paused" if line.paused else "waiting"
    below = {of_task(state, each) for each in state.unfinished_in(task.leads)} if task.plans else ()
    moving: tuple[Word, ...] = ("working", "checking")
    return next((word for word in moving if word in below), of_task(state, task))


def of_run(state: State) -> Word:
    run = state.run
    if run.status in ("done", "cancelled"):
        return run.status
    if run.status == "failed":
        return "cannot start"
    if run.status == "waiting":
        return "needs you" if state.inbox else "paused"
    return "paused" if run.raised_andon else "running"
