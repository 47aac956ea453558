"""What git is told about a task's work: how to label it, and what must not be in it."""

import os
from collections.abc import Sequence

from baton.git import messages
from baton.git.inspection import Confidential, confidential
from baton.git.landing import Change
from baton.git.repository import Repository
from baton.model.config import Config
from baton.model.state import State
from baton.model.task import GroupPart, PatchPart, SyncPart, Task
from baton.secrets import variable_secrets


def change_of(state: State, task: Task, commit: str, subjects: Sequence[str]) -> Change:
    """`subjects` are from the repository's log, and set the style of a message that Baton makes."""
    line = state.lines.get(task.line or "")
    name = f"{line.name}/{line.node}" if line else task.competes_for or task.key
    change = Change(
        commit,
        trailers=messages.trailers_for(state.run.slug, name),
        fallback=messages.from_goal(task.spec.scoped_goal, subjects),
        start=task.spec.starting_ref,
    )
    if isinstance(part := task.part, SyncPart):
        source = part.source or part.commit[:12]
        subject = f"Merge {source} into {state.scope_of(task).branch}"
        if part.rewrites:
            change = change._replace(fallback=subject)
        change = change._replace(base=part.base, rewrites=part.rewrites)
        return change._replace(start=part.commit, merge_message=subject)
    if isinstance(part, PatchPart):
        return change._replace(fallback=part.message)
    if isinstance(part, GroupPart):
        return change._replace(branch_base=part.base, branch_tip=part.combined)
    own = state.scopes.get(task.leads) if task.plans else None
    return change._replace(branch_base=own.base) if own and not own.unresolved else change


def is_new_work(task: Task) -> bool:
    """Whether it may hold anything that is not the user's and has not been through the gates."""
    if task.plans:
        return bool(task.spec.starting_ref)
    return bool(task.turns) or not (task.syncs or task.integrates)


def confidential_for(repo: Repository, config: Config) -> Confidential:
    environments = [os.environ, *(agent.env for agent in config.agents.values())]
    values = [secret for each in environments for secret in variable_secrets(each)]
    return confidential(repo.worktree, config.copy, values)
