"""What an agent did with submodules. A pointer can land. Edits behind one cannot."""

from typing import NamedTuple

from baton.git import refs, snapshot
from baton.git.checkout import Checkout, pointers
from baton.git.command import Git


class Followed(NamedTuple):
    staged: bool
    # The submodules whose files were edited. Those are kept on a ref in the user's copy of each.
    edited: list[str]


def follow(checkout: Checkout, message: str, *, private: str) -> Followed:
    """Stage the pointers that the agent added, moved or removed."""
    if not (checkout.work / ".gitmodules").exists():
        return Followed(False, [])
    ours, index = checkout.submodules(), checkout.agents_index()
    theirs = pointers(index) if index else ours
    wanted = {path: commit for path, commit in theirs.items() if checkout.declares(path)}
    edited = []
    for path, given in checkout.filled.items():
        inner = checkout.submodule(path)
        if path in wanted and inner.work.is_dir():
            edited += [f"{path}/{each}" for each in follow(inner, message, private=private).edited]
            head = snapshot.tips(inner.repo.git, inner.dot_git, "HEAD").get("HEAD", given)
            wanted[path] = head if head != given else wanted[path]
            if edits := _edits(inner, [given, wanted[path]], message):
                refs.update(inner.repo.git, refs.keep(private, edits))
                wanted[path] = given
                edited.append(path)
    changed = {
        path: wanted.get(path) for path in ours | wanted if ours.get(path) != wanted.get(path)
    }
    _point(checkout.git, changed, ours)
    return Followed(bool(changed), edited)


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
