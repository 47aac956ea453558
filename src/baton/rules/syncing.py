"""Bringing someone else's commits into a result branch, as a task that starts in the gates."""

from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import SyncPart, Task
from baton.rules import commands, inbox, tasks


def add(state: State, scope: Scope, commit: str, source: str, base: str | None = None) -> Task:
    goal = f"Bring the new commits of {source} into {scope.branch}."
    task = tasks.add_ad_hoc(
        state, scope, "sync", goal, SyncPart(commit=commit, source=source, base=base)
    )
    task.work.start = task.work.commit = commit
    scope.synced = [*scope.synced, commit]
    state.touch_scope(scope)
    if base:
        inbox.withdraw(state, "base", "")
    return task


def bring_in_parent(state: State, planner: Task) -> bool:
    """Have a subplanner's branch catch up with its parent's. Returns whether it was behind."""
    own, parent = state.scopes[planner.leads], state.scope_of(planner)
    parts = (t.part for t in state.members_of(own.key) if t.phase not in ("cancelled", "dropped"))
    merged = (part.commit for part in parts if isinstance(part, SyncPart))
    if behind := parent.tip not in (own.base, *merged):
        # The merge may be what breaks the check, and the subplanner has to see that tree.
        own.red, own.tests = commands.of_project(state), None
        add(state, own, parent.tip, parent.branch)
    return behind
