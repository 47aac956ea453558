"""The engine's side: placing each job on a host, and bringing its result home."""

import threading
import time
from concurrent.futures import CancelledError, wait
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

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
from baton.runners.temporal import mirror
from baton.runners.temporal.messages import (
    Address,
    Delivery,
    Patience,
    Queues,
    Receipt,
    StopReason,
    StopRequest,
    Ticket,
    skill_for,
)
from baton.runners.temporal.placing import Placer, Whereabouts, wait_for
from baton.runners.temporal.remote import Remote
from baton.runners.temporal.server import Server, UnansweredError

_PAUSE = 3.0


class Placement(Struct):
    """Saved before the host is asked to run the job, so that no other host ever is."""

    host: Address
    ticket: Ticket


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
        self._mailbox = Path(site.mailbox or site.jobs)
        home = Path(site.jobs).parent
        self._placer = Placer(self._server, self._queues, self._patience, run.id, home)
        self._mutex = threading.Lock()
        self._mirrors: dict[Address, mirror.HostMirror] = {}
        self._used = False

    def run(self, job: Job) -> Result:
        folder = JobFolder(self._site.jobs, job.id)
        # No host takes external work, or a job that began here before [temporal] was set.
        leased = isinstance(job, TurnJob) and registry.driver_class(job.agent.kind).leased
        if leased or folder.started.exists():
            return self._local.run(job)
        self._used = True
        if result := folder.result():
            return result
        folder.path.mkdir(parents=True, exist_ok=True)
        where = Whereabouts(folder)
        placement = folder.read("placement", _PLACEMENT) or self._place(job, folder, where)
        if placement is None:
            withdrawn = TurnResult(outcome=Outcome(), withdrawn=True)
            return self._settle(job, folder, _lost(job, "stopped") if folder.stopped else withdrawn)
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
        """Store the job's result for good. Whatever a host says of it later is ignored."""
        folder.write("result", result)
        threading.Thread(target=self._remote.discard, args=(job.id,), daemon=True).start()
        return result

    def stop(self, job_id: str) -> None:
        folder = JobFolder(self._site.jobs, job_id)
        folder.ask_to_stop()
        # A job that is not placed yet gets the request to stop on its ticket.
        if (placement := folder.read("placement", _PLACEMENT)) and not folder.result():
            self._tell_to_stop(placement, "cancelled")

    def withdraw(self, job_id: str) -> None:
        folder = JobFolder(self._site.jobs, job_id)
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.withdrawn.touch()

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
        run, queue = self._run.id, self._queues.host
        told = [
            self._server.tell("tidy", run, id=f"{run}/tidy/{host.id}", queue=queue(host))
            for host in self._placer.hosts()
        ]
        wait(told, timeout=_PAUSE)

    def _place(self, job: Job, folder: JobFolder, where: Whereabouts) -> Placement | None:
        """Send the job, and wait for a host to claim it. None if it is called off first."""

        def glance() -> None:
            if folder.is_called_off:
                raise CancelledError
            where.say(self._remote.trouble or "looking for a host")

        resumed = folder.job() is not None
        folder.write("job", job)
        try:
            sent = _for_travel(job, self._repo)
            parcel = self._remote.send(
                job.id, "job", sent, _commits(sent), base=job.commit, glance=glance
            )
            host, has_session = self._placer.find(job, folder, where, resumed=resumed)
            if folder.withdrawn.exists():
                return None
        except CancelledError:
            if folder.is_called_off:
                return None
            raise
        if isinstance(job, TurnJob):
            folder.prompt.write_text(job.followup if has_session else job.prompt, encoding="utf-8")
        ticket = Ticket(job.id, self._run.id, self._run.slug, skill_for(job), parcel)
        folder.write("placement", placement := Placement(host, ticket))
        return placement

    def _await_receipt(
        self, folder: JobFolder, placement: Placement, where: Whereabouts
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
                    receipt = wait_for(answer, glance)
                    return receipt if receipt.parcel or receipt.error else None
                except UnansweredError as error:
                    misses = 0 if error.picked_up else misses + 1
                    if not error.timed_out:
                        where.on(host.name, f"it failed: {error}")
                        time.sleep(_PAUSE)
        return None

    def _collect(
        self,
        job: Job,
        folder: JobFolder,
        placement: Placement,
        receipt: Receipt,
        where: Whereabouts,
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

    def _mirror(self, host: Address) -> mirror.HostMirror:
        with self._mutex:
            if host not in self._mirrors:
                self._mirrors[host] = mirror.HostMirror(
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
            committing.save(self._repo, self._site, job, result)

    def _tell_to_stop(self, placement: Placement, reason: StopReason) -> None:
        self._server.tell(
            "stop",
            StopRequest(placement.ticket, reason),
            id=f"{placement.ticket.job}/{reason}",
            queue=self._queues.host(placement.host),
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


def _lost(job: Job, why: str, host: str | None = None) -> Result:
    if isinstance(job, TurnJob):
        return TurnResult(outcome=Outcome(failure=Failure("unknown", why)), host=host)
    return CheckResult(lost=True)
