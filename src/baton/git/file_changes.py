"""The files that differ between two commits."""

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


@lru_cache(maxsize=4)
def file_changes(git: Git, old: str, new: str) -> list[FileChange]:
    """Give ids, not names: the answer is remembered, since several gates ask the same."""
    fields = git.fields("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new)
    rows = (row.lstrip(":").split() for row in fields[::2])
    return [
        FileChange(path, Version(old_mode, old_blob), Version(new_mode, new_blob))
        for path, (old_mode, new_mode, old_blob, new_blob, _) in zip(
            fields[1::2], rows, strict=True
        )
    ]
