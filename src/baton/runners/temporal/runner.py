"""The engine's side: placing each job on a host, and bringing its result home."""

import threading
import time
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from temporalio.client import ActivityFailureError
from temporalio.common import ActivityIDReusePolicy
from temporalio.exceptions import TimeoutError as ActivityTimeoutError
from temporalio.exceptions import TimeoutType

from baton.agents import registry
from baton.git import refs
from baton.git.repository import Repository
from baton.model.agent import Failure, Outcome
from baton.model.config import AgentConfig, TemporalConfig
from baton.model.jobs import CheckResult, Crash, Job, Result, Site, TurnJob, TurnResult
from baton.model.run import RunInfo
from baton.runners import committing
from baton.runners.folder import JobFolder
from baton.runners.local import LocalRunner
from baton.runners.temporal.messages import (
    Address,
    Delivery,
    Heartbeat,
    Patience,
    Queues,
    Receipt,
    SlotOffer,
    SlotRequest,
    StopReason,
    StopRequest,
    Ticket,
    skill_for,
)
from baton.runners.temporal.mirror import Mirror, extend
from baton.runners.temporal.remote import Remote
from baton.runners.temporal.server import Server

_FAREWELL_SECONDS = 3.0
# How many heartbeats the engine reads in a second, over all of its jobs.
_READS = 20


class Placement(Struct):
    """Saved before the host is asked to run the job, so that no other host ever is."""

    host: Address
    ticket: Ticket


_ADDRESS = msgspec.json.Decoder(Address)
_PLACEMENT = msgspec.json.Decoder(Placement)
_DELIVERY = msgspec.json.Decoder(Delivery)


