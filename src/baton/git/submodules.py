"""What an agent did with submodules. A submodule's pointer can land, but edits inside it cannot."""

import re
from pathlib import Path
from typing import NamedTuple

from baton.git import agent_commits, refs, snapshot
from baton.git.checkout import Checkout, pointers
from baton.git.command import Git

# The entries of a reflog that make no commit.
_ONLY_MOVES = re.compile(r"\t(branch|checkout|clone|reset): |: Fast-forward$")


class Followed(NamedTuple):
    staged: bool
    # Each submodule whose files were edited, and where those edits are kept.
    edited: list[str]


def follow(checkout: Checkout, message: str, *, private: str) -> Followed:
    """Stage the pointers that the agent added, moved or removed."""
    if not (checkout.work / ".gitmodules").exists():
        return Followed(False, [])
    ours, index = checkout.submodules(), checkout.agents_index()
    declared, filled = checkout.declared(), checkout.filled()
    theirs = pointers(index) if index else ours
    # An undeclared pointer with files behind it has been made part of the project.
    wanted = {
        path: commit
        for path, commit in theirs.items()
        if path in declared or not any((checkout.work / path).glob("*"))
    }
    edited = []
    for path in list(wanted):
        if path in filled:
            inner, given = filled[path]
            edited += [f"{path}/{each}" for each in follow(inner, message, private=private).edited]
            wanted[path] = _upstream_head(inner, given, private) or wanted[path]
            if edits := _edits(inner, [given, wanted[path]], message):
                refs.update(inner.repo.git, refs.keep(private, edits))
                wanted[path] = given
                edited.append(f"{path}: kept in your copy of it, under {private}/kept/")
        elif _was_added_and_edited(checkout, path, declared.get(path, path)):
            del wanted[path]
            edited.append(f"{path}: kept as plain files on the task's branch")
    changed = {
        path: wanted.get(path) for path in ours | wanted if ours.get(path) != wanted.get(path)
    }
    _point(checkout.git, changed, ours)
    return Followed(bool(changed), edited)


def _was_added_and_edited(checkout: Checkout, path: str, name: str) -> bool:
    """The user has no copy of a new submodule, so its files are compared with its own index."""
    git_dir, work = checkout.dot_git / "modules" / name, checkout.work / path
    if not ((git_dir / "index").is_file() and (work / ".git").exists()):
        return False
    git = checkout.repo.git_on(work, git_dir / "index")
    query = ("ls-files", "-m", "-d", "-o", "--exclude-standard")
    return _has_own_commits(git_dir) or bool(git.call(*query, ok=(0, 128))[1])


def _has_own_commits(git_dir: Path) -> bool:
    return not all(map(_ONLY_MOVES.search, agent_commits.reflog(git_dir, "HEAD")))


def _upstream_head(inner: Checkout, given: str, private: str) -> str | None:
    """Another commit that the agent checked out, brought into the user's copy for later jobs."""
    git = inner.repo.git
    head = agent_commits.tips(git, inner.dot_git, "HEAD").get("HEAD", given)
    if head == given or _has_own_commits(inner.dot_git):
        return None
    if not git.resolve(head):
        agent_commits.fetch_from(git, inner.dot_git, head)
        refs.update(git, refs.keep(private, head))
    return head


def _edits(inner: Checkout, commits: list[str], message: str) -> str | None:
    """A commit of the files, unless they are those of one of these commits."""
    known = filter(inner.repo.git.resolve, dict.fromkeys(commits))
    found = [snapshot.commit_edits(inner, commit, message) for commit in known]
    return found[0] if all(found) else None


def _point(git: Git, changed: dict[str, str | None], before: dict[str, str]) -> None:
    """Mode 0 removes an entry."""
    entries = (
        f"160000 {commit}\t{path}\0" if commit else f"0 {before[path]}\t{path}\0"
        for path, commit in changed.items()
    )
    if changed:
        git("update-index", "--add", "--replace", "-z", "--index-info", stdin="".join(entries))
