"""What a repository's runs know of each other: places, today's spend and rate limits.

Each run's own store is the truth, and its engine keeps the run's row here up to date.

A run needs one of `max_runs` places to start a turn. It asks for one when it has something to do,
and gives it up when it ends or waits for a person. A queued run keeps its place while its engine is
down, because its agents go on. A run that was started directly has a place from the start, counts
only while it has an engine, and waits for a place again only if a queued run has one.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from baton.model.config import Config
from baton.model.run import RunInfo, RunStatus
from baton.signals import ring
from baton.store.goals import Goals
from baton.store.home import Home
from baton.store.shared import SharedFolder, connect, transaction

FINISHED = ("done", "cancelled")


class RosterRow(NamedTuple):
    id: str
    # None once a newer run has taken the name.
    slug: str | None
    # If it is one of `FINISHED`, the run's store says so too.
    status: RunStatus = "running"
    finished_at: float | None = None
    # It came through the queue.
    queued: bool = False
    place: Literal["wanted", "held"] | None = None
    asked_at: float = 0.0
    # Why its engine gave up.
    problem: str | None = None
    # Dollars spent on `day`, and those that its turns in flight may yet spend.
    day: int = 0
    spent: float = 0.0
    held: float = 0.0
    estimated: bool = False
    # Some of its turns have had an unknown cost.
    uncounted: bool = False


class SharedLimits(NamedTuple):
    """As they were last read from baton.toml, so that looking need not read it."""

    max_runs: int
    budget_usd_per_day: float | None

    @classmethod
    def of(cls, config: Config) -> "SharedLimits":
        return cls(config.max_runs, config.budget_usd_per_day)


class DaySpend(Struct):
    """The sums of the like-named fields of `RosterRow`."""

    spent: float
    held: float
    estimated: bool
    uncounted: bool


class Roster:
    def __init__(self, git_dir: Path, db: sqlite3.Connection) -> None:
        self._git_dir, self._db = git_dir, db

    def _rows(self, where: str, *values: object) -> list[RosterRow]:
        return [RosterRow(*row) for row in self._db.execute(f"SELECT * FROM runs {where}", values)]

    def row(self, run_id: str) -> RosterRow | None:
        return next(iter(self._rows("WHERE id = ?", run_id)), None)

    def by_slug(self) -> dict[str | None, RosterRow]:
        return {row.slug: row for row in self._rows("")}

    def put(self, row: RosterRow) -> None:
        with transaction(self._db):
            self._db.execute(
                "UPDATE runs SET slug = NULL, place = NULL WHERE slug = ? AND id != ?",
                (row.slug, row.id),
            )
            self._db.execute(f"REPLACE INTO runs VALUES ({', '.join('?' * len(row))})", row)

    def enrol(self, run: RunInfo) -> RosterRow:
        """The run's row. If it has none, it was started directly; as a board, it takes no place."""
        if not (row := self.row(run.id)):
            row = RosterRow(run.id, run.slug, place="held" if run.shape == "tree" else None)
            self.put(row)
        return row

    def withdraw(self, run_id: str) -> None:
        """Free the place of a run that was never made, or has been deleted."""
        self._db.execute("UPDATE runs SET place = NULL WHERE id = ?", (run_id,))

    def retry_queued(self) -> None:
        """Have the queued runs that have work left, but no engine and no place, ask for one."""
        stalled = "queued AND place IS NULL AND (problem IS NOT NULL OR status = 'running')"
        for row in self._rows(f"WHERE {stalled} AND slug IS NOT NULL"):
            if not self.is_live(row):
                self.put(row._replace(problem=None, place="wanted"))

    def note_problem(self, slug: str, problem: str) -> bool:
        """The run has no engine, and another would fare no better. It must not block the queue.

        Returns whether that is news.
        """
        is_news = not self._rows("WHERE slug = ? AND problem IS NOT NULL", slug)
        self._db.execute(
            "UPDATE runs SET problem = ?, place = NULL WHERE slug = ?", (problem, slug)
        )
        self.wake_queue()
        return is_news

    def wake_queue(self) -> None:
        ring(SharedFolder(self._git_dir).bell)

    def limits(self) -> SharedLimits:
        row = self._db.execute("SELECT max_runs, budget_usd_per_day FROM limits").fetchone()
        return SharedLimits(*row) if row else SharedLimits.of(Config())

    def note_limits(self, config: Config) -> None:
        if (limits := SharedLimits.of(config)) != self.limits():
            self._db.execute("REPLACE INTO limits VALUES (1, ?, ?)", limits)

    def queue_is_at_work(self) -> bool:
        at_work = any(row.queued for row in self.contenders())
        return at_work or bool(Goals(self._db).count("waiting"))

    def is_live(self, row: RosterRow) -> bool:
        return row.slug is not None and Home(self._git_dir, row.slug).is_live()

    def contenders(self) -> list[RosterRow]:
        """The runs that hold a place or want one, in the order in which they asked."""
        rows = self._rows("WHERE place IS NOT NULL ORDER BY asked_at")
        return [row for row in rows if row.queued or self.is_live(row)]

    def give_places(self) -> int:
        """Give each free place to a run that wants one. Returns how many are left for new runs."""
        with transaction(self._db):
            rows, most = self.contenders(), self.limits().max_runs
            holders = [row for row in rows if row.place == "held"]
            for row in (row for row in rows if row.place == "wanted"):
                if len(holders) < most or not any(each.queued for each in (row, *holders)):
                    self.put(row._replace(place="held"))
                    holders.append(row)
        return max(0, most - len(rows))

    def spend(self, day: int, *, without: str = "") -> DaySpend:
        """The day's total. What a dead engine's turns were given counts until the day ends."""
        query = (
            "SELECT total(spent), total(held), total(estimated AND spent) > 0, "
            "total(uncounted) > 0 FROM runs WHERE day = ? AND id != ?"
        )
        spent, held, estimated, uncounted = self._db.execute(query, (day, without)).fetchone()
        # Turns that began before midnight are paid for on the day that they end.
        earlier = self._rows("WHERE day = ? AND held AND id != ?", day - 1, without)
        held += sum(row.held for row in earlier if self.is_live(row))
        return DaySpend(spent, held, bool(estimated), bool(uncounted))

    def pauses(self, now: float) -> dict[str, float]:
        """Until when each rate-limited agent is paused."""
        return dict(self._db.execute("SELECT agent, until FROM pauses WHERE until > ?", (now,)))

    def pause(self, agent: str, until: float) -> None:
        self._db.execute(
            "INSERT INTO pauses VALUES (?, ?) "
            "ON CONFLICT (agent) DO UPDATE SET until = max(until, excluded.until)",
            (agent, until),
        )

    def end_pause(self, agent: str, until: float) -> None:
        """End the pause that lasts until then, but not one that another run has met since."""
        self._db.execute("DELETE FROM pauses WHERE agent = ? AND until <= ?", (agent, until))


def unfinished_homes(git_dir: Path) -> list[Home]:
    """The runs that may have work or questions left. No store is opened to find them."""
    with closing(connect(git_dir)) as db:
        finished = {
            slug for (slug,) in db.execute(f"SELECT slug FROM runs WHERE status IN {FINISHED}")
        }
    return [home for home in Home.all(git_dir) if home.slug not in finished]
