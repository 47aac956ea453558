"""The engine's side: placing each job on a host, and bringing its result home."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from baton.git import refs
from baton.git.repository import Repository
from baton.model.agent import Failure, Outcome
from baton.model.config import AgentConfig, TemporalConfig
from baton.model.jobs import CheckResult, Crash, Job, Result, Site, TurnJob, TurnResult
from baton.model.run import Run
from baton.runners.folder import JobFolder
from baton.runners.local import LocalRunner
from baton.runners.temporal import mirror
from baton.runners.temporal.messages import (
    Address,
    Claim,
    Delivery,
    Patience,
    Queues,
    Receipt,
    Stop,
    StopReason,
    Ticket,
    skill_for,
)
from baton.runners.temporal.remote import Remote
from baton.runners.temporal.server import Server, UnansweredError

T = TypeVar("T")
_GLANCE = 0.5
_PING_SECONDS = 3.0


class Placement(Struct):
    """Saved before the host is asked to run the job, so that no other host ever is."""

    host: Address
    ticket: Ticket


_PLACEMENT = msgspec.json.Decoder(Placement)
_ADDRESS = msgspec.json.Decoder(Address)
_DELIVERY = msgspec.json.Decoder(Delivery)


class _Whereabouts:
    """The line that `status` shows for a job."""

    def __init__(self, folder: JobFolder) -> None:
        self._path, self._line = folder.whereabouts, ""

    def on(self, host: str, trouble: str | None = None) -> None:
        self.say(f"sent to {host}, and {trouble}" if trouble else f"on {host}")

    def say(self, text: str) -> None:
        line = " ".join(text.split())[:300]
        if line != self._line:
            draft = self._path.with_suffix(".new")
            draft.write_text(f"{line}\n", encoding="utf-8")
            draft.replace(self._path)
            self._line = line


class TemporalRunner:
    def __init__(self, site: Site, run: Run, config: TemporalConfig) -> None:
        self._site, self._run = site, run
        self._repo = Repository(Path(site.git_dir), Path(site.worktree))
        self._queues, self._patience = Queues(config), Patience(config)
        self._server = Server(config, self._repo.worktree)
        self._remote = Remote(self._repo, config.remote, run.id)
        self._local = LocalRunner(site)
        self._mailbox = Path(site.mailbox or site.jobs)
        # The address of each host that has had a job of this run, by name.
        self._hosts = JobFolder(Path(site.jobs).parent, "hosts")
        self._mutex = threading.Lock()
        self._mirrors: dict[Address, mirror.Mirror] = {}
        self._pings: dict[str, tuple[Future[bool], float, bool]] = {}
        self._used = False

    def run(self, job: Job) -> Result:
        folder = JobFolder(self._site.jobs, job.id)
        # External work is claimed on this machine. So was a job from before [temporal] was set.
        if folder.started.exists() or (isinstance(job, TurnJob) and job.agent.kind == "external"):
            return self._local.run(job)
        self._used = True
        if result := folder.result():
            return result
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.write("job", job)
        where = _Whereabouts(folder)
        placement = folder.read("placement", _PLACEMENT) or self._place(job, folder, where)
        if placement is None:
            return self._settle(job, folder, _lost(job, "stopped"))
        if receipt := self._await_receipt(folder, placement, where):
            return self._settle(job, folder, self._collect(job, folder, placement, receipt, where))
        # A host can die between pushing its result and saying so.
        if parcel := self._remote.result_of(job.id):
            result = self._collect(job, folder, placement, Receipt(parcel), where)
            self._settle(job, folder, result)
            self._tell_to_stop(placement, "collected")
            return result
        self._tell_to_stop(placement, "superseded")
        name = placement.host.name
        why = f"the attempt was lost: {name} stopped answering"
        return self._settle(job, folder, _lost(job, why, name))

    def _settle(self, job: Job, folder: JobFolder, result: Result) -> Result:
        """From here on, nothing that a host says of this job is heard."""
        folder.write("result", result)
        threading.Thread(target=self._remote.discard, args=(job.id,), daemon=True).start()
        return result

    def stop(self, job_id: str) -> None:
        folder = JobFolder(self._site.jobs, job_id)
        folder.ask_to_stop()
        # A job that is placed after this look carries the request on its ticket.
        if (placement := folder.read("placement", _PLACEMENT)) and not folder.result():
            self._tell_to_stop(placement, "cancelled")

    def close(self) -> None:
        self._local.close()
        if self._run.status == "done" and self._used:
            self._tidy_hosts()
        self._remote.close()
        self._server.close()
        if self._used:
            self._remote.sweep(keep=self._is_in_flight)

    def _is_in_flight(self, job_id: str) -> bool:
        folder = JobFolder(self._site.jobs, job_id)
        return folder.path.exists() and folder.result() is None

    def _tidy_hosts(self) -> None:
        hosts = (self._hosts.read(each.stem, _ADDRESS) for each in self._hosts.path.glob("*.json"))
        run = self._run.id
        told = [
            self._server.tell(
                "tidy", run, id=f"{run}/tidy/{host.id}", queue=self._queues.host(host)
            )
            for host in hosts
            if host
        ]
        with suppress(TimeoutError):
            for each in told:
                each.result(_PING_SECONDS)

    # Finding a host.

    def _place(self, job: Job, folder: JobFolder, where: _Whereabouts) -> Placement | None:
        """Send the job, and wait for a host to claim it. None if it is stopped first."""

        def glance() -> None:
            if folder.stopped:
                raise CancelledError
            where.say(self._remote.trouble or "looking for a host")

        try:
            parcel = self._remote.send(
                job.id, "job", _for_travel(job), _commits(job), base=job.commit, glance=glance
            )
            claim = Claim(job.id, self._run.id, skill_for(job), hold=self._patience.pickup)
            continuing = self._claim_session(job, claim, folder, where)
            host = continuing or self._claim_any(claim, folder, where)
        except CancelledError:
            if folder.stopped:
                return None
            raise
        if isinstance(job, TurnJob):
            folder.prompt.write_text(job.followup if continuing else job.prompt, encoding="utf-8")
        with self._mutex:
            if self._hosts.read(host.name, _ADDRESS) != host:
                self._hosts.path.mkdir(exist_ok=True)
                self._hosts.write(host.name, host)
        ticket = Ticket(job.id, self._run.id, self._run.slug, claim.skill, parcel)
        folder.write("placement", placement := Placement(host, ticket))
        return placement

    def _claim_session(
        self, job: Job, claim: Claim, folder: JobFolder, where: _Whereabouts
    ) -> Address | None:
        """The host that has the job's session, unless it is gone or declines."""
        if not (isinstance(job, TurnJob) and job.session and job.host):
            return None
        host = self._hosts.read(job.host, _ADDRESS)
        if host is None:
            return None
        with suppress(UnansweredError):
            return self._claim(
                replace(claim, session=job.session.id),
                self._queues.host(host),
                folder,
                lambda: where.say(self._server.trouble or f"waiting for {host.name}"),
            )
        return None

    def _claim_any(self, claim: Claim, folder: JobFolder, where: _Whereabouts) -> Address:
        def explain() -> None:
            wanted = claim.skill.removeprefix("agent/")
            listening = self._is_listening(claim.skill)
            wait = "waiting for a free host for" if listening else "no host is listening for"
            where.say(self._server.trouble or f"{wait} {wanted}")

        while True:
            with suppress(UnansweredError):
                return self._claim(claim, self._queues.claims(claim.skill), folder, explain)
            time.sleep(_GLANCE)

    def _claim(
        self, claim: Claim, queue: str, folder: JobFolder, explain: Callable[[], None]
    ) -> Address:
        shared = claim.session is None
        id = f"{claim.job}/{'claim' if shared else 'continue'}"
        answer = self._server.ask(
            "claim",
            claim,
            Address,
            id=id,
            queue=queue,
            pickup=None if shared else self._patience.heartbeat,
            limit=self._patience.heartbeat,
            retry=shared,
        )

        def glance() -> None:
            if folder.stopped:
                answer.cancel()
                self._server.withdraw(id)
            else:
                explain()

        return _await(answer, glance)

    def _is_listening(self, skill: str) -> bool:
        """Whether a host answered the last ping. The jobs that wait for one skill share them."""
        with self._mutex:
            ping, sent, listening = self._pings.get(skill, (None, 0.0, True))
            if ping and ping.done():
                listening = ping.exception() is None
            if ping is None or (ping.done() and time.monotonic() - sent > _PING_SECONDS):
                sent = time.monotonic()
                ping = self._server.ask(
                    "ping",
                    None,
                    bool,
                    id=f"{self._run.id}/ping/{skill}",
                    queue=self._queues.pings(skill),
                    pickup=_PING_SECONDS,
                    limit=_PING_SECONDS,
                )
            self._pings[skill] = ping, sent, listening
            return listening

    # Seeing it through.

    def _await_receipt(
        self, folder: JobFolder, placement: Placement, where: _Whereabouts
    ) -> Receipt | None:
        """Ask the host until it answers, or has twice in a row not even picked the question up."""
        host, job = placement.host, placement.ticket.job
        following = self._mirror(host)
        misses = 0

        def glance() -> None:
            where.on(host.name, self._server.trouble or following.trouble)

        with following.following(job, folder):
            while misses < 2:
                glance()
                answer = self._server.ask(
                    "run",
                    replace(placement.ticket, stopped=folder.stopped),
                    Receipt,
                    id=job,
                    queue=self._queues.host(host),
                    pickup=self._patience.pickup,
                    heartbeat=self._patience.heartbeat,
                    once=True,
                )
                try:
                    receipt = _await(answer, glance)
                    return receipt if receipt.parcel or receipt.error else None
                except UnansweredError as error:
                    misses = 0 if error.picked_up else misses + 1
                    if not error.timed_out:
                        where.on(host.name, f"it failed: {error}")
                        time.sleep(_PING_SECONDS)
        return None

    def _collect(
        self,
        job: Job,
        folder: JobFolder,
        placement: Placement,
        receipt: Receipt,
        where: _Whereabouts,
    ) -> Result:
        name = placement.host.name
        if receipt.parcel is None:
            return Crash(f"on {name}: {receipt.error}")
        delivery = self._remote.receive(
            receipt.parcel, _DELIVERY, lambda: where.on(name, self._remote.trouble)
        )
        self._unpack(job, folder, delivery)
        if isinstance(delivery.result, TurnResult):
            delivery.result.host = name
        elif isinstance(delivery.result, Crash):
            return Crash(f"on {name}: {delivery.result.error}")
        return delivery.result

    def _mirror(self, host: Address) -> mirror.Mirror:
        with self._mutex:
            if host not in self._mirrors:
                self._mirrors[host] = mirror.Mirror(
                    self._server,
                    self._queues.host(host),
                    self._run.id,
                    self._mailbox,
                    self._patience,
                )
            return self._mirrors[host]

    def _unpack(self, job: Job, folder: JobFolder, delivery: Delivery) -> None:
        git, private, result = self._repo.git, self._site.private_refs, delivery.result
        if delivery.kept:
            refs.update(git, *(refs.keep(private, commit) for commit in delivery.kept))
        if not isinstance(job, TurnJob):
            return
        for path, content in ((folder.prompt, delivery.prompt), (folder.reply, delivery.reply)):
            if content is not None:
                path.write_bytes(content)
        mirror.extend(folder.transcript, delivery.transcript)
        mirror.post(self._mailbox, delivery.letters)
        if isinstance(result, TurnResult) and result.commit:
            self._remote.fetch_large_files(result.commit)
            refs.save_work(git, job.branch, result.commit, private=private, parent=job.commit)

    def _tell_to_stop(self, placement: Placement, reason: StopReason) -> None:
        self._server.tell(
            "stop",
            Stop(placement.ticket, reason),
            id=f"{placement.ticket.job}/{reason}",
            queue=self._queues.host(placement.host),
        ).result()


def _await(answer: "Future[T]", glance: Callable[[], None]) -> T:
    while True:
        try:
            return answer.result(_GLANCE)
        except TimeoutError:
            glance()


def _for_travel(job: Job) -> Job:
    """The job without the agent's definition, which may hold keys. The host has its own."""
    return replace(job, agent=AgentConfig(job.agent.kind)) if isinstance(job, TurnJob) else job


def _commits(job: Job) -> list[str]:
    others = [*job.parents, *job.branches.values()] if isinstance(job, TurnJob) else []
    return [job.commit, *others]


def _lost(job: Job, why: str, host: str | None = None) -> Result:
    if isinstance(job, TurnJob):
        return TurnResult(outcome=Outcome(failure=Failure("unknown", why)), host=host)
    return CheckResult(lost=True)
