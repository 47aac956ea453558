"""Working by hand on a run: opening a checkout, and taking up what has been done to the work."""

import os
from contextlib import AbstractContextManager
from functools import partial

from msgspec import Struct

from baton.engine import changes
from baton.engine.jobs import surroundings
from baton.errors import BatonError, BranchConflictError
from baton.git import commits, messages, refs
from baton.git.clone import remove
from baton.git.merge import Ancestry, changed_files
from baton.git.repository import Repository
from baton.git.workspaces import without_workspaces
from baton.model.config import AgentConfig
from baton.model.events import Patch, Recheck
from baton.model.jobs import Site, TurnJob
from baton.model.state import State
from baton.model.task import ROOT, PatchPart, Task, Work
from baton.rules import by_hand, commands, holds
from baton.rules.faults import describe
from baton.runners.hand_checkout import LEFT_BY_HAND, HandCheckout, hand_checkout, users_messages
from baton.store.database import is_left_by_a_turn
from baton.store.home import Home

# In a run's home, once it is archived.
IGNORED_FILES = "opened"


class OpenedCheckout(Struct, rename="camel"):
    """A checkout for a shell or an editor."""

    path: str
    commit: str
    # What the user should know before working there.
    notices: list[str] = []


class Handiwork:
    """What the user may do to one task's work, or with no task to the result."""

    def __init__(self, home: Home, repo: Repository, state: State, task: Task | None) -> None:
        self._home, self._repo, self._state = home, repo, state
        self._ancestry = Ancestry(repo, home.private_refs)
        if task and isinstance(task.part, PatchPart) and not task.part.reverts:
            task = state.tasks.get(task.part.amends or "")
        if task and task.spec.verifies:
            task = state.target(task)
        self._task = None if task is None or task.scope is None else task
        key = self._task.key if self._task else None
        patches = (
            each
            for each in state.unfinished_in("")
            if isinstance(each.part, PatchPart)
            and (each.part.amends, each.part.reverts) == (key, None)
        )
        # The task whose work it is. Changes to work that has landed make a task of their own.
        is_open = self._task and self._task.phase != "done"
        self._held = self._task if is_open else next(patches, None)
        self._tip = state.scope_of(self._held).tip if self._held else state.root.tip

    def _checkout(self) -> AbstractContextManager[HandCheckout]:
        name = self._task.key if self._task else ROOT
        return _checkout(self._home, self._repo, self._state, name, self._held or self._task)

    def _own_commit(self) -> str | None:
        task = self._held or self._task
        own = self._state.scopes.get(task.key) if task and task.plans else None
        return own.tip if own and not own.unresolved else task.commit if task else None

    def _work(self) -> str:
        """The work as it stands, with whatever the user has committed on its branch."""
        task, commit = self._held or self._task, self._own_commit()
        if task is None:
            return self._tip
        if commit is None:
            return refs.look(self._repo.git, task.branch).commit or self._tip
        is_ours = partial(is_left_by_a_turn, self._home)
        found, conflicts = self._ancestry.as_amended(task.branch, commit, is_ours)
        if conflicts:
            raise BranchConflictError(task.branch, commit, conflicts)
        return found if found == commit else without_workspaces(self._repo, found, self._tip)

    def is_committed_to(self) -> bool:
        """Whether the user has committed on the task's branch, and has no edits under way."""
        if self._own_commit() in (None, self._work()):
            return False
        with self._checkout() as checkout:
            return not (checkout.given and checkout.has_edits())

    def open(self) -> OpenedCheckout:
        work, git = self._work(), self._ancestry.git
        # A change is judged together with what has landed, so the work is shown so.
        task = self._held or self._task
        wanted = [work] if task and task.spec.open_pr else [work, self._tip]
        dropped = (self._state.tasks[key] for key in self._state.in_phase["dropped"])
        given_up = {each.given for each in dropped} - {work}
        taken = {each.given for each in self._state.tasks.values()}
        with self._checkout() as checkout:
            opened = OpenedCheckout(str(checkout.path), checkout.given or work)
            if given := checkout.given:
                is_new = all(git.contains(given, each) for each in wanted)
                flaws = {
                    "newer work has not been brought in": not is_new,
                    "the changes that you dropped are still in it": given in given_up,
                    "its unfinished set-up has not been run again": not checkout.is_set_up,
                }
                left = [text for text, holds_true in flaws.items() if holds_true]
                is_taken = given in taken or any(git.contains(each, given) for each in wanted)
                if not left or checkout.has_edits() or (checkout.is_handed_in and not is_taken):
                    opened.notices += [f"It has your edits, so {text}." for text in left]
                    return opened
                if is_new and given not in given_up:
                    work, wanted = given, [given]  # It only needs to be set up.
            opened.commit, conflicts = self._ancestry.merge(work, wanted[-1], "Merge newer work")
            if conflicts:
                opened.notices.append(f"These conflict with the result: {', '.join(conflicts)}.")
            if failure := checkout.catch_up(opened.commit):
                opened.notices.append(f"It is not set up: {describe(failure)}")
        return opened

    def hand_in(self) -> Recheck | Patch:
        """The command that gates what the user has left in the checkout, or put on the branch."""
        state, held, git = self._state, self._held, self._ancestry.git
        if held:
            by_hand.check_recheck(state, held)
        elif self._task and not holds.reached_result(state, self._task):
            raise BatonError(f"{self._task.key} has landed in {self._task.scope}. Recheck that.")
        own = self._own_commit()
        with self._checkout() as checkout:
            was_open, left, work = checkout.given, checkout.left(), self._work()
            if left and left.commit:
                work, conflicts = self._ancestry.merge(left.commit, work, "Merge newer work")
                if conflicts:
                    checkout.bring_to(work, is_users=True)
                    files = ", ".join(conflicts)
                    raise BatonError(
                        f"Your changes conflict with newer work in {files}. Settle that in "
                        f"{checkout.path}, and recheck again."
                    )
            unlandable = left.unlandable if left else None
            is_new = work != own and not git.contains(self._tip, work)
            if not held and (unlandable or not is_new):
                how = (
                    f"`baton open {state.run.slug}` gives you a checkout to change. "
                    "To recheck one that you opened for a task, name that task."
                )
                raise BatonError(
                    unlandable or f"You have changed nothing that is not in the result. {how}"
                )
            if held and not (is_new or unlandable or held.work.rejection or held.work.unlandable):
                if not was_open:
                    checkout.remove()
                return Recheck(held.key)
            since = git.merge_base(self._tip, work) or self._tip
            shown = checkout.show_to_hooks(work, since, *self._message(work))
            if not was_open:
                checkout.remove()
        assert shown.commit
        if held is None:
            message = commits.read(git, "-1", shown.commit)[0].message.strip()
            amends = self._task.key if self._task else None
            return Patch(
                PatchPart(commit=shown.commit, message=message, amends=amends), shown.rejection
            )
        self._put_on_branch(held, shown.commit)
        agents = changed_files(git, git.merge_base(self._tip, own) or self._tip, own) if own else []
        users = sorted(set(changed_files(git, since, shown.commit)) - set(agents))
        mended = Work(since, shown.commit, rejection=shown.rejection, unlandable=unlandable)
        return Recheck(held.key, mended, held.commit, users)

    def _put_on_branch(self, task: Task, commit: str) -> None:
        git = self._repo.git
        if not isinstance(task.part, PatchPart) or task.turns:
            at = refs.look(git, task.branch).commit
            private = self._home.private_refs
            refs.save_work(git, task.branch, commit, private=private, parent=commit, was_at=at)

    def _message(self, work: str) -> tuple[str, str]:
        """The message for work that has none yet, and what the user's commits add to any."""
        git, own = self._ancestry.git, self._own_commit()
        known = filter(None, [self._tip, own])
        if not self._held:
            return users_messages(git, work, *known) or LEFT_BY_HAND, ""
        subjects = messages.recent_subjects(git, self._state.root.base)
        fallback = changes.change_of(self._state, self._held, work, subjects).fallback
        return fallback, users_messages(git, work, *known, self._state.run.base_ref)


