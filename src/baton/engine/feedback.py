"""What git knows about feedback: whose work a comment is on, and which commits answer it."""

import os

from msgspec.structs import replace

from baton.errors import BatonError
from baton.git.landed import LandedCommit, landed_commits, last_to_change, task_of
from baton.git.repository import Repository
from baton.model.feedback import Feedback
from baton.model.state import State


def located(repo: Repository, state: State, comment: Feedback) -> Feedback:
    """The comment with its path from the repository's top. Raises if the work has no such place."""
    if not comment.path:
        return comment
    path = os.path.relpath(repo.worktree / comment.path, repo.worktree)
    task = state.tasks.get(comment.about or "")
    versions = [state.root.tip, *filter(None, [task and task.commit]), state.root.base]
    if task and task.phase != "done":
        return replace(comment, path=path)  # Its agent may be writing that file now.
    read = (repo.git.call("cat-file", "-p", f"{each}:{path}", ok=(0, 128)) for each in versions)
    lengths = [len(text.splitlines()) for code, text in read if not code]
    if not lengths:
        raise BatonError(
            f"{state.root.branch} has no file {comment.path}. Name it from the top of the "
            "repository, or name the task that is writing it."
        )
    if comment.line is not None and not 1 <= comment.line <= max(lengths):
        raise BatonError(f"{path} has no line {comment.line} on {state.root.branch}.")
    return replace(comment, path=path)


def attributed(repo: Repository, state: State, comment: Feedback) -> Feedback:
    """The comment, as about the task that wrote its line or last changed its file."""
    if comment.about or not comment.path:
        return comment
    root = state.root
    message = last_to_change(repo.git, root.base, root.tip, comment.path, comment.line)
    task = state.tasks.get(task_of(message or "", state.run.slug) or "")
    return replace(comment, about=task.key) if task and task.phase == "done" else comment


def commits_of(repo: Repository, state: State, feedback: Feedback) -> list[LandedCommit]:
    """Oldest first. Empty while it is open, and if its holder saw nothing to change."""
    if feedback.outcome != "answered":
        return []
    holder = state.tasks[feedback.holder or ""]
    landed = landed_commits(repo.git, state.run.slug, feedback.since, feedback.until)

    def answers(key: str) -> bool:
        if holder.line or not holder.plans or key == holder.key:
            return f"{key}/".startswith(f"{holder.key}/")
        # A planner answers through the tasks that it has added or changed since.
        return any(
            f"{key}/".startswith(f"{task.key}/") and task.specified_at > feedback.at
            for task in state.members_of(holder.leads)
            if not task.ad_hoc
        )

    return [each for each in landed if each.task and answers(each.task)]
