"""The mirror inside an engine. What it leaves unsent is handed over to another process."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from baton.git.repository import Repository
from baton.model.state import State
from baton.store.home import Home
from baton.team.reader import Reader
from baton.team.slack.thread import posting_lock
from baton.team.watcher import Watcher

if TYPE_CHECKING:
    from baton.team.slack.mirror import SlackMirror

# An exiting engine waits this long for Slack, if Slack answers quickly and little is left to send.
_GRACE = 6.0
_STALLED = 1.5
_LISTENS_FOR = 12 * 3600.0


class SlackFollower(Watcher):
    name = "Slack"

    def __init__(
        self, home: Home, repo: Repository, live: State, *, hand_over: Callable[[Home], None]
    ) -> None:
        super().__init__(home, repo, live)
        self._hand_over = hand_over
        self._mirror: SlackMirror | None = None
        self._marked_at = time.monotonic()
        self._backlog = 0
        self._finished = False

    def poke(self) -> None:
        if not self.settled:
            self._marked_at = time.monotonic()
        super().poke()

    def _is_stalled(self) -> bool:
        since = self._mirror and self._mirror.slack.calling_since
        return bool(since and time.monotonic() - since > _STALLED)

    def busy(self) -> bool:
        left = self._marked_at + _GRACE - time.monotonic()
        if not self.settled or left < 0 or self._is_stalled():
            return False
        return super().busy() or 0 < self._backlog <= _GRACE

    def listens(self) -> bool:
        asking = self.live.run.status == "waiting" and bool(self.live.inbox)
        refused = self._mirror is not None and self._mirror.is_refused
        return asking and not refused and time.monotonic() - self._marked_at < _LISTENS_FOR

    def look(self, reader: Reader) -> float:
        if self._mirror is None:
            from baton.team.slack.mirror import SlackMirror

            if not self.held.enter_context(posting_lock(self.home, self.closing.is_set)):
                return 0.0
            self._mirror = SlackMirror(self.home, self.repo, self.send, listens=True)
        pause = self._mirror.step(reader, now=self.settled)
        self._mirror.plan(reader, now=self.settled)
        before, self._backlog = (
            self._backlog,
            0 if self._mirror.slack.outages else self._mirror.backlog,
        )
        if before and not self._backlog:
            self.mailbox.ring()
        return pause

    def finish(self, reader: Reader) -> None:
        if mirror := self._mirror:
            mirror.plan(reader, now=True)
            self._finished = not (mirror.backlog or mirror.owes_comments)

    def close(self) -> None:
        if self._is_stalled():
            self.patience = 0.0
        super().close()
        if not self._finished:
            self._hand_over(self.home)
