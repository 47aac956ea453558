"""The repository's queue of goals."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from baton.api.run import Run
from baton.errors import BatonError
from baton.git.repository import Repository
from baton.lifecycle import driving
from baton.lifecycle.repositories import explained
from baton.model.goal import Goal
from baton.store import shared
from baton.store.goals import Goals, QueuedGoal
from baton.store.home import Home
from baton.store.roster import Roster, RosterRow


class Added(NamedTuple):
    entry: QueuedGoal
    #: The goal was in the queue already, or has an unfinished run.
    adopted: bool
    #: What the user should be told of the settings and the set-up.
    notices: Sequence[str]


class Queue:
    """Get it from `Project.queue`. At most `max_runs` of its goals run at once."""

    def __init__(self, repo: Repository, folder: Path | None = None) -> None:
        self._repo, self._folder = repo, folder or repo.worktree

    @contextmanager
    def _reading(self) -> Iterator[tuple[Goals, Roster]]:
        with closing(shared.connect(self._repo.git_dir)) as db:
            yield Goals(db), Roster(self._repo.git_dir, db)

    @contextmanager
    def _changing(self) -> Iterator[tuple[Goals, Roster]]:
        with closing(shared.connect(self._repo.git_dir)) as db, shared.transaction(db):
            yield Goals(db), Roster(self._repo.git_dir, db)

    def add(
        self, goal: str | Goal = "", *, key: str | None = None, start: bool = True, **options: Any
    ) -> Added:
        """Put a goal at the end of the queue. The options are those of `Project.kickoff`.

        A `key` is only ever queued once: adding it again gives its entry, even one that has run or
        was removed. With `start` false, no background process is started to work the queue.
        """
        from baton.lifecycle import queueing, requesting

        with explained(), closing(shared.connect(self._repo.git_dir, write=True)) as db:
            goal = requesting.requested(self._repo, self._folder, goal, options)
            added = Added(*queueing.add(self._repo, db, goal, key))
        if start:
            self.start()
        return added

    def entries(self) -> list[QueuedGoal]:
        """The goals that wait or could not start, in their order."""
        with self._reading() as (goals, _):
            return goals.in_line()

    def get(self, entry: str) -> QueuedGoal:
        """The entry with this id, in whatever state."""
        with self._reading() as (goals, _):
            return _known(goals, entry)

    def find(self, key: str) -> QueuedGoal | None:
        """The entry with this key, in whatever state. Its `run` is for `Project.open`."""
        with self._reading() as (goals, _):
            return goals.with_key(key)

    def keyed(self, prefix: str = "") -> list[QueuedGoal]:
        """Every entry whose key begins with `prefix`, oldest first."""
        with self._reading() as (goals, _):
            return goals.with_keys(prefix)

    def move(self, entry: str, position: int) -> None:
        """Put a goal at a position in the queue, where 1 is the next to start."""
        if position < 1:
            raise BatonError("Positions start at 1, which is the next goal to start.")
        with self._changing() as (goals, _):
            goals.move(_in_line(goals, entry).id, position)

    def remove(self, entries: Sequence[str] | None = None) -> list[QueuedGoal]:
        """Take these goals, or all, out of the queue. If one cannot be, none is."""
        with self._changing() as (goals, _):
            starting = {each.id for each in goals.half_started()}
            if entries is None:
                chosen = [each for each in goals.in_line() if each.id not in starting]
            else:
                chosen = [_in_line(goals, each) for each in entries]
            for each in chosen:
                if each.id in starting:
                    raise BatonError(f"{each.id} is starting. `baton kill` stops its run.")
                goals.mark(each.id, "removed")
            return [_known(goals, each.id) for each in chosen]

    def retry(self, *, start: bool = True) -> list[QueuedGoal]:
        """Try the goals that could not start again, each at its place in the queue."""
        with self._changing() as (goals, roster):
            failed = [each for each in goals.in_line() if each.state == "failed"]
            for each in failed:
                goals.mark(each.id, "waiting")
            roster.retry_queued()
            retried = [_known(goals, each.id) for each in failed]
        if start:
            self.start()
        return retried

    def start(self) -> bool:
        """Work through the queue in the background. False if that is going on, or is not needed."""
        from baton.background import queue_runner

        with self._reading() as (_, roster):
            needed = roster.queue_is_at_work()
        return needed and queue_runner.start(self._repo.git_dir, self._repo.worktree)

    def work(self, *, max_seconds: float | None = None, forever: bool = False) -> int:
        """Work through the queue in this thread, or stand by while another process does.

        Returns an exit code: 2 if a goal or a run cannot start, else 1 if a run needs a person or
        has been cancelled meanwhile, else 0. It is 100 if time ran out first.
        """
        began = time.time()
        deadline = began + (float("inf") if max_seconds is None else max_seconds)
        self.retry(start=False)
        self._work(lambda idle: (idle and not forever) or time.time() >= deadline)
        with self._reading() as (goals, roster):
            rows = [row for row in roster.by_slug().values() if row.queued and row.slug]
            if goals.count("waiting") or any(row.place for row in rows):
                return 100
            failed = goals.count("failed")
        runs = {row: Run(self._repo, Home(self._repo.git_dir, row.slug or "")) for row in rows}
        for row, run in runs.items():
            if row.status != "running" and run.home.is_live():
                # It may still be opening its pull request.
                driving.follow(run.home, lambda _: True)
        codes = (_exit_code(row, run, began) for row, run in runs.items() if run.started)
        return 2 if failed else max(codes, default=0)

    def wait_for_start(self, entry: str) -> Run:
        """Block until the goal has a run. Raises if it cannot start, or is removed."""
        while (found := self.get(entry)).state == "waiting":
            self.start()
            time.sleep(0.2)
        if found.run is None:
            cause = f"could not start: {found.problem}" if found.problem else "was removed."
            raise BatonError(f"{found.id} {cause}")
        return Run(self._repo, Home(self._repo.git_dir, found.run))

    def _work(self, until: Callable[[bool], bool]) -> None:
        from baton.background.queue_loop import QueueLoop

        loop = QueueLoop(self._repo)
        with shared.SharedFolder(self._repo.git_dir).lock.open("ab") as lock:
            loop.work(lock, until)


def _exit_code(row: RosterRow, run: Run, since: float) -> int:
    if row.problem or row.status == "failed":
        return 2
    if row.status == "running":
        # With no place, it is held by the Andon, or is a board between two laps.
        report = run.report()
        return int(bool(report.andon or report.inbox))
    newly_cancelled = row.status == "cancelled" and (row.finished_at or 0) >= since
    return int(row.status == "waiting" or newly_cancelled)


def _known(goals: Goals, entry: str) -> QueuedGoal:
    if found := goals.get(entry):
        return found
    raise BatonError(f"The queue has no goal {entry}. `baton queue` lists them, with their ids.")


def _in_line(goals: Goals, entry: str) -> QueuedGoal:
    found = _known(goals, entry)
    if found.state == "removed":
        raise BatonError(f"{found.id} has been removed from the queue.")
    if found.state == "started":
        raise BatonError(f"{found.id} has started, as {found.run}. `baton kill` stops a run.")
    return found
