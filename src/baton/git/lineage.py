"""What an agent did with git: its commits, and the work that it left off its branch."""

import shutil
from collections.abc import Iterable, Sequence
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from baton.files import replacing
from baton.git import refs, remotes
from baton.git.checkout import Checkout
from baton.git.command import Git, GitError, GitKilledError, printable
from baton.git.merge import changed_files
from baton.git.snapshot import commit_edits, update_index


class Lineage(NamedTuple):
    """Where the agent's work sits in history."""

    # The commit whose tree the leftovers are compared with, and the parents of their commit.
    head: str
    parents: list[str]
    rewound: bool = False
    # Whether a commit is due even with no leftovers, and the messages that it replaces.
    squashed: bool = False
    messages: str = ""
    # Stashes, side branches and other worktrees' edits, which are kept but will not land.
    strays: tuple[str, ...] = ()


def trace(
    checkout: Checkout, start: str, parents: list[str], given: Iterable[str], *, private: str
) -> Lineage:
    """Bring the agent's own commits into the repository, and decide whether they can stay.

    They are squashed if the repository signs its commits, if they sit on a merge with conflict
    markers (`parents` are then that merge's), or if one of them holds a private file or a
    bare pointer to a nested repository.
    """
    head, strays = _fetch(checkout, [start, *given], private)
    return _place(checkout, start, parents, head or start)._replace(strays=strays)


def _place(checkout: Checkout, start: str, parents: list[str], head: str) -> Lineage:
    if head == start:
        # A merge with conflicts is unsigned, so one that is kept as it stands is made again.
        return Lineage(start, parents or [start], squashed=bool(parents) and checkout.repo.signs)
    git = checkout.repo.git
    # An amended start is a change to it. Merged as a sibling, it could delete nothing.
    amended = _amended(checkout)
    base = start if amended else git.merge_base(start, head)
    checkout.git("read-tree", "--reset", head)
    touched = git.fields("log", "-z", "-m", "--format=", "--name-only", head, f"^{start}")
    leaks = any(checkout.is_private(path.lstrip("\n")) for path in touched)
    flawed = _unstage_nested(checkout, start, head) or leaks or amended
    if base and not (checkout.repo.signs or flawed or (parents and base == start)):
        return Lineage(head, [head], rewound=base != start)
    if leaks:
        _unstage_private(checkout, start, head)
    messages = git("log", "--no-show-signature", "--reverse", "--format=%B", head, f"^{start}")
    lineage = [base] if base and base != start else parents or [start]
    return Lineage(head, lineage, base not in (None, start), squashed=True, messages=messages)


def _amended(checkout: Checkout) -> bool:
    """Whether the agent only ever committed, and first of all by amending its start."""
    moves = [line.partition("\t") for line in reflog(checkout.dot_git, "HEAD")]
    only_commits = all(why.startswith("commit") for _, _, why in moves)
    return bool(moves) and only_commits and moves[0][2].startswith("commit (amend)")


def reflog(git_dir: Path, ref: str) -> list[str]:
    log = git_dir / "logs" / ref
    return log.read_text(errors="replace").splitlines() if log.is_file() else []


def has_forgotten(checkout: Checkout, start: str, commit: str, strays: Sequence[str]) -> bool:
    """Whether a stray has work on a file that the task's commit leaves alone."""
    git, touched = checkout.repo.git, set()
    for stray in strays:
        touched |= set(changed_files(git, git.merge_base(commit, stray) or start, stray))
        # A stash keeps untracked files in a third parent.
        untracked = git.call("ls-tree", "-r", "-z", "--name-only", f"{stray}^3", ok=(0, 128))[1]
        touched |= set(untracked.split("\0")[:-1])
    left = touched - set(changed_files(git, start, commit)) if touched else set()
    return any(not (checkout.is_private(path) or checkout.was_disturbed(path)) for path in left)


def is_mid_rebase(checkout: Checkout) -> bool:
    return any((checkout.dot_git / name).exists() for name in ("rebase-merge", "rebase-apply"))


def _fetch(
    checkout: Checkout, given: list[str], private: str
) -> tuple[str | None, tuple[str, ...]]:
    """The agent's HEAD if it has moved any ref, and the work that it left anywhere else."""
    dot_git, git = checkout.dot_git, checkout.repo.git
    linked = checkout.linked_worktrees()
    if not (linked or (dot_git / "logs").exists() or any(dot_git.glob("refs/*"))):
        return None, ()
    named = tips(git, dot_git, "HEAD", "refs/heads/*", "refs/stash")
    stashes = [line.split()[1] for line in reflog(dot_git, "refs/stash") if " " in line]
    bases = {
        work: base for work, own in linked.items() if (base := tips(git, own, "HEAD").get("HEAD"))
    }
    wanted = list(dict.fromkeys([*named.values(), *stashes, *bases.values()]))
    if not named:
        return None, ()
    fetch_from(git, dot_git, *wanted)
    _fetch_large_files(checkout)
    for work, base in bases.items():
        message = f"Edits left in the worktree {printable(work.name)}"
        if edits := commit_edits(checkout.beside(work), base, message):
            wanted.append(edits)
    head = named.get("HEAD")
    # What the checkout was given, such as a dependency's branch, is no stray.
    given = [*given, *filter(None, [head])]
    left = set(git("rev-list", *wanted, "--not", *given).split()) if {*wanted} - {*given} else set()
    strays = tuple(commit for commit in wanted if commit in left)
    if strays:
        refs.update(git, *(refs.keep(private, commit) for commit in strays))
    return head, strays


def _fetch_large_files(checkout: Checkout) -> None:
    """Git LFS keeps what a commit points at in the clone that made it, named by its hash."""
    for file in filter(Path.is_file, checkout.dot_git.glob("lfs/objects/*/*/*")):
        target = checkout.repo.git_dir / "lfs/objects" / file.name[:2] / file.name[2:4] / file.name
        if not target.exists():
            with file.open("rb") as content:
                if file_digest(content, "sha256").hexdigest() == file.name:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    content.seek(0)
                    with replacing(target) as copy:
                        shutil.copyfileobj(content, copy)


def fetch_from(git: Git, git_dir: Path, *commits: str) -> None:
    git("-c", "protocol.version=2", *remotes.FETCH, str(git_dir), *commits)


def tips(git: Git, git_dir: Path, *patterns: str) -> dict[str, str]:
    """upload-pack is the one part of git that is made to be safe in someone else's repository."""
    try:
        listing = git("ls-remote", str(git_dir), *patterns)
    except GitKilledError:
        raise
    except GitError:
        return {}
    return {name: commit for commit, name in (line.split("\t") for line in listing.splitlines())}


def _unstage_private(checkout: Checkout, start: str, head: str) -> None:
    paths = filter(checkout.is_private, changed_files(checkout.git, start, head))
    if listing := "".join(f":(literal){path}\0" for path in paths):
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        checkout.git("restore", "--staged", f"--source={start}", *from_stdin, stdin=listing)


def _unstage_nested(checkout: Checkout, start: str, head: str) -> bool:
    """Drop pointers that no .gitmodules explains, so that `stage` finds the files behind them."""
    added = checkout.git.fields("diff-tree", "-r", "-z", "--diff-filter=AT", start, head)
    declared = checkout.declared()
    nested = [
        path
        for change, path in zip(added[::2], added[1::2], strict=True)
        if change.split()[1] == "160000" and path not in declared
    ]
    update_index(checkout, nested, "--force-remove")
    return bool(nested)
