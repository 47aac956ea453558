"""Reading how the whole repository stands, at a cost that does not grow with its history."""

import sqlite3
import time
from contextlib import closing

from baton.api.reading import RunReader, reports
from baton.errors import BatonError
from baton.git.repository import Repository
from baton.rules.limits import DAY
from baton.signals import is_locked
from baton.store import shared
from baton.store.database import stored_run
from baton.store.goals import Goals
from baton.store.home import Home
from baton.store.pulls import ledger_of
from baton.store.roster import FINISHED, Roster, RosterRow
from baton.views.night import Night, Some

_RUNS, _GOALS = 12, 5


def read_queue(repo: Repository) -> Night:
    """Only the queue and the shared limits, for which no run is read."""
    return _shared(repo)[0]


def _shared(repo: Repository) -> tuple[Night, dict[str | None, RosterRow]]:
    now = time.time()
    with closing(shared.connect(repo.git_dir)) as db:
        goals, roster = Goals(db), Roster(repo.git_dir, db)
        rows, limits, contenders = roster.by_slug(), roster.limits(), roster.contenders()
        night = Night(
            queued=Some(goals.first("waiting", _GOALS), goals.count("waiting")),
            cannot_start=Some(goals.first("failed", _GOALS), goals.count("failed")),
            queue_is_live=is_locked(shared.SharedFolder(repo.git_dir).lock),
            places_taken=sum(row.place == "held" for row in contenders),
            max_runs=limits.max_runs,
            today=roster.spend(int(now // DAY)),
            budget_usd_per_day=limits.budget_usd_per_day,
            paused=roster.pauses(now),
        )
    return night, rows


def read_night(repo: Repository) -> Night:
    night, rows = _shared(repo)
    needy, running, finished = [], [], []
    for home in Home.all(repo.git_dir):
        try:
            row = _up_to_date(home, rows.get(home.slug))
        except (BatonError, sqlite3.DatabaseError) as error:
            night.problems[home.slug] = str(error)
            continue
        if row.status in FINISHED:
            finished.append((row.finished_at or 0, home))
        elif row.status == "running" and home.is_live():
            running.append(home)
        elif row.problem:
            night.problems[home.slug] = row.problem
        else:
            needy.append(home)
    latest = [home for _, home in sorted(finished, key=lambda each: -each[0])]
    groups = (needy, running, latest)
    found = iter(reports([RunReader(repo, home) for group in groups for home in group[:_RUNS]]))
    night.needs_you, night.running, night.finished = (
        Some([next(found) for _ in group[:_RUNS]], len(group)) for group in groups
    )
    for home, report in zip(latest, night.finished.first, strict=False):
        if why := ledger_of(home).data.unpublished.get(report.branch):
            night.unpublished[home.slug] = why
    return night


def _up_to_date(home: Home, row: RosterRow | None) -> RosterRow:
    """The roster is sure only of a finished run. Any other's store is asked."""
    if row and row.status in FINISHED:
        return row
    run = stored_run(home)
    problem = row.problem if row else None
    return RosterRow(run.id, run.slug, run.status, run.finished_at, problem=problem)
