"""Listening for reviews on behalf of every run of a repository that has no engine.

One request lists the pull requests that have changed, however many are open. The run that one of
those belongs to is given an engine, which does the rest. So listening holds no run's lock, no place
in the queue, and nothing that keeps the machine awake.
"""

import fcntl
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from sqlite3 import Error as DatabaseError
from subprocess import SubprocessError
from typing import BinaryIO

from baton.engine import writer
from baton.errors import BatonError
from baton.git.command import GitError
from baton.model.events import Remark
from baton.signals import try_lock
from baton.store.home import Home
from baton.store.pulls import Pull, ledger_of
from baton.team.forges import Forge, connect, locate
from baton.team.forges.protocol import ForgeError
from baton.team.pulls import faults
from baton.team.pulls.listened import ListenedRun, listened

# A forge's clock is not this machine's, and its listing may lag behind its clock.
_SKEW, _LAG = 86400.0, 60.0
# An engine that could not start, or did not finish, is not tried again any sooner.
_WAKE_AGAIN = 60.0


class _Feed:
    """When each pull request of one repository on a forge was last updated."""

    def __init__(self, forge: Forge, since: float) -> None:
        self.forge, self._since = forge, since
        self.updated: dict[int, float] = {}
        # By commit, when CI is next asked about it.
        self._ci_due: dict[str, float] = {}

    def refresh(self) -> None:
        for each in self.forge.pulls_updated(self._since):
            self.updated[each.number] = each.updated_at
            self._since = max(self._since, each.updated_at - _LAG)

    def has_failed(self, pull: Pull) -> bool:
        """A late failure of CI updates no pull request, so it is asked for, ever more seldom."""
        now = time.time()
        if pull.may_yet_fail and now >= self._ci_due.get(pull.sent, 0):
            self._ci_due[pull.sent] = now + max(60.0, (now - pull.pushed_at) / 4)
            with suppress(ForgeError):
                return any(each.result == "failed" for each in self.forge.checks(pull.sent))
        return False


class ReviewListener:
    """`wake` gives a run an engine."""

    def __init__(self, git_dir: Path, wake: Callable[[Home], object]) -> None:
        self._git_dir, self._wake = git_dir, wake
        # These are by the plan's `repoUrl`, which is nearly always the same.
        self._feeds: dict[str | None, _Feed] = {}
        self._refused: set[str | None] = set()
        self._failures: dict[str | None, int] = {}
        # By run: the updates that it was last woken for, and when it may be woken for no new one.
        self._woken: dict[str, tuple[dict[int, float] | None, float]] = {}
        self._active_at = time.time()

    def work(self, lock: BinaryIO) -> None:
        """Go on for as long as any run is listened for."""
        while try_lock(lock):
            while runs := self._runs():
                time.sleep(self._look(runs))
            # An engine that has just exited, and found the lock held, counts on this process.
            fcntl.flock(lock, fcntl.LOCK_UN)
            if not self._runs():
                return

    def _runs(self) -> list[ListenedRun]:
        """A listener that is refused gives up, so that one with a better token can take over."""
        runs = listened(Home.all(self._git_dir))
        return [run for run in runs if run.book.repo_url not in self._refused]

    def _look(self, runs: list[ListenedRun]) -> float:
        """Wake the runs that have news. Returns the seconds until the next look."""
        pause = 0.0
        # An engine that met a rate limit has left word of when it ends.
        due = [run for run in runs if not run.is_taken and time.time() >= run.book.retry_at]
        for url in {run.book.repo_url for run in due}:
            group = [run for run in runs if run.book.repo_url == url]
            resting = [run for run in due if run.book.repo_url == url]
            try:
                feed = self._feeds.get(url) or self._feeds.setdefault(url, _feed_for(group))
                feed.refresh()
            except (BatonError, GitError) as error:
                pause = max(pause, self._fail(url, resting, error))
                continue
            self._failures[url] = 0
            for run in resting:
                if faults.OUTAGE in run.book.told and not run.book.faults:
                    _tell(run.home, None)
                self._consider(run, feed)
        return max(pause, min(60.0, 2 + (time.time() - self._active_at) / 10))

    def _fail(self, url: str | None, runs: list[ListenedRun], error: Exception) -> float:
        wait = faults.least_wait(error)
        failures = self._failures[url] = self._failures.get(url, 0) + 1
        if wait is None:
            self._refused.add(url)
        # A single dropped request, as when a laptop wakes, is not worth a word.
        for run in runs if wait is None or failures > 2 else ():
            _tell(run.home, error)
        return wait or 0.0

    def _consider(self, run: ListenedRun, feed: _Feed) -> None:
        now, book = time.time(), run.book
        updates = {
            pull.number: at
            for pull in book.by_branch.values()
            if (at := feed.updated.get(pull.number, 0)) > pull.heard
        }
        told, again_at = self._woken.get(run.home.slug, ({}, 0.0))
        is_news = bool(updates) and told is not None and updates != told
        is_due = (book.unfinished or told is None) and now >= again_at
        failed = [pull for pull in book.by_branch.values() if feed.has_failed(pull)]
        if not (is_news or is_due or failed):
            return
        try:
            self._wake(run.home)
        except (BatonError, OSError, SubprocessError) as error:
            self._woken[run.home.slug] = None, now + 15 * _WAKE_AGAIN
            _tell(run.home, BatonError(f"its engine did not start ({error})"))
        else:
            self._woken[run.home.slug], self._active_at = (updates, now + _WAKE_AGAIN), now


def _feed_for(runs: list[ListenedRun]) -> _Feed:
    pulls = [pull for run in runs for pull in run.book.by_branch.values() if pull.is_open]
    since = min((pull.heard or pull.pushed_at - _SKEW for pull in pulls), default=None)
    forge = connect(locate(runs[0].repo, runs[0].book.repo_url))
    return _Feed(forge, since or time.time() - _SKEW)


def _tell(home: Home, error: Exception | None) -> None:
    """With no error an outage has passed, so the next one is news."""
    if not home.database.exists():
        return
    # The run can be archived at any moment, and its ledger belongs to whoever writes its store.
    with suppress(BatonError, OSError, DatabaseError):
        with home.writing() as mine:
            if not mine:
                return
            ledger = ledger_of(home)
            news = error and faults.news(ledger.data.told, "No word from reviewers", error)
            if not error:
                ledger.data.told.discard(faults.OUTAGE)
            ledger.save()
        if news:
            writer.send(home, Remark(news), if_applied_here=lambda *_: None)
