"""The SQLite file that a repository's runs share. It has the roster and the queue.

Many processes write to it, briefly and seldom, so it keeps SQLite's rollback journal and not WAL.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from baton.store.version import checked_version

_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, slug TEXT UNIQUE, status TEXT, finished_at REAL, queued INT, place TEXT,
    asked_at REAL, problem TEXT, day INT, spent REAL, held REAL, estimated INT, uncounted INT
);
CREATE INDEX IF NOT EXISTS runs_by_day ON runs (day);
CREATE INDEX IF NOT EXISTS runs_with_places ON runs (asked_at) WHERE place IS NOT NULL;
CREATE TABLE IF NOT EXISTS pauses (agent TEXT PRIMARY KEY, until REAL);
CREATE TABLE IF NOT EXISTS limits (id INTEGER PRIMARY KEY, max_runs INT, budget_usd_per_day REAL);
CREATE TABLE IF NOT EXISTS goals (
    id INTEGER PRIMARY KEY AUTOINCREMENT, position INT, state TEXT, key TEXT UNIQUE, digest TEXT,
    queued_at REAL, run_id TEXT, slug TEXT, problem TEXT, worktree TEXT, goal BLOB, settings BLOB
);
CREATE INDEX IF NOT EXISTS goals_in_line ON goals (state, position);
CREATE INDEX IF NOT EXISTS goals_by_digest ON goals (digest);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class SharedFolder:
    """It lies beside the runs' homes, under a name that no slug can have."""

    def __init__(self, git_dir: Path) -> None:
        self.path = git_dir / "baton" / ".shared"
        self.database = self.path / "shared.db"
        # Held by the process that works through the queue, which the bell wakes.
        self.lock = self.path / "queue.lock"
        self.bell = self.path / "bell"
        self.log = self.path / "queue.log"
        # The baton.toml that the queue's limits are from.
        self.settings = self.path / "settings.json"
        # Those of the process that listens for reviews.
        self.listener_lock = self.path / "listener.lock"
        self.listener_log = self.path / "listener.log"

    def make(self) -> None:
        # Not the git directory itself, which is missing if the repository has been moved.
        self.path.parent.mkdir(exist_ok=True)
        self.path.mkdir(exist_ok=True, mode=0o700)


def connect(git_dir: Path, *, write: bool = False) -> sqlite3.Connection:
    """A reader of a repository that has no such file gets an empty one, in memory."""
    folder = SharedFolder(git_dir)
    if write:
        folder.make()
    place = folder.database if write or folder.database.exists() else ":memory:"
    db = sqlite3.connect(place, isolation_level=None, timeout=60)
    advice = "Remove it to forget the queue and today's spend. Every run is intact."
    if checked_version(db, folder.database, _VERSION, if_damaged=advice) < _VERSION:
        db.executescript(_SCHEMA)
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """No other process writes until it ends. One inside another is part of the outer one."""
    if db.in_transaction:
        yield
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield
