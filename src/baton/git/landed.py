"""Finding a task's commits on a result branch, by the trailers that Baton gave them."""

import re
from typing import NamedTuple

from baton.git import commits
from baton.git.command import Git


class LandedCommit(NamedTuple):
    id: str
    subject: str
    # A task's key, or "line/node" for a round. None for a commit that this run did not make.
    task: str | None
    is_merge: bool


def landed_commits(git: Git, run: str, since: str, until: str) -> list[LandedCommit]:
    """The commits that `until` has and `since` lacks, oldest first."""
    listed = commits.read(git, "--reverse", "--topo-order", until, f"^{since}")
    return [
        LandedCommit(
            each.id,
            each.message.partition("\n")[0],
            task_of(each.message, run),
            len(each.parents) > 1,
        )
        for each in listed
    ]


def task_of(message: str, run: str) -> str | None:
    found = re.search(rf"^Baton-Run: {re.escape(run)}\nBaton-Task: (.+)$", message, re.MULTILINE)
    return found[1] if found else None


def last_to_change(git: Git, since: str, until: str, path: str, line: int | None) -> str | None:
    """The message of the last commit after `since` to change the line, or else the file."""
    if line:
        query = ("blame", "--porcelain", f"-L{line},{line}", f"{since}..{until}", "--", path)
        code, blamed = git.call(*query, ok=(0, 128))
        if not code and "\nboundary\n" not in blamed:
            return commits.read(git, "-1", blamed.split()[0])[0].message
    found = git("rev-list", "-1", "--no-merges", until, f"^{since}", "--", f":(literal){path}")
    return commits.read(git, "-1", found)[0].message if found else None