class TemporalRunner:
    def __init__(self, site: Site, run: RunInfo, config: TemporalConfig) -> None:
        self._site, self._run = site, run
        self._repo = Repository(Path(site.git_dir), Path(site.worktree))
        self._queues, self._patience = Queues(config), Patience(config)
        self._server = Server(config, self._repo.worktree)
        self._remote = Remote(self._repo, config.remote, run.id)
        self._local = LocalRunner(site)
        # The address of each host that has had a job of this run.
        self._hosts = JobFolder(Path(site.jobs).parent, "hosts")
        # Each with the job's parcel. They last only seconds, so they are not saved.
        self._offers: dict[str, tuple[SlotOffer, str]] = {}
        self._followed: set[str] = set()
        # The jobs that wait in the same second share one look at the roll.
        self._roll = lru_cache(1)(lambda _: " ".join(self._server.pollers(self._queues.roll)))
        self._mutex = threading.Lock()
        self._used = False

    def find_host(self, job: Job) -> list[str] | None:
        mirror = self._mirror(job.id)
        if self._stays_here(job, mirror.folder):
            return []
        self._used = True
        mirror.folder.write("job", job)

        def glance() -> None:
            if mirror.folder.is_called_off:
                raise CancelledError
            mirror.say(self._remote.trouble or "looking for a host")

        try:
            sent = _for_travel(job, self._repo)
            parcel = self._remote.send(
                job.id, "job", sent, _commits(sent), base=job.commit, glance=glance
            )
            offer = self._await_offer(job, mirror)
        except CancelledError:
            if not mirror.folder.is_called_off:
                raise
            self._settle(job, mirror, _never_started(job))
            return None
        self._offers[job.id] = offer, parcel
        return offer.ended

    def run(self, job: Job) -> Result:
        mirror = self._mirror(job.id)
        if self._stays_here(job, mirror.folder):
            return self._local.run(job)
        self._used = True
        if result := mirror.folder.result():
            return result
        placement = mirror.folder.read("placement", _PLACEMENT) or self._place(job, mirror)
        if placement is None:
            return self._settle(job, mirror, _never_started(job))
        name = placement.host.name
        self._followed.add(job.id)
        receipt = self._await_receipt(placement, mirror)
        self._followed.remove(job.id)
        if receipt != Receipt():
            return self._settle(job, mirror, self._collect(job, mirror, name, receipt))
        # A host can die between pushing its result and saying so.
        if parcel := self._remote.result_of(job.id):
            result = self._settle(job, mirror, self._collect(job, mirror, name, Receipt(parcel)))
            self._tell_to_stop(placement, "collected")
            return result
        self._tell_to_stop(placement, "superseded")
        return self._settle(job, mirror, _lost(job, name))

    def stop(self, job_id: str) -> None:
        JobFolder(self._site.jobs, job_id).ask_to_stop()

    def withdraw(self, job_id: str) -> None:
        self._mirror(job_id).folder.withdrawn.touch()

    def close(self) -> None:
        self._local.close()
        if self._run.status == "done" and self._used:
            self._tidy_hosts()
        self._remote.close()
        self._server.close()
        if self._used:
            self._remote.sweep(keep=self._is_in_flight)

    def _mirror(self, job_id: str) -> Mirror:
        folder = JobFolder(self._site.jobs, job_id)
        folder.path.mkdir(parents=True, exist_ok=True)
        return Mirror(folder, Path(self._site.mailbox or self._site.jobs))

    def _stays_here(self, job: Job, folder: JobFolder) -> bool:
        """No host takes external work, or a job that began here before [temporal] was set."""
        leased = isinstance(job, TurnJob) and registry.driver_class(job.agent.kind).leased
        return leased or folder.started.exists()

    def _settle(self, job: Job, mirror: Mirror, result: Result) -> Result:
        """Store the job's result for good. Whatever a host says of it later is ignored."""
        mirror.folder.write("result", result)
        self._offers.pop(job.id, None)
        threading.Thread(target=self._remote.discard, args=(job.id,), daemon=True).start()
        return result

    def _is_in_flight(self, job_id: str) -> bool:
        folder = JobFolder(self._site.jobs, job_id)
        return folder.path.exists() and folder.result() is None

    def _known_hosts(self) -> list[Address]:
        found = (self._hosts.read(each.stem, _ADDRESS) for each in self._hosts.path.glob("*.json"))
        return list(filter(None, found))

    def _tidy_hosts(self) -> None:
        run, queue = self._run.id, self._queues.host
        told = [
            self._server.tell("tidy", run, id=f"{run}/tidy/{host.id}", task_queue=queue(host))
            for host in self._known_hosts()
        ]
        wait(told, timeout=_FAREWELL_SECONDS)

    def _await_offer(self, job: Job, mirror: Mirror) -> SlotOffer:
        """Raises CancelledError if the job is called off first."""
        request = SlotRequest(job.id, self._run.id, skill_for(job))

        def ask(request: SlotRequest, host: Address | None = None) -> SlotOffer:
            id = f"{job.id}/offer/{host.id if host else 'any'}"

            def glance() -> None:
                if mirror.folder.is_called_off:
                    self._server.terminate(id)
                    raise CancelledError
                mirror.say(self._server.trouble or self._explain_wait(request.skill, host))

            return self._server.ask(
                "offer",
                request,
                SlotOffer,
                glance=glance,
                id=id,
                task_queue=self._queues.host(host) if host else self._queues.offers(request.skill),
                schedule_to_start_timeout=self._patience.heartbeat if host else None,
                heartbeat_timeout=self._patience.heartbeat,
            )

        if isinstance(job, TurnJob) and job.session:
            # Two clones on one machine have the same name by default.
            for host in (each for each in self._known_hosts() if each.name == job.host):
                with suppress(ActivityFailureError):
                    return ask(replace(request, session=job.session.id), host)
        while True:
            # Temporal retries this one, so it fails only if it is ended by hand or was withdrawn.
            with suppress(ActivityFailureError):
                return ask(request)

    def _explain_wait(self, skill: str, host: Address | None) -> str:
        if host:
            return f"waiting for {host.name}"
        with self._mutex:
            listening = skill in self._roll(int(time.monotonic())).split()
        wait = "waiting for a free host for" if listening else "no host is listening for"
        return f"{wait} {skill.removeprefix('agent/')}"

    def _place(self, job: Job, mirror: Mirror) -> Placement | None:
        """Bind the job to the host that offered it a slot. None if it must not start after all."""
        if not isinstance(job, TurnJob):
            self.find_host(job)
        # A turn whose offer went with an earlier engine goes back to the rules.
        if job.id not in self._offers or mirror.folder.is_called_off:
            return None
        (offer, parcel), folder = self._offers[job.id], mirror.folder
        ticket = Ticket(job.id, self._run.id, self._run.slug, skill_for(job), parcel)
        if isinstance(job, TurnJob):
            ticket.budget_usd = job.budget_usd
            folder.prompt.write_text(job.followup if offer.has_session else job.prompt, "utf-8")
        with self._mutex:
            if self._hosts.read(offer.host.id, _ADDRESS) != offer.host:
                self._hosts.path.mkdir(exist_ok=True)
                self._hosts.write(offer.host.id, offer.host)
        folder.write("placement", placement := Placement(offer.host, ticket))
        return placement

    def _await_receipt(self, placement: Placement, mirror: Mirror) -> Receipt:
        """Have the host run the job. The receipt is empty if the host is lost."""
        host, ticket = placement.host, placement.ticket
        news: Heartbeat | None = None
        read_at, misses = 0.0, 0
        # The first activity may be an earlier engine's, whatever this ticket says.
        told_to_stop = False

        def glance() -> None:
            nonlocal news, read_at, misses
            if mirror.folder.stopped and not told_to_stop:
                self._server.cancel(ticket.job)
            if time.monotonic() - read_at > min(len(self._followed) / _READS, 4):
                read_at = time.monotonic()
                if news := self._server.news(ticket.job):
                    misses = 0
                    mirror.post(news.letters)
                    if news.transcript.offset <= mirror.seen:
                        extend(mirror.folder.transcript, news.transcript)
                    else:
                        # Some went unread, so ask again from there. The job itself goes on.
                        self._server.terminate(ticket.job)
            mirror.say_on(host.name, self._server.trouble or (news.trouble if news else None))

        mirror.say_on(host.name, None)
        while misses < 2:
            try:
                return self._server.ask(
                    "run",
                    replace(ticket, stopped=mirror.folder.stopped, seen=mirror.seen),
                    Receipt,
                    glance=glance,
                    id=ticket.job,
                    id_reuse_policy=ActivityIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY,
                    task_queue=self._queues.host(host),
                    schedule_to_start_timeout=self._patience.pickup,
                    heartbeat_timeout=self._patience.heartbeat,
                )
            except ActivityFailureError as failure:
                timeout = isinstance(failure.cause, ActivityTimeoutError) and failure.cause.type
                misses += timeout == TimeoutType.SCHEDULE_TO_START
                told_to_stop = mirror.folder.stopped
        return Receipt()

    def _collect(self, job: Job, mirror: Mirror, host: str, receipt: Receipt) -> Result:
        if receipt.declined:
            return _never_started(job)
        if receipt.parcel is None:
            return Crash(f"on {host}: {receipt.error}")
        delivery = self._remote.receive(
            receipt.parcel, _DELIVERY, lambda: mirror.say_on(host, self._remote.trouble)
        )
        self._unpack(job, mirror, delivery)
        if isinstance(delivery.result, TurnResult):
            delivery.result.host = host
        elif isinstance(delivery.result, Crash):
            return Crash(f"on {host}: {delivery.result.error}")
        return delivery.result

    def _unpack(self, job: Job, mirror: Mirror, delivery: Delivery) -> None:
        git, private, result = self._repo.git, self._site.private_refs, delivery.result
        if delivery.kept:
            refs.update(git, *(refs.keep(private, commit) for commit in delivery.kept))
        mirror.post(delivery.letters)
        if not isinstance(job, TurnJob):
            return
        folder = mirror.folder
        for path, content in ((folder.prompt, delivery.prompt), (folder.reply, delivery.reply)):
            if content is not None:
                path.write_bytes(content)
        extend(folder.transcript, delivery.transcript)
        if isinstance(result, TurnResult) and result.commit:
            self._remote.fetch_large_files(result.commit)
            committing.save(self._repo, self._site, job, result)

    def _tell_to_stop(self, placement: Placement, reason: StopReason) -> None:
        self._server.tell(
            "stop",
            StopRequest(placement.ticket, reason),
            id=f"{placement.ticket.job}/{reason}",
            task_queue=self._queues.host(placement.host),
        ).result()


def _for_travel(job: Job, repo: Repository) -> Job:
    """The job without the agent's definition, which may hold keys, or the name of any ref."""
    if not isinstance(job, TurnJob):
        return job
    since = job.since and repo.git.resolve(job.since)
    return replace(job, agent=AgentConfig(job.agent.kind), since=since)


def _commits(job: Job) -> list[str]:
    if not isinstance(job, TurnJob):
        return [job.commit, *job.branches.values()]
    return [job.commit, *job.branches.values(), job.since or job.commit]


def _never_started(job: Job) -> Result:
    if isinstance(job, TurnJob):
        return TurnResult(outcome=Outcome(), withdrawn=True)
    return CheckResult(lost=True)


def _lost(job: Job, host: str) -> Result:
    if isinstance(job, TurnJob):
        failure = Failure("unknown", f"the attempt was lost: {host} stopped answering")
        return TurnResult(outcome=Outcome(failure=failure), host=host)
    return CheckResult(lost=True)
