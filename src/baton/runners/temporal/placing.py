"""Finding a host for a job, and saying meanwhile what the job waits for."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from baton.files import replace_file
from baton.model.jobs import Job, TurnJob
from baton.runners.folder import JobFolder
from baton.runners.temporal.messages import Address, Patience, Queues, SlotRequest, skill_for
from baton.runners.temporal.server import Server, UnansweredError

T = TypeVar("T")
_GLANCE = 0.5
_PING_SECONDS = 3.0
_ADDRESS = msgspec.json.Decoder(Address)


def wait_for(answer: "Future[T]", glance: Callable[[], None]) -> T:
    while True:
        try:
            return answer.result(_GLANCE)
        except TimeoutError:
            glance()


class Whereabouts:
    """The line that `status` shows for a job."""

    def __init__(self, folder: JobFolder) -> None:
        self._path, self._line = folder.whereabouts, ""

    def on(self, host: str, trouble: str | None = None) -> None:
        self.say(f"sent to {host}, and {trouble}" if trouble else f"on {host}")

    def say(self, text: str) -> None:
        line = " ".join(text.split())[:300]
        if line != self._line:
            replace_file(self._path, f"{line}\n".encode())
            self._line = line


class Found(NamedTuple):
    host: Address
    has_session: bool = False


class _Ping(NamedTuple):
    answer: "Future[bool]"
    sent: float
    last_answered: bool


class Placer:
    def __init__(
        self, server: Server, queues: Queues, patience: Patience, run: str, home: Path
    ) -> None:
        self._server, self._queues, self._patience, self._run = server, queues, patience, run
        # The address of each host that has had a job of this run.
        self._hosts = JobFolder(home, "hosts")
        self._mutex = threading.Lock()
        self._pings: dict[str, _Ping] = {}

    def hosts(self) -> list[Address]:
        found = (self._hosts.read(each.stem, _ADDRESS) for each in self._hosts.path.glob("*.json"))
        return list(filter(None, found))

    def find(self, job: Job, folder: JobFolder, where: Whereabouts, *, resumed: bool) -> Found:
        """Wait for a host to claim the job. Raises CancelledError if the job is stopped first."""
        claim = SlotRequest(job.id, self._run, skill_for(job), hold=self._patience.pickup)
        if isinstance(job, TurnJob) and job.session and job.host:
            # Two clones on one machine have the same name by default.
            for host in (each for each in self.hosts() if each.name == job.host):
                if self._ask_one(host, replace(claim, session=job.session.id), folder, where):
                    return Found(host, has_session=True)
        host = self._ask_all(claim, folder, where, once=resumed)
        # The answer may be one given to an earlier engine, so check that the slot is held.
        if resumed and not self._ask_one(host, claim, folder, where):
            host = self._ask_all(claim, folder, where, once=False)
        with self._mutex:
            if self._hosts.read(host.id, _ADDRESS) != host:
                self._hosts.path.mkdir(exist_ok=True)
                self._hosts.write(host.id, host)
        return Found(host)

    def _ask_one(
        self, host: Address, claim: SlotRequest, folder: JobFolder, where: Whereabouts
    ) -> bool:
        id, seconds = f"{claim.job}/claim/{host.id}", self._patience.heartbeat
        queue = self._queues.host(host)
        answer = self._server.ask(
            "claim", claim, Address, id=id, queue=queue, pickup=seconds, limit=seconds
        )
        with suppress(UnansweredError):
            return bool(self._wait(answer, id, folder, where, lambda: f"waiting for {host.name}"))
        return False

    def _ask_all(
        self, claim: SlotRequest, folder: JobFolder, where: Whereabouts, *, once: bool
    ) -> Address:
        def explain() -> str:
            listening = self._is_listening(claim.skill)
            wait = "waiting for a free host for" if listening else "no host is listening for"
            return f"{wait} {claim.skill.removeprefix('agent/')}"

        id = f"{claim.job}/claim"
        while True:
            answer = self._server.ask(
                "claim",
                claim,
                Address,
                id=id,
                queue=self._queues.claims(claim.skill),
                limit=self._patience.heartbeat,
                retry=True,
                once=once,
            )
            with suppress(UnansweredError):
                return self._wait(answer, id, folder, where, explain)
            time.sleep(_GLANCE)

    def _wait(
        self,
        answer: "Future[Address]",
        id: str,
        folder: JobFolder,
        where: Whereabouts,
        explain: Callable[[], str],
    ) -> Address:
        def glance() -> None:
            if folder.is_called_off:
                answer.cancel()
                self._server.withdraw(id)
            else:
                where.say(self._server.trouble or explain())

        return wait_for(answer, glance)

    def _is_listening(self, skill: str) -> bool:
        """Whether a host answered the last ping. The jobs that wait for one skill share them.

        The server's own list of pollers would not do: it keeps the dead, and drops the busy.
        """
        with self._mutex:
            ping, answered = self._pings.get(skill), True
            if ping and not ping.answer.done():
                return ping.last_answered
            if ping:
                answered = ping.answer.exception() is None
            if ping is None or time.monotonic() - ping.sent > _PING_SECONDS:
                answer = self._server.ask(
                    "ping",
                    None,
                    bool,
                    id=f"{self._run}/ping/{skill}",
                    queue=self._queues.pings(skill),
                    pickup=_PING_SECONDS,
                    limit=_PING_SECONDS,
                )
                self._pings[skill] = _Ping(answer, time.monotonic(), answered)
            return answered
