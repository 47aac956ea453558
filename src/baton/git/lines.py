"""Following a line of a file from one commit to a later one."""

import re
from typing import NamedTuple

from baton.git.command import Git


class LinePlace(NamedTuple):
    path: str
    line: int


def has_file(git: Git, commit: str, path: str) -> bool:
    return not git.call("cat-file", "-e", f"{commit}:{path}", ok=(0, 128))[0]


def line_at(git: Git, later: str, commit: str, path: str, line: int) -> LinePlace | None:
    """Where a line of `commit` is in `later`. None if it has been changed or removed."""
    if later.startswith(commit):
        return LinePlace(path, line)
    # In reverse, blame names the last commit that has the line, and its place there.
    blame = ("-c", "core.quotePath=false", "blame", "--reverse", "--porcelain", f"-L{line},{line}")
    said = git.call(*blame, f"{commit}..{later}", "--", path, ok=(0, 128))[1]
    found = re.match(rf'{later} (\d+) (?:.*\n)+?filename ([^"].*)', said)
    return LinePlace(found[2], int(found[1])) if found else None
