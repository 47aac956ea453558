"""A run's folder under the repository's git directory, where `git clean` cannot reach it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from baton.errors import BatonError
from baton.model.run import RunInfo
from baton.signals import is_locked, try_lock


def worktree_at(git_dir: Path, relative: str) -> Path:
    """The worktree at this path from the git directory. If it is gone, the main one."""
    path = Path(os.path.normpath(git_dir / relative))
    return path if (path / ".git").exists() else git_dir.parent


class Home:
    def __init__(self, git_dir: Path, slug: str, path: Path | None = None) -> None:
        """`path` is for an archived run, whose folder has been moved."""
        self.git_dir = git_dir
        self.slug = slug
        self.path = path or git_dir / "baton" / slug
        self.database = self.path / "store.db"
        self.jobs = self.path / "jobs"
        self.log = self.path / "engine.log"
        self.base_facts = self.path / "base.md"
        self.archive_note = self.path / "archived.json"
        self.private_refs = f"refs/baton/{slug}"

    @classmethod
    def all(cls, git_dir: Path) -> list["Home"]:
        return [cls(git_dir, each.parent.name) for each in sorted(git_dir.glob("baton/*/store.db"))]

    # Both are stored as relative paths, so that the repository can be moved.
    def worktree(self, run: RunInfo) -> Path:
        """Where the run was started."""
        return worktree_at(self.git_dir, run.worktree)

    def workspace(self, run: RunInfo, slug: str | None = None) -> Path:
        """The run's workspace, or that of the subplanner with this slug."""
        own = Path(os.path.normpath(self.worktree(run) / run.workspace))
        return own if slug in (None, run.slug) else own.with_name(slug or "")

    def records(self, run: RunInfo) -> Path:
        """Where a board's view, memory and errors go. `records_dir` starts at the repository."""
        if run.records_dir is None:
            return self.workspace(run)
        return self.worktree(run) / Path(run.records_dir).expanduser()

    def checkouts(self, run: RunInfo) -> Path:
        """Outside the repository, where its tools will not find them."""
        from platformdirs import user_cache_path

        return user_cache_path("baton").resolve() / "checkouts" / f"{run.slug[:40]}-{run.id}"

    def opened(self, run: RunInfo) -> Path:
        """The checkouts that the user works in. They hold edits, so they are not in the cache."""
        from platformdirs import user_data_path

        return user_data_path("baton").resolve() / "opened" / f"{run.slug[:40]}-{run.id}"

    def is_archived(self) -> bool:
        return self.archive_note.exists()

    def refuse_if_archived(self) -> None:
        if self.is_archived():
            advice = f"`baton review {self.slug}` shows what it did. To go on, start a new run."
            if self.path.name == self.slug:
                advice = f"That was interrupted, and `baton archive {self.slug}` finishes it."
            raise BatonError(f"{self.slug} has been archived, so it can only be read. {advice}")

    @contextmanager
    def writing(self) -> Iterator[bool]:
        """Try to become the store's one writer. Yields whether this process now is."""
        with self.locking() as mine:
            self.refuse_if_archived()
            yield mine

    @contextmanager
    def locking(self) -> Iterator[bool]:
        """As `writing`, but for a run that is archived too."""
        # Not the git directory itself, which is missing if the repository has been moved.
        self.path.parent.mkdir(exist_ok=True)
        self.path.mkdir(exist_ok=True, mode=0o700)
        with (self.path / "writer.lock").open("ab") as lock:
            yield try_lock(lock)

    @contextmanager
    def live(self) -> Iterator[None]:
        """Show that an engine runs. It has a lock of its own, which others may probe freely."""
        with (self.path / "engine.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def wanting(self) -> Iterator[None]:
        """Ask an engine that stays only to listen to exit."""
        with (self.path / "wanted.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def is_wanted(self) -> bool:
        return is_locked(self.path / "wanted.lock")

    def note_rest(self, run: RunInfo) -> None:
        (self.path / "resting").write_text(str(run.finished_at))

    def rests(self, run: RunInfo) -> bool:
        """Whether an engine has reported this ending of the run, and stays only to listen."""
        note = self.path / "resting"
        return note.exists() and note.read_text() == str(run.finished_at)

    def is_live(self) -> bool:
        return is_locked(self.path / "engine.lock")
