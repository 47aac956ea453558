"""Committing whatever an agent left in its checkout."""

import os
from contextlib import suppress
from typing import NamedTuple

from baton.git import refs
from baton.git.checkout import Checkout
from baton.git.clone import remove
from baton.git.command import GitError
from baton.git.merge import changed_files


class Lineage(NamedTuple):
    """Where the agent's work sits in history."""

    # The commit whose tree the leftovers are compared with, and the parents of their commit.
    head: str
    parents: list[str]
    rewound: bool = False
    # Whether a commit is due even with no leftovers, and the messages that it replaces.
    squashed: bool = False
    messages: str = ""


def trace(checkout: Checkout, start: str, parents: list[str], *, private: str) -> Lineage:
    """Bring the agent's own commits into the repository, and decide whether they can stay.

    They are squashed if the repository signs its commits, if they sit on a merge with conflict
    markers (`parents` are then that merge's), or if one of them holds a private file.
    """
    head = _fetch(checkout, private) or start
    if head == start:
        return Lineage(start, parents or [start])
    git = checkout.repo.git
    base = git.merge_base(start, head)
    checkout.git("read-tree", "--reset", head)
    touched = git.fields("log", "-z", "-m", "--format=", "--name-only", head, f"^{start}")
    leaks = any(checkout.is_private(path.lstrip("\n")) for path in touched)
    if base and not (checkout.repo.signs or leaks or (parents and base == start)):
        return Lineage(head, [head], rewound=base != start)
    if leaks:
        _unstage_private(checkout, start, head)
    messages = git("log", "--no-show-signature", "--reverse", "--format=%B", head, f"^{start}")
    lineage = [base] if base and base != start else parents or [start]
    return Lineage(head, lineage, base not in (None, start), squashed=True, messages=messages)


def _fetch(checkout: Checkout, private: str) -> str | None:
    """Keep the agent's HEAD, and any branch or stash that it left behind. None if it made none."""
    dot_git, git = checkout.dot_git, checkout.repo.git
    if not (dot_git / "objects").is_dir() or os.listdir(dot_git / "objects") == ["info"]:  # noqa: PTH208
        return None
    # upload-pack is the one part of git that is made to be safe in someone else's repository.
    try:
        listing = git("ls-remote", str(dot_git), "HEAD", "refs/heads/*", "refs/stash")
    except GitError:
        return None
    tips = {name: commit for commit, name in (line.split("\t") for line in listing.splitlines())}
    stashes = []
    with suppress(OSError, IndexError):
        stashes = [
            line.split()[1] for line in (dot_git / "logs/refs/stash").read_text().splitlines()
        ]
    wanted = list(dict.fromkeys([*tips.values(), *stashes]))
    if not wanted:
        return None
    quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    git("-c", "protocol.version=2", "fetch", *quietly, str(dot_git), *wanted)
    head = tips.get("HEAD")
    others = set(git("merge-base", "--independent", *wanted).split()) if len(wanted) > 1 else set()
    if strays := others - {head}:
        refs.update(git, *(refs.keep(private, commit) for commit in strays))
    return head


def _unstage_private(checkout: Checkout, start: str, head: str) -> None:
    paths = filter(checkout.is_private, changed_files(checkout.git, start, head))
    listing = "".join(f":(literal){path}\0" for path in paths)
    if listing:
        checkout.git(
            "restore",
            "--staged",
            f"--source={start}",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            stdin=listing,
        )


def stage(checkout: Checkout) -> str | None:
    """Stage every change that is neither ignored nor private. The new tree, if there was one."""
    git = checkout.git
    while True:
        listed = git.fields("ls-files", "-z", "-o", "-m", "-d", "--exclude-standard")
        paths = [
            path for path in dict.fromkeys(listed) if not checkout.is_private(path.rstrip("/"))
        ]
        # Git would record a nested repository as a bare pointer, and lose its files.
        nested = [checkout.work / path / ".git" for path in paths if path.endswith("/")]
        if not any(map(os.path.lexists, nested)):
            break
        for dot_git in nested:
            remove(dot_git)
    if not paths:
        return None
    listing = "".join(f"{path}\0" for path in paths)
    git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listing)
    return git("write-tree")


def keep_submodule_edits(checkout: Checkout, message: str, *, private: str) -> list[str]:
    """Edits inside a submodule cannot land. Keep them in its own repository, and name it."""
    edited = []
    for path, pinned in checkout.submodules().items():
        if not (checkout.folder / "modules" / path).exists():
            continue
        inner = checkout.submodule(path)
        inner.unstage(pinned)
        edited += [
            f"{path}/{each}" for each in keep_submodule_edits(inner, message, private=private)
        ]
        if tree := stage(inner):
            commit = inner.repo.commit(tree, [pinned], message, sign=False)
            refs.update(inner.repo.git, refs.keep(private, commit))
            edited.append(path)
    return edited
