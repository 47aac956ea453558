"""Working through the queue: a run for each goal that has a place, and an engine for each run."""

import fcntl
import os
import select
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import BinaryIO

from baton.background import engine_restarter
from baton.errors import BatonError
from baton.git.repository import Repository
from baton.lifecycle import queue_limits, queueing
from baton.signals import listen, try_lock
from baton.store import shared
from baton.store.home import Home
from baton.store.roster import Roster

# An engine rings when it gives up its place. One that is killed is found by looking.
_POLL_SECONDS = 0.5


class QueueLoop:
    """Any number of processes may run this. One has the lock and acts, and the rest stand by."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._db = shared.connect(repo.git_dir, write=True)
        self._roster = Roster(repo.git_dir, self._db)

    def work(self, lock: BinaryIO, until: Callable[[bool], bool]) -> None:
        """Go on until `until`, which is told whether the queue has nothing left to run."""
        with closing(self._db), ExitStack() as stack:
            bell = listen(shared.SharedFolder(self._repo.git_dir).bell)
            stack.callback(os.close, bell)
            while not self._repo.has_moved():
                mine = try_lock(lock)
                moved = mine and self._advance()
                if until(self._is_idle()):
                    # Whoever adds a goal and then finds the lock held counts on this process.
                    fcntl.flock(lock, fcntl.LOCK_UN)
                    if until(self._is_idle()):
                        return
                elif not mine:
                    time.sleep(_POLL_SECONDS / 5)
                elif not moved and select.select([bell], [], [], _POLL_SECONDS)[0]:
                    os.read(bell, 4096)

    def _is_idle(self) -> bool:
        return not self._roster.queue_is_at_work()

    def _advance(self) -> bool:
        queue_limits.follow(self._repo.git_dir, self._roster)
        moved = queueing.start_next(self._repo, self._db)
        for row in self._roster.contenders():
            if row.queued and row.slug and not self._roster.is_live(row):
                self._give_engine(Home(self._repo.git_dir, row.slug), row.id)
        return moved

    def _give_engine(self, home: Home, run_id: str) -> None:
        if not home.database.exists():
            self._roster.withdraw(run_id)
            return
        try:
            engine_restarter.start(home)
        except (BatonError, OSError, subprocess.CalledProcessError) as error:
            killed = isinstance(error, subprocess.CalledProcessError) and error.returncode < 0
            if not killed:
                self._roster.note_problem(home.slug, str(error))
