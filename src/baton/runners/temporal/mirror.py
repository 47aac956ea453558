"""Keeping the engine's copy of what a host's agents are doing: their transcripts and letters."""

import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from baton.files import replace_file
from baton.model.agent import Activity
from baton.runners.folder import JobFolder
from baton.runners.temporal.messages import Excerpt, Follow, HostNews, Patience
from baton.runners.temporal.server import Server, UnansweredError

_INTERVAL = 0.5


def extend(transcript: Path, excerpt: Excerpt) -> None:
    """Add whatever the transcript lacks of an excerpt."""
    with transcript.open("ab") as file:
        overlap = file.tell() - excerpt.offset
        if overlap < 0:
            gap = Activity("log", f"[{-overlap:,} bytes are only on the host]", time.time())
            file.write(msgspec.json.encode(gap) + b"\n")
        file.write(excerpt.lines[max(overlap, 0) :])


def post(mailbox: Path, letters: Mapping[str, bytes]) -> None:
    """A letter keeps its name, so the engine applies it once however often it comes."""
    for name, letter in letters.items():
        replace_file(mailbox / name, letter)


class HostMirror:
    """Follows one host. One activity at a time brings the news of all of the run's jobs there."""

    def __init__(
        self, server: Server, queue: str, run: str, mailbox: Path, patience: Patience
    ) -> None:
        #: What the host last said was holding it up.
        self.trouble: str | None = None
        self._server, self._queue, self._run = server, queue, run
        self._mailbox, self._patience = mailbox, patience
        self._mutex = threading.Lock()
        self._folders: dict[str, JobFolder] = {}
        self._following = False

    @contextmanager
    def following(self, job: str, folder: JobFolder) -> Iterator[None]:
        with self._mutex:
            self._folders[job] = folder
            if not self._following:
                self._following = True
                threading.Thread(target=self._follow, daemon=True).start()
        try:
            yield
        finally:
            with self._mutex:
                del self._folders[job]

    def _follow(self) -> None:
        taken: list[str] = []
        with suppress(CancelledError):
            while True:
                time.sleep(_INTERVAL)
                with self._mutex:
                    if not self._folders:
                        self._following, self.trouble = False, None
                        return
                    offsets = {job: _size(each.transcript) for job, each in self._folders.items()}
                # Each job notices a lost host or a full disk for itself, and reports it.
                with suppress(UnansweredError, OSError):
                    taken = self._take(self._ask(Follow(self._run, offsets, taken)))

    def _ask(self, follow: Follow) -> HostNews:
        return self._server.ask(
            "follow",
            follow,
            HostNews,
            id=f"{self._run}/follow/{self._queue}",
            queue=self._queue,
            pickup=self._patience.pickup,
            heartbeat=self._patience.heartbeat,
        ).result()

    def _take(self, news: HostNews) -> list[str]:
        self.trouble = news.trouble
        with self._mutex:
            for job, excerpt in news.transcripts.items():
                folder = self._folders.get(job)
                if folder and excerpt.offset <= _size(folder.transcript):
                    extend(folder.transcript, excerpt)
        post(self._mailbox, news.letters)
        return list(news.letters)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
