"""A follower that is made, and imported, only once the run has a use for it."""

import time
from collections.abc import Callable

from baton.engine.follower import Follower
from baton.model.state import State


class LazyFollower:
    """A plan edit, a planner or a second `baton run` can make it needed at any time."""

    def __init__(
        self, live: State, needed: Callable[[State], object], make: Callable[[], Follower]
    ) -> None:
        self._live, self._needed, self._make = live, needed, make
        self._follower: Follower | None = None
        self._due = 0.0

    def poke(self) -> None:
        self._consider(now=self._live.run.status != "running")
        if self._follower:
            self._follower.poke()

    def _consider(self, *, now: bool) -> None:
        if self._follower is None and (now or time.monotonic() >= self._due):
            self._due = time.monotonic() + 1
            if self._needed(self._live):
                self._follower = self._make()
                self._follower.poke()

    def busy(self) -> bool:
        self._consider(now=False)
        return self._follower is not None and self._follower.busy()

    def listens(self) -> bool:
        return self._follower is not None and self._follower.listens()

    def close(self) -> None:
        if self._follower:
            self._follower.close()
