"""Committing whatever an agent left in its checkout."""

import os
import shutil
from collections.abc import Iterable, Sequence
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from baton.git import refs, remotes
from baton.git.checkout import Checkout
from baton.git.clone import remove
from baton.git.command import Git, GitError, GitKilledError, printable
from baton.git.merge import changed_files

_EXECUTABLE = "100755"
_FILE_MODES = {"100644": 0o644, _EXECUTABLE: 0o755}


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
    head, strays = _fetch(checkout, [start, *given, *checkout.repo.landmarks.values()], private)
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
    moves = [line.partition("\t") for line in _reflog(checkout, "HEAD")]
    only_commits = all(why.startswith("commit") for _, _, why in moves)
    return bool(moves) and only_commits and moves[0][2].startswith("commit (amend)")


def _reflog(checkout: Checkout, ref: str) -> list[str]:
    log = checkout.dot_git / "logs" / ref
    return log.read_text(errors="replace").splitlines() if log.is_file() else []


def has_forgotten(checkout: Checkout, start: str, commit: str, strays: Sequence[str]) -> bool:
    """Whether a stray changes a file that the work itself leaves alone."""
    git = checkout.repo.git
    done = set(changed_files(git, start, commit)) if strays else set()
    forks = ((git.merge_base(commit, stray) or start, stray) for stray in strays)
    return any(not done or set(changed_files(git, *fork)) - done for fork in forks)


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
    stashes = [line.split()[1] for line in _reflog(checkout, "refs/stash") if " " in line]
    bases = {
        work: base for work, own in linked.items() if (base := tips(git, own, "HEAD").get("HEAD"))
    }
    wanted = list(dict.fromkeys([*named.values(), *stashes, *bases.values()]))
    if not named:
        return None, ()
    git("-c", "protocol.version=2", *remotes.FETCH, str(dot_git), *wanted)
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
                    shutil.copyfile(file, target.with_suffix(f".{os.getpid()}")).replace(target)


def tips(git: Git, git_dir: Path, *patterns: str) -> dict[str, str]:
    """upload-pack is the one part of git that is made to be safe in someone else's repository."""
    try:
        listing = git("ls-remote", str(git_dir), *patterns)
    except GitKilledError:
        raise
    except GitError:
        return {}
    return {name: commit for commit, name in (line.split("\t") for line in listing.splitlines())}


def commit_edits(checkout: Checkout, base: str, message: str) -> str | None:
    """A commit of how the files differ from `base`, for work that is kept but cannot land."""
    checkout.unstage(base)
    tree = stage(checkout)
    return tree and checkout.repo.commit(tree, [base], message, sign=False)


def _unstage_private(checkout: Checkout, start: str, head: str) -> None:
    paths = filter(checkout.is_private, changed_files(checkout.git, start, head))
    if listing := "".join(f":(literal){path}\0" for path in paths):
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        checkout.git("restore", "--staged", f"--source={start}", *from_stdin, stdin=listing)


def _unstage_nested(checkout: Checkout, start: str, head: str) -> bool:
    """Drop pointers that no .gitmodules explains, so that `stage` finds the files behind them."""
    added = checkout.git.fields("diff-tree", "-r", "-z", "--diff-filter=AT", start, head)
    nested = [
        path
        for change, path in zip(added[::2], added[1::2], strict=True)
        if change.split()[1] == "160000" and not checkout.declares(path)
    ]
    _update_index(checkout, nested, "--force-remove")
    return bool(nested)


def _update_index(checkout: Checkout, paths: Iterable[str], *options: str) -> bool:
    listing = "".join(f"{path}\0" for path in paths)
    if listing:
        checkout.git("update-index", *options, "-z", "--stdin", stdin=listing)
    return bool(listing)


def follow_index(checkout: Checkout, start: str) -> bool:
    """Honour what only the agent's index shows: `add --force`, `rm --cached` and `--chmod`."""
    index = checkout.agents_index()
    if index is None:
        return False
    theirs = set(index.fields("ls-files", "-z"))
    ours = set(checkout.git.fields("ls-files", "-z"))
    added = [
        p for p in theirs - ours if (checkout.work / p).is_file() and not checkout.is_private(p)
    ]
    ignored = checkout.git.fields("ls-files", "-z", "-c", "-i", "--exclude-standard")
    removed = [path for path in ignored if path not in theirs and not checkout.is_private(path)]
    untracked = _update_index(checkout, removed, "--force-remove")
    tracked = _update_index(checkout, added, "--add", "--replace")
    return _follow_modes(checkout, index, start) or tracked or untracked


def _follow_modes(checkout: Checkout, index: Git, start: str) -> bool:
    """`--chmod` leaves the file as it was, so staging that file would undo it."""
    changes = index.call("diff-index", "--cached", "-z", start, ok=(0, 128))[1].split("\0")
    staged = False
    for change, path in zip(changes[:-1:2], changes[1::2], strict=True):
        old, new = change.lstrip(":").split()[:2]
        file = checkout.work.resolve() / path
        flipped = new in _FILE_MODES and (old == _EXECUTABLE) != (new == _EXECUTABLE)
        if flipped and file.resolve() == file and file.is_file() and not checkout.is_private(path):
            file.chmod(_FILE_MODES[new])
            # With core.filemode off, git does not look at the file.
            if not checkout.git("ls-files", "-s", "--", f":(literal){path}").startswith(new):
                sign = "+" if new == _EXECUTABLE else "-"
                staged = _update_index(checkout, [path], "--add", f"--chmod={sign}x")
    return staged


def stage(checkout: Checkout, *, new_files: bool = True) -> str | None:
    """Stage every change that is neither ignored nor private. The new tree, if there was one."""
    git, changed = checkout.git, False
    while True:
        listed = git.fields("ls-files", "-z", *["-o"] * new_files, "-m", "-d", "--exclude-standard")
        paths = [
            path for path in dict.fromkeys(listed) if not checkout.is_private(path.rstrip("/"))
        ]
        # Git would record a nested repository as a bare pointer, and lose its files.
        nested = [checkout.work / path / ".git" for path in paths if path.endswith("/")]
        nested = [each for each in nested if os.path.lexists(each) and not _is_worktree(each)]
        folders = [p for p in paths if not p.endswith("/") and _is_folder(checkout.work / p)]
        replaced = set(folders) - checkout.submodules().keys() if folders else set()
        if not nested and not replaced:
            break
        changed |= _update_index(checkout, replaced, "--force-remove")
        for dot_git in nested:
            remove(dot_git)
    # The folders that are left are submodules.
    files = [path for path in paths if not path.endswith("/") and path not in folders]
    files = [path for path in files if not checkout.is_disturbed(path)]
    changed |= _update_index(checkout, files, "--add", "--remove", "--replace")
    return git("write-tree") if changed else None


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_worktree(dot_git: Path) -> bool:
    """A linked worktree is a second copy of the project, and no part of the work."""
    return dot_git.is_file() and b"/worktrees/" in dot_git.read_bytes()
