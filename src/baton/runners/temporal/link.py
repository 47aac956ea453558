"""The engine's line to one host, for as long as that host has jobs of the run."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from uuid import uuid4

from baton.files import replace_file
from baton.runners.folder import JobFolder
from baton.runners.temporal.messages import Address, Follow, Update
from baton.runners.temporal.server import Server


def post(mailbox: Path, letters: Mapping[str, bytes]) -> None:
    """A letter keeps its name, so the engine applies it once however often it comes."""
    for name, letter in letters.items():
        replace_file(mailbox / name, letter)


class Mirror:
    """A job's folder on the engine's machine."""

    def __init__(self, folder: JobFolder) -> None:
        self.folder, self._said = folder, ""
        #: Whether it is certain that no host has had permission to start the job.
        self.unstarted = False

    @property
    def seen(self) -> int:
        return self.folder.transcript.stat().st_size if self.folder.transcript.exists() else 0

    def say_on(self, host: str, trouble: str | None) -> None:
        self.say(f"sent to {host}, and {trouble}" if trouble else f"on {host}")

    def say(self, text: str) -> None:
        """Set the line that `status` shows for the job."""
        if text != self._said:
            replace_file(self.folder.whereabouts, f"{' '.join(text.split())[:300]}\n".encode())
            self._said = text


class Link:
    """Keeps one `follow` open, so that a host's jobs cost one request between them."""

    def __init__(self, server: Server, host: Address, run: str, mailbox: Path) -> None:
        #: The host's last answer.
        self.news = Update()
        self._server, self._host, self._run, self._mailbox = server, host, run, mailbox
        self._jobs: dict[str, Mirror] = {}
        self._stopped: set[str] = set()
        self._mutex = threading.Lock()
        self._is_open = False

    def add(self, job: str, mirror: Mirror) -> None:
        mirror.say_on(self._host.name, None)
        with self._mutex:
            self._jobs[job] = mirror
            self._stopped |= {job} if mirror.folder.stopped else set()
            if not self._is_open:
                self._is_open = True
                threading.Thread(target=self._follow, daemon=True).start()

    def stop(self, job: str) -> None:
        with self._mutex:
            self._stopped |= {job} & self._jobs.keys()

    def remove(self, job: str) -> None:
        """From now on the job gets no permission to start, and its folder is not written to."""
        with self._mutex:
            del self._jobs[job]
            self._stopped.discard(job)

    def _follow(self) -> None:
        news = Update()
        while request := self._answer(news):
            try:
                is_stale = partial(self._glance, request)
                fresh = self._server.ask(
                    self._host, "follow", uuid4().hex, request, Update, unless=is_stale
                )
                news = self._note(fresh) if fresh else Update()
            except CancelledError:
                return
            except OSError:  # The engine's own next step reports a full disk.
                news = Update()
                time.sleep(1)

    def _answer(self, news: Update) -> Follow | None:
        with self._mutex:
            if not self._jobs:
                self._is_open = False
                return None
            may_start = dict.fromkeys(news.ready, False)
            for job in may_start.keys() & self._jobs.keys():
                if not self._jobs[job].folder.is_called_off:
                    may_start[job], self._jobs[job].unstarted = True, False
            offsets = {job: mirror.seen for job, mirror in self._jobs.items()}
            stopped, taken = list(self._stopped), list(news.letters)
        return Follow(self._run, offsets, stopped, taken, may_start, news.at, self.news.trouble)

    def _glance(self, request: Follow) -> bool:
        """Show how things stand, and return whether the request is out of date."""
        with self._mutex:
            for mirror in self._jobs.values():
                mirror.say_on(self._host.name, self._server.trouble or self.news.trouble)
            # A new turn ends the request from the host's side, when it asks for permission.
            begun = {job for job, mirror in self._jobs.items() if not mirror.unstarted}
            return bool(begun - {*request.offsets} or self._stopped - {*request.stopped})

    def _note(self, news: Update) -> Update:
        post(self._mailbox, news.letters)
        with self._mutex:
            for job, mirror in self._jobs.items():
                mirror.say_on(self._host.name, news.trouble)
                if excerpt := news.transcripts.get(job):
                    excerpt.add_to(mirror.folder.transcript)
        self.news = news
        return news
