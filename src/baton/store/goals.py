"""The queue's table: goals in line, and the run that each has become."""

import os
import sqlite3
import time
from typing import Literal

import msgspec
from msgspec import Struct

from baton.model.goal import Goal
from baton.store.shared import transaction

GoalState = Literal["waiting", "failed", "started", "removed"]

# A key is looked up long afterwards, when its run may be archived and another have the name.
_SLUG = "iif(key IS NULL, slug, (SELECT runs.slug FROM runs WHERE runs.id = run_id))"
_COLUMNS = f"id, state, key, queued_at, {_SLUG}, problem, goal"
_IN_LINE = "state IN ('waiting', 'failed')"
_decode = msgspec.json.Decoder(Goal).decode


class QueuedGoal(Struct, rename="camel"):
    """One entry of the queue. It is kept after its run has started, and after it is removed."""

    #: Such as "g7".
    id: str
    #: "failed" means that it could not start. It stays in line until it is retried or removed.
    state: GoalState
    key: str | None
    queued_at: float
    #: The slug of its run, from when it starts until a newer run takes that name.
    run: str | None
    #: Why it could not start.
    problem: str | None
    goal: Goal


class Start(Struct):
    """What is needed to make an entry's run, and to make it only once."""

    goal: Goal
    run_id: str
    # The name that an earlier try chose, if one was cut short.
    slug: str | None
    # Where it was queued, relative to the git directory; and baton.toml as it was then.
    worktree: str
    settings: bytes


def _number(entry: str) -> int:
    digits = entry.removeprefix("g")
    return int(digits) if digits.isdecimal() and len(digits) < 18 else 0


def _digest(text: str) -> str:
    from hashlib import sha256  # `baton status` has no need of it.

    return sha256(text.encode()).hexdigest()


class Goals:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _select(self, where: str, *values: object) -> list[QueuedGoal]:
        rows = self._db.execute(f"SELECT {_COLUMNS} FROM goals WHERE {where}", values)
        return [
            QueuedGoal(
                f"g{n}", state, key, at, slug if state == "started" else None, why, _decode(goal)
            )
            for n, state, key, at, slug, why, goal in rows
        ]

    def get(self, entry: str) -> QueuedGoal | None:
        return next(iter(self._select("id = ?", _number(entry))), None)

    def with_key(self, key: str) -> QueuedGoal | None:
        return next(iter(self._select("key = ?", key)), None)

    def with_keys(self, prefix: str) -> list[QueuedGoal]:
        return self._select("substr(key, 1, ?) = ? ORDER BY id", len(prefix), prefix)

    def like(self, goal: Goal) -> list[QueuedGoal]:
        """Those in line that have this goal, and either its issue or no key to tell them apart."""
        found = self._select(f"digest = ? AND +{_IN_LINE}", _digest(goal.text))
        alike = (each for each in found if each.goal.origin.is_like(goal.origin))
        return [each for each in alike if each.key is None or goal.origin.issue]

    def in_line(self) -> list[QueuedGoal]:
        return self._select(f"{_IN_LINE} ORDER BY position")

    def first(self, state: GoalState, limit: int) -> list[QueuedGoal]:
        return self._select("state = ? ORDER BY position LIMIT ?", state, limit)

    def count(self, state: GoalState) -> int:
        query = "SELECT count(*) FROM goals WHERE state = ?"
        return int(self._db.execute(query, (state,)).fetchone()[0])

    def any_failed_with(self, problem: str) -> bool:
        return bool(self._select("state = 'failed' AND problem = ? LIMIT 1", problem))

    def add(self, goal: Goal, key: str | None, worktree: str, settings: bytes) -> QueuedGoal:
        encoded = msgspec.json.encode(goal)
        _decode(encoded)  # One that could not be read again would break every listing.
        added = self._db.execute(
            "INSERT INTO goals (position, state, key, digest, queued_at, run_id, worktree, goal, "
            f"settings) SELECT coalesce(max(position), 0) + 1, 'waiting', ?, ?, ?, ?, ?, ?, ? "
            f"FROM goals WHERE {_IN_LINE}",
            (
                key,
                _digest(goal.text),
                time.time(),
                os.urandom(4).hex(),
                worktree,
                encoded,
                settings,
            ),
        )
        return self._select("id = ?", added.lastrowid)[0]

    def move(self, entry: str, position: int) -> None:
        with transaction(self._db):
            query = f"SELECT id, position FROM goals WHERE {_IN_LINE} ORDER BY position"
            before: dict[int, int] = dict(self._db.execute(query))
            order = [number for number in before if number != _number(entry)]
            order.insert(min(position - 1, len(order)), _number(entry))
            self._db.executemany(
                "UPDATE goals SET position = ? WHERE id = ?",
                ((at, number) for at, number in enumerate(order, 1) if before[number] != at),
            )

    def mark(
        self, entry: str, state: GoalState, *, slug: str | None = None, problem: str | None = None
    ) -> None:
        """Change the state of an entry that is in line."""
        self._db.execute(
            "UPDATE goals SET state = ?, slug = coalesce(?, slug), problem = ?, "
            f"settings = iif(?, settings, NULL) WHERE id = ? AND {_IN_LINE}",
            (state, slug, problem, state in ("waiting", "failed"), _number(entry)),
        )

    def start_of(self, entry: str) -> Start:
        query = "SELECT goal, run_id, slug, worktree, settings FROM goals WHERE id = ?"
        goal, *rest = self._db.execute(query, (_number(entry),)).fetchone()
        return Start(_decode(goal), *rest)

    def half_started(self) -> list[QueuedGoal]:
        """Those whose run has been given a name and a place, and may or may not exist."""
        return self._select("state = 'waiting' AND slug IS NOT NULL")
