"""A follower's own copy of the run, reloaded less often the larger the run is."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from baton.model.state import State
from baton.store.database import Store

# Reading may take this share of the processor, however large the run.
_SHARE = 0.02


class Reader:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._state: State | None = None
        #: The store's revision when the last `state` was loaded.
        self.revision: int | None = None
        self._due = 0.0
        #: Whether the last `state` was older than the store.
        self.behind = False

    def state(self, *, now: bool = False) -> State:
        """The state, reloaded if the store has changed and, unless `now`, a pause has passed."""
        revision = self.store.revision()
        if self._state is None or (
            revision != self.revision and (now or time.monotonic() >= self._due)
        ):
            # The old copy goes first, since a large run's takes tens of megabytes.
            self._state, self._due = None, time.monotonic()
            with self.charged():
                self._state, self.revision = self.store.load(), revision
            self._state.now = time.time()
        self.behind = revision != self.revision
        return self._state

    @contextmanager
    def charged(self) -> Iterator[None]:
        """Count the block's time as part of the last reload, which delays the next one."""
        began = time.thread_time()
        yield
        self._due += (time.thread_time() - began) / _SHARE
