"""Merging and comparing commits, with no checkout."""

import re
from typing import NamedTuple

from baton.git import refs
from baton.git.command import Git, printable
from baton.git.repository import Repository

_MARKER = r"^(<{7}|>{7}) "


class MergeResult(NamedTuple):
    # With conflicts, this commit has the markers in it.
    commit: str
    conflicts: list[str]


def merge(repo: Repository, onto: str, commit: str, message: str) -> MergeResult:
    """Merge `commit` into `onto`, making a new commit only where one is needed."""
    base = repo.git.merge_base(onto, commit)
    if base in (onto, commit):
        return MergeResult(commit if base == onto else onto, [])
    return merge_commit(repo, onto, commit, message)


def merge_commit(repo: Repository, onto: str, commit: str, message: str) -> MergeResult:
    # Attributes, such as merge drivers, are read from a working tree.
    git = repo.git_in(repo.worktree, GIT_WORK_TREE=str(repo.worktree))
    query = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", onto, commit)
    code, output = git.call(*query, ok=(0, 1))
    tree, *files = output.split("\0")[:-1]
    conflicts = [printable(name) for name in dict.fromkeys(files)] or ["(a folder)"] * code
    return MergeResult(repo.commit(tree, [onto, commit], message, sign=not conflicts), conflicts)


def as_amended(repo: Repository, branch: str, commit: str, *, private: str, behind: bool) -> str:
    """A task's commit, with whatever the user has since done to the work on its branch.

    `behind` says that the branch was never moved to the commit, because the user was on it.
    """
    tip = refs.look(repo.git, branch).commit
    if tip is None or tip == commit or repo.git.merge_base(tip, commit) == tip:
        return commit
    if behind or refs.under(repo.git, f"{private}/kept/{commit}"):
        return merge(repo, commit, tip, f"Merge the commits on {branch}").commit
    return tip


def changed_files(git: Git, old: str, new: str) -> list[str]:
    """Every path that differs. A rename counts as both of its ends."""
    names = git.fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
    return [printable(name) for name in names]


def files_with_new_markers(git: Git, old: str, new: str) -> list[str]:
    options = ("-r", "-p", "-U0", "--text", "-M", "--no-prefix", "--no-ext-diff", "--no-textconv")
    patch = git("diff-tree", *options, f"-G{_MARKER}", old, new)
    return [
        printable(match[1].rstrip("\t"))
        for section in re.split(r"^diff --git ", patch, flags=re.MULTILINE)
        if re.search(r"^\+(<{7}|>{7}) ", section, re.MULTILINE)
        and (match := re.search(r"^\+\+\+ (.*)", section, re.MULTILINE))
    ]
