"""Staging whatever files an agent left in its checkout."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from baton.git.checkout import WORKSPACES, Checkout, entries
from baton.git.clone import remove

_EXECUTABLE = "100755"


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


def follow_index(checkout: Checkout) -> bool:
    """Stage what the agent asked for by staging it, which its files alone would not show.

    That is `add --force`, `rm --cached`, `--chmod`, and a change that set-up made.
    """
    index = checkout.agents_index()
    if index is None:
        return False
    if (checkout.dot_git / "info/sparse-checkout").exists():
        # What a sparse checkout hides has not been deleted.
        hidden = [row[2:] for row in index.fields("ls-files", "-z", "-t") if row[0] == "S"]
        restore = ("checkout-index", "-q", "--ignore-skip-worktree-bits", "-z", "--stdin")
        index.call(*restore, stdin="".join(f"{path}\0" for path in hidden), ok=(0, 1))
    ours, theirs, work = entries(checkout.git), entries(index), checkout.work.resolve()
    if checkout.layer.exists():
        _raise_from_layer(checkout.layer.resolve(), work, theirs.keys() - ours.keys())
    staged = [
        path
        for path, entry in theirs.items()
        if entry != ours.get(path) and _is_file(work / path) and not path.startswith(WORKSPACES)
    ]
    # `git add -A` takes set-up's files from a renamed folder unasked, as nothing ignores them.
    staged = [path for path in staged if not checkout.setup_output.was_carried_to(path)]
    removed = ours.keys() - theirs.keys()
    # A file that is still there and not ignored would only be added again.
    ignored = ("ls-files", "-z", "-c", "-i", "--exclude-standard")
    removed &= set(checkout.git.fields(*ignored) if removed else ())
    update_index(checkout, removed, "--force-remove")
    update_index(checkout, staged, "--add", "--replace")
    for path in staged:
        executable = theirs[path].mode == _EXECUTABLE
        flipped = executable != (path in ours and ours[path].mode == _EXECUTABLE)
        if flipped and not (work / path).is_symlink():
            # With core.filemode on git goes by the file, and with it off by the index.
            (work / path).chmod(0o755 if executable else 0o644)
            update_index(checkout, [path], "--chmod=+x" if executable else "--chmod=-x")
    return bool(staged or removed)


def _raise_from_layer(layer: Path, work: Path, paths: Iterable[str]) -> None:
    """A package's file that the agent staged without changing it is not in the checkout itself."""
    for path in paths:
        target = work / path
        is_direct = os.path.realpath(target.parent) == str(target.parent)
        if is_direct and ".." not in target.parts and not os.path.lexists(target):
            with suppress(OSError):  # it is no package's, or the agent has deleted its folder
                if _is_file(layer / path):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(layer / path, target, follow_symlinks=False)


def _is_file(path: Path) -> bool:
    """Whether this is a file or a link. Git cannot stage one that is behind a linked folder."""
    is_direct = os.path.realpath(path.parent) == str(path.parent)
    return is_direct and (path.is_symlink() or path.is_file())


def stage(checkout: Checkout, *, new_files: bool = True) -> str | None:
    """Stage every change that is neither ignored nor private. Returns the tree, if it is new."""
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
    work = checkout.work.resolve()
    gone = {path for path in files if not _is_file(work / path)}
    changed |= update_index(checkout, gone, "--force-remove")
    present = (path for path in files if path not in gone)
    changed |= update_index(checkout, present, "--add", "--remove", "--replace")
    return git("write-tree") if changed else None


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_worktree(dot_git: Path) -> bool:
    """A linked worktree is a second copy of the project, and no part of the work."""
    return dot_git.is_file() and b"/worktrees/" in dot_git.read_bytes()
