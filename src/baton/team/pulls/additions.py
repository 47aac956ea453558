"""Commits that people add to a pull request's branch on the forge, as by accepting a suggestion."""

from baton.errors import BatonError
from baton.git import commits, refs, remotes
from baton.git.merge import Ancestry
from baton.model.state import State
from baton.model.team import PullGrew
from baton.rules.team import bringing_in
from baton.store.pulls import Pull


def fetch(ancestry: Ancestry, remote: str, branch: str, pull: Pull) -> str:
    """The branch's tip on the forge. Raises if that no longer has what Baton pushed."""
    repo = ancestry.repo
    tip = remotes.fetch_pushed(repo, remote, branch, f"{ancestry.private}/forge/{pull.number}")
    if not repo.git.contains(tip, pull.sent):
        # A merge would bring back what the rewrite has taken out.
        raise BatonError(
            "it has been rewritten on the forge, and Baton never forces a branch. For later work "
            f"to be pushed, it must have {pull.sent[:12]} again"
        )
    return tip


def command(ancestry: Ancestry, state: State, pull: Pull, tip: str) -> PullGrew | None:
    """What brings the forge's tip into the result. None if it has only Baton's commits."""
    git = ancestry.repo.git
    made_for_tasks = refs.under(git, f"{ancestry.private}/pushed").values()
    if tip in (pull.sent, *made_for_tasks) or git.contains(state.root.tip, tip):
        return None
    if pull.sent != pull.commit:
        # Merges must know that what was pushed for a task is the work that has landed.
        [sent] = commits.read(git, "-1", pull.sent)
        ancestry.record(sent.id, sent.tree, [*sent.parents, pull.commit])
    return PullGrew(pull.task, pull.number, tip)


def is_on_its_way(state: State, tip: str) -> bool:
    """A follower's state may be too old to have the task that brings it in."""
    task = bringing_in(state, tip)
    return not (task and task.ended)
