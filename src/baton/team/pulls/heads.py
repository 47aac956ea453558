"""Which commit each pull request should be at."""

from typing import NamedTuple

from baton.model.state import State
from baton.model.task import RevisionPart, Task
from baton.rules import menders
from baton.store.pulls import Pull


class PullHead(NamedTuple):
    branch: str
    commit: str
    # None for the result branch.
    task: Task | None


def of_tasks(state: State) -> list[PullHead]:
    """On a branch that tasks share, the later's."""
    asked = {t.branch: t for t in state.tasks.values() if t.spec.open_pr and not t.spec.verifies}
    return [
        PullHead(t.branch, t.commit, t) for t in asked.values() if t.phase == "done" and t.commit
    ]


def of_result(state: State, pull: Pull | None, *, held: bool) -> list[PullHead]:
    """Empty while it should have no push. `held` keeps a running board's where it is."""
    root, run = state.root, state.run
    if not run.options.pull_request:
        return []
    if run.status in ("done", "waiting"):
        return [PullHead(root.branch, root.tip, None)]
    if run.status != "running" or run.shape == "tree" or root.tip == root.base:
        return []
    # Pushing ahead of a repair would bring the same verdict twice.
    repair = menders.find(state, "ci")
    held = held or bool(repair and not (repair.ended or repair.stuck))
    return [PullHead(root.branch, pull.commit if pull and held else root.tip, None)]


def subject(state: State, task: Task) -> Task:
    """The task that a pull request is about, which a revision on its branch is not."""
    on_branch = (t for t in state.tasks.values() if t.branch == task.branch and t.spec.open_pr)
    own = [t for t in on_branch if not (isinstance(t.part, RevisionPart) or t.spec.verifies)]
    return own[-1] if own else task


def last_repair(state: State, head: PullHead) -> str:
    """The last turn of the task that repairs CI failures on this commit, once it has landed."""
    task = head.task or menders.find(state, "ci")
    return task.attempt.turn_id if task and task.attempt.turn_id and task.phase == "done" else ""


def repaired_in_place(state: State, head: PullHead, pull: Pull) -> bool:
    """Whether CI failed on this commit, and a repair has since ended without changing it."""
    if pull.failed_after is None or not (head.task or head.commit == state.root.tip):
        return False
    return last_repair(state, head) not in ("", pull.failed_after)
