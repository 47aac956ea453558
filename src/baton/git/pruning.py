"""Deleting a run's refs once their work is on its result."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from baton.git import refs
from baton.git.merge import Ancestry


def delete_landed_branches(ancestry: Ancestry, tip: str, branches: Collection[str]) -> list[str]:
    """Delete those that `tip` contains and that are not checked out. Returns their names."""
    columns = "--format=%(refname:lstrip=2) %(objectname) %(worktreepath)"
    landed = ancestry.git("for-each-ref", columns, f"--merged={tip}", "refs/heads/orch")
    rows = (row.split(" ", 2) for row in landed.splitlines())
    idle = {name: commit for name, commit, worktree in rows if name in branches and not worktree}
    if idle:
        refs.update(ancestry.git, *(f"delete refs/heads/{b} {at}" for b, at in idle.items()))
    return list(idle)


def forget_landings(ancestry: Ancestry, tip: str, before: float) -> None:
    """Let go of the turns of what landed before this time. Work that never landed stays kept."""
    landed = _older(ancestry, "landed", before)
    needed = set(_built_on(ancestry, tip, landed)) if landed else set()
    going = {ref: commit for ref, commit in landed.items() if commit not in needed}
    going |= _older(ancestry, "kept", before, f"--merged={tip}")
    if going:
        refs.update(ancestry.repo.git, *(f"delete {ref} {at}" for ref, at in going.items()))


def _older(ancestry: Ancestry, kind: str, before: float, *options: str) -> dict[str, str]:
    columns = "--format=%(refname) %(objectname) %(committerdate:unix)"
    listing = ancestry.git("for-each-ref", columns, *options, f"{ancestry.private}/{kind}")
    rows = (row.split() for row in listing.splitlines())
    return {ref: commit for ref, commit, made in rows if int(made) < before}


def _built_on(ancestry: Ancestry, tip: str, landed: dict[str, str]) -> Iterator[str]:
    """The commits that share turns with a branch, whose merge must know that those have landed."""
    git, above = ancestry.repo.git, defaultdict(list)
    revisions = "".join(f"{each}\n" for each in [*landed.values(), f"^{tip}"])
    for row in git("rev-list", "--parents", "--stdin", stdin=revisions).splitlines():
        commit, *parents = row.split()
        # What landed on a subplanner's branch is itself work that has landed.
        parents += filter(None, [landed.get(f"{ancestry.private}/landed/{commit}")])
        for parent in parents:
            above[parent].append(commit)
    live = ("--branches", "--remotes", f"--glob={ancestry.private}/pins")
    todo = git("rev-list", *live, f"^{tip}").split()
    while todo:
        yield (commit := todo.pop())
        todo += above.pop(commit, ())
