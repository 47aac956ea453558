"""What a run has come to when nothing in it can move by itself."""

from baton.model.run import RunStatus
from baton.model.state import State
from baton.model.task import Task
from baton.rules import holds, inbox


def conclude(state: State) -> RunStatus:
    """This is the only place that calls a run done."""
    root = state.root
    for question in inbox.of_kind(state, "pause"):
        inbox.close(state, question)  # No task is waiting for that pause to end.
    lines = state.lines.values()
    has_work = any(state.unfinished.values()) or any(line.phase != "done" for line in lines)
    cancelled = (state.tasks[key] for key in state.in_phase["cancelled"])
    if state.run.cancelled or (not has_work and any(_is_missed(state, t) for t in cancelled)):
        inbox.close_all(state)
        return "cancelled"
    if inbox.asked(state, "setup", ""):
        return "failed"
    if has_work:
        return "waiting"
    for question in inbox.of_kind(state, "agent"):
        inbox.close(state, question)  # No task is left that needs that agent.
    inbox.withdraw(state, "base", "")  # No lap is left that would follow the base.
    if text := holds.why_red(state):
        advice = "Answer with guidance for a worker to mend it, or `retry` to check again."
        inbox.ask(state, "red", "", f"{text}\n\n{advice}")
    elif root.published != root.tip:
        text = (
            f"{root.branch} is checked out, or has commits that were not merged in, so Baton "
            f"left it alone and landed on refs/baton/{root.slug}/tip.\n\n"
            "Switch to another branch and answer to catch it up. If you have rewritten the base, "
            f"run `baton sync {root.slug}`."
        )
        inbox.ask(state, "branch", "", text)
    return "waiting" if state.inbox else "done"


def _is_missed(state: State, task: Task) -> bool:
    """Whether a cancelled task's work is wanted. A round's is not, nor any below a dropped task."""
    if task.line or task.phase in ("dropped", "carried"):
        return False
    return not task.scope or _is_missed(state, state.tasks[task.scope])
