"""The SQLite file: a run's tables, its outbox and its history.

Only the holder of the writer lock opens it for writing. That is what makes WAL mode safe on every
SQLite that users have: the reset bug before 3.51.3 needs two writers.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from baton.errors import BatonError
from baton.model.effects import Effect
from baton.model.feedback import Feedback
from baton.model.jobs import CommandRun
from baton.model.records import Record, TurnRecord
from baton.model.run import Line, Notice, Question, RunInfo, Scope
from baton.model.state import State, Table
from baton.model.task import Task
from baton.store.home import Home
from baton.store.version import checked_version

R = TypeVar("R", bound=Record)


def _to_version_2(db: sqlite3.Connection) -> None:
    from baton.store import version_2

    version_2.migrate(db)


# MIGRATIONS[n] takes a store from version n to n + 1. Released entries never change.
MIGRATIONS: list[str | Callable[[sqlite3.Connection], None]] = [
    """
    CREATE TABLE run (id INTEGER PRIMARY KEY CHECK (id = 1), data BLOB NOT NULL);
    CREATE TABLE rows (kind TEXT, key TEXT, data BLOB NOT NULL, UNIQUE (kind, key));
    CREATE TABLE records (
        seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, task TEXT, turn TEXT, data BLOB NOT NULL
    );
    CREATE INDEX records_by_kind ON records (kind);
    CREATE INDEX records_by_task ON records (task) WHERE task IS NOT NULL;
    CREATE INDEX records_by_turn ON records (turn) WHERE turn IS NOT NULL;
    CREATE TABLE receipts (id TEXT PRIMARY KEY, refusal TEXT);
    """,
    _to_version_2,
]
_TABLES: dict[str, Any] = {
    "scopes": Scope,
    "tasks": Task,
    "lines": Line,
    "inbox": Question,
    "outbox": Effect,
    "passes": CommandRun,
    "notices": Notice,
    "feedback": Feedback,
}
# A receipt is read within a minute of its command.
_RECEIPTS_KEPT = 10_000
_encode = msgspec.json.Encoder().encode


class _Message(msgspec.Struct):
    message: str = ""


class _Replied(msgspec.Struct):
    """The little of a `TurnRecord` that is read for every task."""

    outcome: _Message


@cache
def _decoder(table: str) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(_TABLES[table])


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._saved_run = b""

    @classmethod
    def open(cls, path: Path, *, write: bool = False) -> "Store":
        if not (write or path.exists()):
            raise BatonError(f"{path.parent.name} has not been started. `baton run` starts it.")
        mode = "rwc" if write else "ro"
        db = sqlite3.connect(
            f"{path.as_uri()}?mode={mode}", uri=True, isolation_level=None, timeout=30
        )
        advice = f"Its branches are intact. Remove {path.parent} to forget the run."
        version = checked_version(db, path, len(MIGRATIONS), if_damaged=advice)
        if write:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = FULL")
        elif version < len(MIGRATIONS):
            # A reader may not write, so it migrates a copy.
            with closing(db) as stored:
                stored.backup(db := sqlite3.connect(":memory:", isolation_level=None))
        return cls(db)._migrated(version)

    @classmethod
    def in_memory(cls) -> "Store":
        return cls(sqlite3.connect(":memory:", isolation_level=None))._migrated(0)

    @classmethod
    def create(cls, path: Path, state: State) -> None:
        """Write a run's first state. The file appears whole, or not at all."""
        draft = path.with_suffix(".new")
        for leftover in path.parent.glob(f"{draft.name}*"):
            leftover.unlink()
        with closing(cls.open(draft, write=True)) as store:
            store.save(state)
        draft.replace(path)

    def _migrated(self, version: int) -> "Store":
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            with self._db as db:
                db.executescript(f"BEGIN; {migration if isinstance(migration, str) else ''}")
                if callable(migration):
                    migration(db)
                db.execute(f"PRAGMA user_version = {number}")
        return self

    def close(self) -> None:
        self._db.close()

    def revision(self) -> int:
        """A number that changes whenever another connection has saved."""
        return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def run(self) -> RunInfo:
        return msgspec.json.decode(
            self._db.execute("SELECT data FROM run").fetchone()[0], type=RunInfo
        )

    def load(self) -> State:
        with self._db:
            self._db.execute("BEGIN")
            state = State(self.run())
            for kind, key, data in self._db.execute("SELECT * FROM rows ORDER BY rowid"):
                getattr(state, kind)[key] = _decoder(kind).decode(data)
        state.index_all()
        return state

    def save(self, state: State, receipts: dict[str, str | None] | None = None) -> None:
        """Write what has changed, the step's records and its effects, in one transaction."""
        tables: dict[str, Table[Any]] = {kind: getattr(state, kind) for kind in _TABLES}
        run = _encode(state.run)
        changed = [(kind, key) for kind, table in tables.items() for key in table.changed]
        if not (changed or state.records or receipts or run != self._saved_run):
            return
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            db.execute("REPLACE INTO run VALUES (1, ?)", (run,))
            db.executemany(
                "INSERT INTO rows VALUES (?, ?, ?) "
                "ON CONFLICT (kind, key) DO UPDATE SET data = excluded.data",
                (
                    (kind, key, _encode(tables[kind][key]))
                    for kind, key in changed
                    if key in tables[kind]
                ),
            )
            db.executemany(
                "DELETE FROM rows WHERE kind = ? AND key = ?",
                ((kind, key) for kind, key in changed if key not in tables[kind]),
            )
            db.executemany(
                "INSERT INTO records VALUES (NULL, ?, ?, ?, ?)",
                (
                    (type(each).__name__, each.task, getattr(each, "id", None), _encode(each))
                    for each in state.records
                ),
            )
            db.executemany("INSERT INTO receipts VALUES (?, ?)", (receipts or {}).items())
        self._saved_run = run
        state.records = []
        for table in tables.values():
            table.changed = {}

    def receipt(self, letter: str) -> tuple[str | None] | None:
        """None until the command has been dealt with; then why it was refused, if it was."""
        query = "SELECT refusal FROM receipts WHERE id = ?"
        row: tuple[str | None] | None = self._db.execute(query, (letter,)).fetchone()
        return row

    def records(
        self, kind: type[R], *, task: str | None = None, after: int = 0
    ) -> Iterator[tuple[int, R]]:
        """The records of one kind, oldest first, each with its sequence number."""
        decode = msgspec.json.Decoder(kind).decode
        # The plus sign keeps SQLite on the task's index, which is far narrower.
        where = "kind = ?" if task is None else "+kind = ? AND task = ?"
        query = f"SELECT seq, data FROM records WHERE {where} AND seq > ? ORDER BY seq"
        values = (kind.__name__, after) if task is None else (kind.__name__, task, after)
        return ((seq, decode(data)) for seq, data in self._db.execute(query, values))

    def log(self, after: int = 0) -> Iterator[tuple[int, Record]]:
        """The records of every kind, in order."""
        decode = msgspec.json.Decoder(Record).decode
        rows = self._db.execute(
            "SELECT seq, data FROM records WHERE seq > ? ORDER BY seq", (after,)
        )
        return ((seq, decode(data)) for seq, data in rows)

    def turn(self, turn_id: str | None) -> TurnRecord | None:
        row = self._db.execute("SELECT data FROM records WHERE turn = ?", (turn_id,)).fetchone()
        return msgspec.json.decode(row[0], type=TurnRecord) if row else None

    def turns_up_to(self, turn_id: str | None) -> list[TurnRecord]:
        """A turn and its task's earlier ones, oldest first. On a line, only those of its round."""
        query = """
            SELECT each.data FROM records AS last JOIN records AS each ON each.task = last.task
            WHERE last.turn = ? AND +each.kind = 'TurnRecord' AND each.seq <= last.seq
            AND each.seq > coalesce((
                SELECT seq FROM records WHERE task = last.task AND +kind = 'RoundRecord'
                AND seq < last.seq ORDER BY seq DESC LIMIT 1
            ), 0) ORDER BY each.seq
        """
        rows = self._db.execute(query, (turn_id,))
        return [msgspec.json.decode(data, type=TurnRecord) for (data,) in rows]

    def reply(self, turn_id: str | None) -> str:
        """The final message of a turn, cut to what a prompt may hold."""
        row = self._db.execute("SELECT data FROM records WHERE turn = ?", (turn_id,)).fetchone()
        return msgspec.json.decode(row[0], type=_Replied).outcome.message if row else ""

    def tasks_that_made(self, commit: str) -> list[str]:
        query = """
            SELECT task FROM records
            WHERE kind = 'TurnRecord' AND json_extract(CAST(data AS TEXT), '$.commit') = ?
        """
        return [task for (task,) in self._db.execute(query, (commit,))]

    def _round_before(self, latest: int) -> int:
        """The sequence number of the newest round that is not among the latest, or else 0."""
        query = (
            "SELECT seq FROM records WHERE kind = 'RoundRecord' ORDER BY seq DESC LIMIT 1 OFFSET ?"
        )
        return int((self._db.execute(query, (latest,)).fetchone() or [0])[0])

    def last_turn_before_rounds(self, latest: int) -> str | None:
        query = "SELECT turn FROM records WHERE kind = 'TurnRecord' AND seq <= ? ORDER BY seq DESC"
        row = self._db.execute(f"{query} LIMIT 1", (self._round_before(latest),)).fetchone()
        return str(row[0]) if row else None

    def records_before_rounds(self, latest: int) -> dict[int, Record]:
        """What `forget_rounds` would delete, by sequence number."""
        before = self._round_before(latest)
        return dict(takewhile(lambda each: each[0] <= before, self.log()))

    def has_records(self, task: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM records WHERE task = ?", (task,)).fetchone())

    def forget_rounds(self, latest: int, wanted: Collection[str]) -> None:
        """Delete the records from before the latest rounds, but for the turns that are wanted."""
        if before := self._round_before(latest):
            self._db.execute(
                "DELETE FROM records WHERE seq <= ? AND "
                "coalesce(turn, '') NOT IN (SELECT value FROM json_each(?))",
                (before, _encode(list(wanted)).decode()),
            )
            newest = "SELECT max(rowid) FROM receipts"
            self._db.execute(f"DELETE FROM receipts WHERE rowid < ({newest}) - {_RECEIPTS_KEPT}")

    def last_sequence(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(seq), 0) FROM records").fetchone()[0])


def stored_run(home: Home) -> RunInfo:
    """The run's own row, which is far cheaper to read than its whole state."""
    with closing(Store.open(home.database)) as store:
        return store.run()


def is_left_by_a_turn(home: Home, branch: str, commit: str) -> bool:
    """Whether a turn put `commit` on `branch`.

    Its message cannot say: a dead turn's has no trailers, and the user's amendment keeps them.
    """
    with closing(Store.open(home.database)) as store:
        keys = store.tasks_that_made(commit)
        tasks = map(store.load().tasks.get, keys) if keys else ()
        return any(task and task.branch == branch and not task.plans for task in tasks)
