"""Staging whatever files an agent left in its checkout."""

import os
from collections.abc import Iterable
from pathlib import Path

from baton.git.checkout import Checkout
from baton.git.clone import remove
from baton.git.command import Git

_EXECUTABLE = "100755"
_FILE_MODES = {"100644": 0o644, _EXECUTABLE: 0o755}


def commit_edits(checkout: Checkout, base: str, message: str) -> str | None:
    """A commit of how the files differ from `base`, for work that is kept but cannot land."""
    checkout.unstage(base)
    tree = stage(checkout)
    return tree and checkout.repo.commit(tree, [base], message, sign=False)


def update_index(checkout: Checkout, paths: Iterable[str], *options: str) -> bool:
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
    if (checkout.dot_git / "info/sparse-checkout").exists():
        # What a sparse checkout hides has not been deleted.
        hidden = [row[2:] for row in index.fields("ls-files", "-z", "-t") if row[0] == "S"]
        listing = "".join(f"{path}\0" for path in hidden)
        checkout.git.call("checkout-index", "-q", "-z", "--stdin", stdin=listing, ok=(0, 1))
    ours = set(checkout.git.fields("ls-files", "-z"))
    added = [
        p for p in theirs - ours if (checkout.work / p).is_file() and not checkout.is_private(p)
    ]
    ignored = checkout.git.fields("ls-files", "-z", "-c", "-i", "--exclude-standard")
    removed = [path for path in ignored if path not in theirs and not checkout.is_private(path)]
    untracked = update_index(checkout, removed, "--force-remove")
    tracked = update_index(checkout, added, "--add", "--replace")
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
                staged = update_index(checkout, [path], "--add", f"--chmod={sign}x")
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
        changed |= update_index(checkout, replaced, "--force-remove")
        for dot_git in nested:
            remove(dot_git)
    # The folders that are left are submodules.
    files = [path for path in paths if not path.endswith("/") and path not in folders]
    files = [path for path in files if not checkout.is_disturbed(path)]
    changed |= update_index(checkout, files, "--add", "--remove", "--replace")
    return git("write-tree") if changed else None


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_worktree(dot_git: Path) -> bool:
    """A linked worktree is a second copy of the project, and no part of the work."""
    return dot_git.is_file() and b"/worktrees/" in dot_git.read_bytes()
