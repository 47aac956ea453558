"""The note that makes a run archived, and finding such runs again.

An archived run keeps its store, so it can still be read. Its folder moves out of the way of a new
run with the same name.
"""

from pathlib import Path

import msgspec

from baton.store.home import Home


class ArchiveNote(msgspec.Struct, kw_only=True):
    """All that archiving is to do. It is written first, so that a rerun can do the rest."""

    # The run's folder in the archive, and that of its refs.
    name: str
    # The refs that it makes, and the branches and private refs that it removes, with their commits.
    keep: dict[str, str] = {}
    remove: dict[str, str] = {}
    # Those of `keep` that hold work which is not merged.
    unmerged: list[str] = []
    # The branches that are the user's now, each with why.
    left: dict[str, str] = {}
    merged_into: str | None = None
    # The plan or board stays in the workspace, where it would otherwise look like a new run.
    source_stays: bool = False

    @property
    def refs(self) -> str:
        return f"refs/baton-archive/{self.name}"


def folder(git_dir: Path) -> Path:
    # No slug has a dot.
    return git_dir / "baton" / ".archive"


def note_of(home: Home) -> ArchiveNote:
    return msgspec.json.decode(home.archive_note.read_bytes(), type=ArchiveNote)


def homes(git_dir: Path) -> list[Home]:
    """The archived runs, the latest first."""
    found = (
        Home(git_dir, each.name.rpartition(".")[0], each) for each in folder(git_dir).glob("*.*")
    )
    return sorted(found, key=lambda home: -home.archive_note.stat().st_mtime_ns)
