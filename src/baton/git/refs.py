"""Moving Baton's branches without ever losing a commit or moving the user's HEAD."""

import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from baton.git.command import Git, GitError

_MAINS = ("main", "master", "trunk")


class Branch(NamedTuple):
    commit: str | None
    checked_out: bool


def look(git: Git, branch: str) -> Branch:
    ref = f"refs/heads/{branch}"
    listing = git("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", ref)
    name, commit, worktree = f"{listing}  ".split(" ", 2)
    if name != ref:
        return Branch(None, False)
    return Branch(commit, bool(worktree.strip()) or ref in _being_rebased(git))


def in_use(git: Git) -> set[str]:
    """The branches that are checked out in any of the user's working trees."""
    listing = git("for-each-ref", "--format=%(refname) %(worktreepath)", "refs/heads")
    rows = (row.partition(" ") for row in listing.splitlines())
    found = {name for name, _, worktree in rows if worktree} | _being_rebased(git)
    return {name.removeprefix("refs/heads/") for name in found}


def _being_rebased(git: Git) -> set[str]:
    """During a rebase HEAD is detached, so git does not report the branch as checked out."""
    git_dir, found = Path(git.extra["GIT_DIR"]), set()
    for folder in (git_dir, *git_dir.glob("worktrees/*")):
        for kind in ("rebase-merge", "rebase-apply"):
            with suppress(OSError):
                found.add(os.fsdecode((folder / kind / "head-name").read_bytes().strip()))
    return found


def update(git: Git, *commands: str) -> None:
    """Apply lines of `git update-ref --stdin`, all or none."""
    git("update-ref", "--stdin", stdin="".join(f"{command}\n" for command in commands))


def _swap(branch: str, new: str, old: str | None) -> str:
    return f"update refs/heads/{branch} {new} {old or '0' * len(new)}"


def keep(private: str, commit: str) -> str:
    return f"update {private}/kept/{commit} {commit}"


def is_kept(git: Git, private: str, commit: str) -> bool:
    return bool(under(git, f"{private}/kept/{commit}"))


def require_free(git: Git, private: str, branches: Collection[str]) -> None:
    """Raise if a branch that Baton did not make has one of these names, or stands in their way."""
    wanted = {f"refs/heads/{branch}" for branch in branches}
    folders = {str(folder) for name in wanted for folder in PurePosixPath(name).parents}
    for name, commit in under(git, "refs/heads/baton", "refs/heads/orch").items():
        blocks = name in folders or any(str(each) in wanted for each in PurePosixPath(name).parents)
        if blocks or (name in wanted and not is_kept(git, private, commit)):
            branch = name.removeprefix("refs/heads/")
            raise GitError(
                f"The branch {branch} is in the way of one that this run needs. "
                "Rename it, or give the run or the task another name."
            )


def save_work(
    git: Git, branch: str, commit: str, *, private: str, parent: str, was_at: str | None
) -> bool:
    """Point a task's branch at its work, and keep under `private` whatever else it held.

    If the user is on the branch, or has committed to it since it `was_at`, it stays where it is.
    Then it is the work that is kept under `private`, and the answer is False.
    """
    now = look(git, branch)
    follows = now.commit in (None, parent) or git.contains(commit, now.commit or "")
    if now.checked_out or not (follows or now.commit == was_at):
        update(git, keep(private, commit))
        return False
    kept = [] if follows else [keep(private, now.commit or "")]
    update(git, *kept, _swap(branch, commit, now.commit))
    return True


class Landing(NamedTuple):
    published: bool
    # A commit on the branch that Baton did not put there.
    foreign: str | None


def land(
    git: Git,
    branch: str,
    old: str | None,
    new: str,
    *,
    private: str,
    contains: Callable[[str, str], bool],
) -> Landing:
    """Move the private tip, and the branch with it unless the user is on it or has added to it."""
    for last_try in (False, True):
        now = look(git, branch)
        known = now.commit in (None, old, new)
        foreign = None if known or contains(new, now.commit or "") else now.commit
        moves = not now.checked_out and not foreign
        try:
            update(git, f"update {private}/tip {new}", *[_swap(branch, new, now.commit)] * moves)
            break
        except GitError:
            # The branch moved between the look and the swap.
            if last_try:
                raise
    return Landing(moves or now.commit == new, foreign)


def landmarks(git: Git, base_ref: str, base: str) -> dict[str, str]:
    """The branches that projects' scripts compare with: the base's, and the main one.

    Each stands where the base left it, so that none brings in work that the run does not have.
    """
    name = base_ref.removeprefix("refs/heads/").removeprefix("origin/")
    found = {name: base} if re.fullmatch(r"(?!HEAD$|[0-9a-f]{7,}$)\w[\w./-]*", name) else {}
    for main in () if name in _MAINS else _MAINS:
        if (tip := git.resolve(main)) and (fork := git.merge_base(tip, base)):
            found[main] = fork
    return found


def under(git: Git, *prefixes: str) -> dict[str, str]:
    """The refs below these prefixes, with their commits."""
    listing = git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return dict(line.split(" ") for line in listing.splitlines())
