"""The files that differ between two commits."""

import re
from functools import lru_cache
from typing import NamedTuple

from baton.git.command import Git

ABSENT = "000000"
EXECUTABLE = "100755"


class Version(NamedTuple):
    mode: str
    blob: str


class FileChange(NamedTuple):
    path: str
    old: Version
    new: Version

    @property
    def added(self) -> bool:
        return self.old.mode == ABSENT

    @property
    def deleted(self) -> bool:
        return self.new.mode == ABSENT

    @property
    def disabled(self) -> bool:
        """Whether it lost its exec bit, or a link took the place of a file."""
        modes = (self.old.mode, self.new.mode)
        return ABSENT not in modes and modes[1] not in (modes[0], EXECUTABLE)


def file_changes(git: Git, old: str, new: str) -> list[FileChange]:
    """Several gates ask the same. The answer for ids is remembered, since it cannot change."""
    are_ids = all(re.fullmatch(r"[0-9a-f]{40,}", each) for each in (old, new))
    return (_remembered if are_ids else _ask)(git, old, new)


def _ask(git: Git, old: str, new: str) -> list[FileChange]:
    fields = git.fields("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new)
    rows = (row.lstrip(":").split() for row in fields[::2])
    return [
        FileChange(path, Version(old_mode, old_blob), Version(new_mode, new_blob))
        for path, (old_mode, new_mode, old_blob, new_blob, _) in zip(
            fields[1::2], rows, strict=True
        )
    ]


_remembered = lru_cache(maxsize=4)(_ask)
