"""Merging commits with no checkout, as if the work that has landed had been merged.

A task lands as a new commit, so git does not know that the result contains the task's own commits.
A later merge with them, or with work that began from them, would apply their changes twice. Each
landing is therefore recorded as a replace ref (see git-replace) that adds the task's commit as a
parent. The refs are in a folder of the run's, which only the git commands made here are told of.
"""

from collections.abc import Callable
from typing import NamedTuple

from baton.git import changelogs, refs
from baton.git.command import Git, printable
from baton.git.repository import Repository


class MergeResult(NamedTuple):
    # With conflicts, this commit has the markers in it.
    commit: str
    conflicts: list[str]


class MergedTree(NamedTuple):
    tree: str
    conflicts: list[str]


def merge_tree(git: Git, one: str, other: str, *, landed: str | None = None) -> MergedTree:
    """In a changelog, the entries of the side that has `landed` come first. By default, `one`."""
    query = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", one, other)
    code, output = git.call(*query, ok=(0, 1))
    tree, *files = output.split("\0")[:-1]
    conflicts = list(dict.fromkeys(files)) or ["(a folder)"] * code
    if any(map(changelogs.is_changelog, conflicts)):
        sides = (other, one) if landed == other else (one, other)
        tree, settled = changelogs.settle(git, tree, *sides)
        conflicts = [path for path in conflicts if path not in settled]
    return MergedTree(tree, conflicts)


class Ancestry:
    """What contains what in one run, whose private refs are under `private`."""

    def __init__(self, repo: Repository, private: str) -> None:
        self.repo, self.private = repo, private
        # Attributes, such as merge drivers, are read from a working tree.
        self.git = repo.git_in(
            repo.worktree,
            GIT_WORK_TREE=str(repo.worktree),
            GIT_REPLACE_REF_BASE=f"{private}/landed/",
        )

    def merge(self, onto: str, commit: str, message: str) -> MergeResult:
        """A commit for an agent to work on. It is a new one only where one is needed."""
        base = self.git.merge_base(onto, commit)
        if base in (onto, commit):
            return MergeResult(commit if base == onto else onto, [])
        tree, conflicts = merge_tree(self.git, onto, commit, landed=commit)
        merged = self.repo.commit(tree, [onto, commit], message, sign=False)
        return MergeResult(merged, list(map(printable, conflicts)))

    def record(self, commit: str, tree: str, parents: list[str]) -> None:
        """Have later merges believe that `commit` has these parents."""
        stand_in = self.repo.commit(tree, parents, f"What {commit} contains", sign=False)
        refs.update(self.repo.git, f"update {self.private}/landed/{commit} {stand_in}")

    def as_amended(
        self, branch: str, commit: str, is_ours: Callable[[str, str], bool], *, behind: bool = False
    ) -> MergeResult:
        """A task's commit, with whatever the user has since done to the work on its branch.

        `is_ours` says whether Baton itself left a branch at a commit, as for an earlier round.
        `behind` says that the branch was never moved to the commit, because the user was on it.
        """
        tip = refs.look(self.git, branch).commit
        if tip is None or self.git.contains(commit, tip) or is_ours(branch, tip):
            return MergeResult(commit, [])
        if behind or refs.is_kept(self.git, self.private, commit):
            return self.merge(commit, tip, f"Merge the commits on {branch}")
        return MergeResult(tip, [])


def changed_files(git: Git, old: str, new: str) -> list[str]:
    """Every path that differs. A rename counts as both of its ends."""
    names = git.fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
    return [printable(name) for name in names]