def _checkout(
    home: Home, repo: Repository, state: State, name: str, task: Task | None
) -> AbstractContextManager[HandCheckout]:
    folder, is_held = str(home.opened(state.run)), task and task.phase != "done"
    site = Site(str(repo.git_dir), str(repo.worktree), folder, folder, home.private_refs)
    job = TurnJob(
        id=f"by-hand-{os.urandom(4).hex()}",
        checkout=name.replace("/", "+"),
        commit="",
        branches=refs.landmarks(repo.git, state.run.base_ref, state.root.base),
        variables=commands.variables(state, task),
        setup=state.setup,
        **surroundings(state.run.config),
        agent_name="",
        agent=AgentConfig("command"),
        prompt="",
        branch=task.branch if task else state.root.branch,
        trailers=changes.change_of(state, task, "", []).trailers if task and is_held else "",
        # A person is not sent back for what they have put aside.
        reminded=True,
        workspace="",
    )
    return hand_checkout(site, repo, job)


def put_away(home: Home, repo: Repository, state: State) -> None:
    """Remove the opened checkouts. Refs keep their edits, and the run's home any ignored files."""
    folder = home.opened(state.run)
    for each in sorted(folder.glob("*/commits")):
        with _checkout(home, repo, state, each.parent.name, None) as checkout:
            if (left := checkout.left()) and left.unlandable:
                raise BatonError(
                    f"{checkout.path} has work that no ref can hold. {left.unlandable}"
                )
            checkout.move_ignored(home.path / IGNORED_FILES / each.parent.name)
            checkout.remove()
    remove(folder)
