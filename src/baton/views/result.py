"""Where a run's result is now, and whether it is there to be taken.

The store knows how the run went. Only git knows what the user has done with the branch since.
"""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from baton.git.command import GitError
from baton.git.repository import Repository
from baton.model.state import State
from baton.rules import holds

if TYPE_CHECKING:
    from baton.git.uptake import Uptake

ResultState = Literal[
    "empty", "unfinished", "red", "ready", "merged", "partly-merged", "deleted", "archived"
]

_MAINS = ("main", "master", "trunk")


class Result(Struct, rename="camel", frozen=True):
    """Where the result is. "partly-merged" is "ready", but an earlier tip has been merged."""

    state: ResultState
    # The branch that has its commits, or only some of them if there are `commits_left`.
    merged_into: str | None = None
    commits_left: int = 0
    # The command that takes it. Set only if it is finished and checked, and something is left.
    take: str | None = None
    # For an archived run: the refs that hold what was not merged.
    kept: tuple[str, ...] = ()


class StoredResult(Struct, frozen=True, array_like=True):
    """All that `locate` needs from a store. It changes only when the store does."""

    slug: str
    branch: str
    merge_ref: str
    base_ref: str
    base: str
    tip: str
    began_at: float
    # Whether Baton has made the branch yet.
    published: bool
    state: Literal["empty", "unfinished", "red", "ready", "merged"]


def stored(state: State) -> StoredResult:
    run, root = state.run, state.root
    behind = root.published != root.tip and root.tip != root.base
    return StoredResult(
        run.slug,
        root.branch,
        f"refs/baton/{run.slug}/tip" if behind else root.branch,
        run.base_ref,
        root.base,
        root.tip,
        run.created_at,
        root.published is not None,
        _standing(state),
    )


def _standing(state: State) -> Literal["empty", "unfinished", "red", "ready", "merged"]:
    root = state.root
    if root.tip == root.base:
        # After a merge, `baton sync` moves the base up to the result.
        done = (task for task in state.members_of("") if task.phase == "done")
        changed = (t for t in done if not (t.syncs or t.spec.verifies or t.gating.no_change))
        return "merged" if root.synced and any(changed) else "empty"
    if state.run.status == "done":
        return "ready"
    # While work goes on, a tip that has not passed may only be waiting for its check.
    failed = state.run.status != "running" or root.disproved == root.tip or state.check in root.red
    return "red" if failed and holds.why_red(state) else "unfinished"


def assumed(known: StoredResult) -> Result:
    """The result if nobody has touched it since. It runs no git."""
    if known.state == "merged":
        return Result("merged", known.base_ref)
    take = f"git merge {shlex.quote(known.merge_ref)}" if known.state == "ready" else None
    return Result(known.state, take=take)


def locate(repo: Repository, results: Sequence[StoredResult]) -> list[Result]:
    """Each run's result, for one git command in all, or a few more if a branch has moved."""
    asked = [each for each in results if each.state not in ("empty", "merged")]
    found = {}
    # A run can be read even when its commits, or git itself, cannot.
    with suppress(GitError, OSError):
        found = _locate(repo, asked) if asked else {}
    return [found.get(each) or assumed(each) for each in results]


def _locate(repo: Repository, asked: list[StoredResult]) -> dict[StoredResult, Result]:
    from baton.git import refs
    from baton.git.uptake import RunCommits, Uptakes

    bases = {each.base_ref for each in asked}
    names = {*_MAINS, *bases, *(each.partition("/")[2] for each in bases if "/" in each)}
    places = ("refs/heads", "refs/remotes", "refs/remotes/*")
    patterns = (f"{place}/{name}" for place in places for name in names)
    heads = refs.under(repo.user_git, "refs/heads/baton", *patterns)
    targets = {base: _targets(base, heads) for base in bases}

    spans = defaultdict(list)
    for each in asked:
        for ref in targets[each.base_ref]:
            spans[ref].append(RunCommits(each.slug, each.base, each.tip, each.began_at))
    uptakes = Uptakes(repo.user_git, repo.git_dir / "baton" / "merges.json")
    found = {ref: uptakes.by(ref, heads[ref], wanted) for ref, wanted in spans.items()}
    return {
        each: _placed(
            each,
            {ref: found[ref][each.slug] for ref in targets[each.base_ref]},
            exists=f"refs/heads/{each.branch}" in heads,
        )
        for each in asked
    }


def _targets(base_ref: str, heads: dict[str, str]) -> list[str]:
    """Where a result would be merged: its base, here and on each remote, or else the main one."""
    remote = base_ref.partition("/")[2] if f"refs/remotes/{base_ref}" in heads else base_ref
    for name in (base_ref, remote, *_MAINS):
        there = (ref for ref in heads if ref.startswith("refs/remotes/"))
        found = [ref for ref in there if ref.split("/", 3)[3:] == [name]]
        if found := [f"refs/heads/{name}"] * (f"refs/heads/{name}" in heads) + found:
            return found
    return []


def _placed(known: StoredResult, uptakes: dict[str, "Uptake"], *, exists: bool) -> Result:
    taking = [(ref, each) for ref, each in uptakes.items() if each.some]
    ref, best = min(taking, key=lambda pair: len(pair[1].left), default=(None, None))
    into, left = ref and ref.split("/", 2)[2], best.left if best else ()
    if into and not left:
        return Result("merged", into)
    if known.published and not exists:
        return Result("deleted", into, len(left))
    plain = assumed(known)
    if not (best and plain.take):
        return Result(plain.state, into, len(left), plain.take)
    # Git does not know that the base has the copied commits, so a merge would conflict with them.
    picks = f"git cherry-pick {' '.join(commit[:12] for commit in left)}"
    return Result("partly-merged", into, len(left), picks if best.copied else plain.take)
