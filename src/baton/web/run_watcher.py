"""Keeping every run of a project in view, at almost no cost while nothing changes."""

import sqlite3
import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from baton.api.night import read_queue
from baton.api.project import Project
from baton.api.reading import RunReader
from baton.errors import BatonError
from baton.model.agent import Activity
from baton.rules.phrases import shortened
from baton.runners.folder import JobFolder
from baton.store.database import Store
from baton.views import jobs, overview, queue, report, result
from baton.views.overview import Overview

# An engine takes a moment to start, and a write to become visible.
_SETTLING_SECONDS = 3.0
# How soon a merge of the user's shows. Nothing is written to a store when they make one.
_MERGE_SECONDS = 2.0
_QUEUE_SECONDS = 2.0
# Room for the longest entry of a transcript.
_TAIL_BYTES = 70_000
_ACTIVITY_LENGTH = 200


class ProjectView(Struct):
    """A project at one moment. An overview that has not changed is the same object as before."""

    runs: dict[str, Overview]
    # Why each of the other runs cannot be read.
    unreadable: dict[str, str]
    # The last thing done in each turn in flight, by the turn's id.
    activity: dict[str, Activity]
    held_goals: list[queue.HeldGoal] = []


class RunWatcher:
    """Reads every run of a project. SQLite needs it used and closed on one thread."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._watches: dict[str, _Watch] = {}
        self._results: dict[result.StoredResult, result.Result] = {}
        self._located_at = 0.0
        self._held: list[queue.HeldGoal] = []
        self._queue_read_at = 0.0

    def look(self) -> ProjectView:
        runs = {run.slug: run for run in self._project.runs()}
        for slug in self._watches.keys() - runs.keys():
            self._watches.pop(slug).close()
        seen = ProjectView({}, {}, {}, self._held_goals())
        for slug, run in runs.items():
            watch = self._watches[slug] = self._watches.get(slug) or _Watch(run)
            try:
                seen.runs[slug] = watch.overview()
                seen.activity |= watch.activity(seen.runs[slug])
            except (BatonError, OSError, sqlite3.Error, msgspec.DecodeError) as error:
                self._watches.pop(slug).close()
                seen.runs.pop(slug, None)
                seen.unreadable[slug] = str(error)
        self._locate_results(seen)
        return seen

    def _held_goals(self) -> list[queue.HeldGoal]:
        if time.monotonic() - self._queue_read_at > _QUEUE_SECONDS:
            self._queue_read_at = time.monotonic()
            # A queue that cannot be read says why on its own page, and hides no run.
            with suppress(BatonError, sqlite3.Error):
                self._held = queue.held(
                    self._project.queue.entries(), read_queue(self._project.repo)
                )
        return self._held

    def _locate_results(self, seen: ProjectView) -> None:
        stored = [self._watches[slug].stored for slug in seen.runs]
        due = time.monotonic() - self._located_at > _MERGE_SECONDS
        if due or not all(each in self._results for each in stored):
            self._located_at = time.monotonic()
            found = result.locate(self._project.repo, stored)
            self._results = dict(zip(stored, found, strict=True))
        for slug, known in zip(seen.runs, stored, strict=True):
            seen.runs[slug] = self._watches[slug].with_result(self._results[known])

    def close(self) -> None:
        while self._watches:
            self._watches.popitem()[1].close()


class _Watch(RunReader):
    """One run. Only a busy one keeps its store open, so that hundreds need few descriptors."""

    stored: result.StoredResult

    def __init__(self, run: RunReader) -> None:
        super().__init__(run.repo, run.home)
        self._store: Store | None = None
        self._mark: object = None
        self._overview: Overview | None = None
        self._drifts = False
        self._tails: dict[str, tuple[int, Activity | None]] = {}

    def overview(self) -> Overview:
        home, now = self.home, time.time()
        live, written = home.is_live(), self._last_write()
        if busy := live or abs(now - written) < _SETTLING_SECONDS:
            self._store = self._store or Store.open(home.database)
        # Countdowns, a remote attempt's host and the end of an agent that has outlived its engine
        # all come without any write to the store.
        second = int(now) if self._drifts else None
        mark = (live, busy, self._store.revision() if self._store and busy else written, second)
        if self._overview is None or mark != self._mark:
            self._store = self._store or Store.open(home.database)
            state = self._store.load()
            state.now = now
            plain = report.of_run(state, live=live, workspace=str(home.workspace(state.run)))
            jobs.correct(home, state, plain, driven=busy)
            self._overview = overview.of_run(state, plain)
            self.stored = result.stored(state)
            timed = state.run.config.temporal is not None or state.run.wake_at is not None
            self._mark, self._drifts = mark, timed if live else bool(self._overview.card.moving)
        if not busy:
            self.close()
        return self._overview

    def with_result(self, found: result.Result) -> Overview:
        now = self._overview
        assert now
        if now.card.result != found:
            now = overview.with_result(now, found)
        self._overview = now
        return now

    def _last_write(self) -> float:
        database = self.home.database
        written = database.stat().st_mtime
        with suppress(FileNotFoundError):
            log = database.with_name(f"{database.name}-wal").stat()
            # An empty write-ahead log is left by a reader, so it is no sign of a change.
            written = max(written, log.st_mtime if log.st_size else 0)
        return written

    def activity(self, now: Overview) -> dict[str, Activity]:
        turns = [each.run_id for each in now.card.moving if each.turn_started_at and each.run_id]
        self._tails = {turn: self._tail(turn) for turn in turns}
        return {turn: last for turn, (_, last) in self._tails.items() if last}

    def _tail(self, turn: str) -> tuple[int, Activity | None]:
        size, last = self._tails.get(turn, (0, None))
        with suppress(FileNotFoundError):
            grown = JobFolder(self.home.jobs, turn).transcript.stat().st_size
            if grown != size and (entries := self.transcript(turn, -_TAIL_BYTES)[0]):
                entry = entries[-1]
                text = " ".join(entry.text[: 10 * _ACTIVITY_LENGTH].split())
                last = Activity(entry.kind, shortened(text, _ACTIVITY_LENGTH), entry.at)
            size = grown
        return size, last

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None
