"""Following the branch that a run began from, which its owner may add to or rewrite."""

from baton.errors import BatonError
from baton.git import refs
from baton.git.landing import has_dropped_commit, stand_in_for_rewrite
from baton.git.merge import Ancestry
from baton.model.events import Looked, Sync
from baton.model.run import RunInfo, Scope
from baton.model.state import State


def look(ancestry: Ancestry, effect: str, run: RunInfo, root: Scope) -> Looked:
    """Find the new commits that a board can take up unasked. Raises if the base is lost to it."""
    git, name = ancestry.repo.git, run.base_ref
    commit = _tip(ancestry, name)
    if commit == root.base or not _is_branch(ancestry, name):
        return Looked(effect)
    if _is_rewritten(ancestry, commit, root):
        raise BatonError(
            f"It has been rewritten. `baton sync {run.slug}` replays the run's commits on it."
        )
    return Looked(effect, None if git.contains(root.tip, commit) else commit)


def sync_command(ancestry: Ancestry, state: State) -> Sync | None:
    """What would bring the base's new commits in. None if the result has them."""
    git, name, root = ancestry.repo.git, state.run.base_ref, state.root
    commit = _tip(ancestry, name)
    if not _is_rewritten(ancestry, commit, root):
        return None if git.contains(root.tip, commit) else Sync(commit, base=commit)

    # A merge would bring back what the user has dropped, so the run's commits are replayed.
    has_grown = git.contains(commit, root.base)
    how = "has a dropped commit again" if has_grown else f"no longer has {root.base[:12]}"
    problem = f"{name} has been rewritten, and {how}"
    if any(task.spec.open_pr for task in state.tasks.values()):
        raise BatonError(
            f"{problem}. Tasks with pull requests of their own are built on that commit, and Baton "
            "never forces a branch. Go on without a sync, or start a new run."
        )
    if pushed := refs.under(git, f"refs/remotes/*/{root.branch}"):
        remote = next(iter(pushed)).removeprefix("refs/remotes/").removesuffix(f"/{root.branch}")
        raise BatonError(
            f"{problem}. The run's commits would have to be replayed, but {root.branch} has been "
            f"pushed, and Baton never forces a branch. To go ahead, delete it there with "
            f"`git push {remote} :{root.branch}` and sync again."
        )
    return Sync(stand_in_for_rewrite(ancestry, root.base, commit), base=commit)


def _tip(ancestry: Ancestry, name: str) -> str:
    commit = ancestry.repo.user_git.resolve(name)
    if commit is None:
        raise BatonError(f"The base {name} no longer exists.")
    return commit


def _is_branch(ancestry: Ancestry, name: str) -> bool:
    """A base such as HEAD or a tag can move too, but not because work was added to it."""
    places = ("refs/heads/", "refs/remotes/", "refs/remotes/origin/")
    names = [name] if name.startswith(places) else [place + name for place in places]
    exact = refs.under(ancestry.repo.git, *names).keys() & set(names)
    return bool(exact) and name != "HEAD"


def _is_rewritten(ancestry: Ancestry, commit: str, root: Scope) -> bool:
    has_grown = ancestry.repo.git.contains(commit, root.base)
    return not has_grown or has_dropped_commit(ancestry, commit, root.tip)
