"""The thread that every follower runs on."""

import threading
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack, closing

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.events import Command, Remark
from baton.model.state import State
from baton.runners.folder import disk_is_full
from baton.secrets import clip
from baton.store.database import Store
from baton.store.home import Home
from baton.store.mailbox import Mailbox
from baton.team.reader import Reader


class Watcher(ABC):
    """Calls `look` now and then, and at once when `mark` changes.

    `live` is the engine's own state. Only the methods that the engine calls may read it.
    """

    #: What attention.log calls it.
    name: str
    #: Seconds before the first look, and the longest that `close` waits for the last.
    delay = 0.0
    patience = 2.0

    def __init__(self, home: Home, repo: Repository, live: State) -> None:
        self.home, self.repo, self.live = home, repo, live
        self.settled = False
        self.closing = threading.Event()
        self.mailbox = Mailbox(home)
        #: Locks and files that are released when the thread ends.
        self.held = ExitStack()
        self._wake = threading.Event()
        self._mark: object = None
        self._asked = self._answered = 0
        self._thread = threading.Thread(target=self._run, daemon=True, name=self.name)

    @abstractmethod
    def look(self, reader: Reader) -> float:
        """Do what is due. Returns the seconds until the next look."""

    def mark(self) -> object:
        """A cheap summary of `live`. When it changes, `look` is called at once."""
        return self.live.run.finished_at

    def finish(self, reader: Reader) -> None:  # noqa: B027
        """Take a last look, now that the engine is exiting."""

    def poke(self) -> None:
        self.settled = self.live.run.status != "running"
        if (mark := self.mark()) != self._mark:
            self._mark = mark
            self._asked += 1
            self._wake.set()
        if self._thread.ident is None:
            self._thread.start()

    def busy(self) -> bool:
        return self._answered != self._asked and self._thread.is_alive()

    def listens(self) -> bool:
        return False

    def close(self) -> None:
        self.closing.set()
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(self.patience)

    def send(self, command: Command) -> None:
        """Have the engine apply a command, or leave it for the next. Raises if it is refused."""
        if self.repo.has_moved():
            return  # The engine is about to stop, and a letter would make the old path again.
        letter = self.mailbox.post(command)
        while not (receipt := self._store.receipt(letter)):
            if self.closing.wait(0.01):
                return
        if receipt[0]:
            raise BatonError(receipt[0])

    def remark(self, message: str, task: str | None = None) -> None:
        self.send(Remark(clip(" ".join(message.split()), 1000), task))

    def _run(self) -> None:
        try:
            self._follow()
        except Exception as error:
            # A full disk has no room for a remark, and the engine reports it anyway.
            if not disk_is_full(error):
                raise

    def _follow(self) -> None:
        with closing(Store.open(self.home.database)) as self._store, self.held:
            reader, pause = Reader(self._store), self.delay
            try:
                while True:
                    self._wake.wait(pause)
                    self._wake.clear()
                    if self.closing.is_set():
                        break
                    asked, began = self._asked, time.thread_time()
                    pause = self.look(reader)
                    if reader.behind:
                        pause = min(pause, 1.0)
                    elif self._answered != asked:
                        self._answered = asked
                        self.mailbox.ring()
                    if not self.settled:
                        # Resting in proportion to the work leaves the processor to the engine.
                        self.closing.wait(min(0.5, 20 * (time.thread_time() - began)))
                self.finish(reader)
            except Exception as error:
                self.remark(f"{self.name} is off until the next engine starts: {error!r}")
