"""The engine's side: placing each job on a host, and bringing its result home."""

import threading
from concurrent.futures import CancelledError, wait
from functools import partial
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
from baton.runners.temporal.link import Link, Mirror, post
from baton.runners.temporal.messages import (
    PIECE_BYTES,
    Address,
    Delivery,
    Excerpt,
    Patience,
    Receipt,
    SlotOffer,
    SlotRequest,
    Ticket,
    skill_for,
)
from baton.runners.temporal.remote import Remote
from baton.runners.temporal.server import Server

_FAREWELL_SECONDS = 3.0


class Placement(Struct):
    """Saved before the host is asked to run the job, so that no other host ever is."""

    host: Address
    ticket: Ticket


_ADDRESS = msgspec.json.Decoder(Address)
_PLACEMENT = msgspec.json.Decoder(Placement)


class TemporalRunner:
    def __init__(self, site: Site, run: RunInfo, config: TemporalConfig) -> None:
        self._site, self._run = site, run
        self._repo = Repository(Path(site.git_dir), Path(site.worktree))
        self._mailbox, self._patience = Path(site.mailbox or site.jobs), Patience(config)
        self._server = Server(config, self._repo.worktree)
        self._remote = Remote(self._repo, config.remote, run.id)
        self._local = LocalRunner(site)
        # The address of each host that has had a job of this run.
        self._hosts = JobFolder(Path(site.jobs).parent, "hosts")
        self._links: dict[Address, Link] = {}
        # Each with the job's parcel, and the packed job. They last seconds, so are not saved.
        self._offers: dict[str, tuple[SlotOffer, str, bytes]] = {}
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

        sent, commits = _for_travel(job, self._repo)
        try:
            parcel, packed = self._remote.send(f"{job.id}/job", sent, commits, glance, base=True)
            offer = self._await_offer(job, mirror)
        except CancelledError:
            if not mirror.folder.is_called_off:
                raise
            self._settle(job, _never_started(job))
            return None
        self._offers[job.id] = offer, parcel, packed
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
            return self._settle(job, _never_started(job))
        host, link = placement.host, self._link(placement.host)
        link.add(job.id, mirror)
        try:
            receipt = self._await_receipt(link, placement, mirror)
        finally:
            link.remove(job.id)
        if receipt and receipt.error:
            return self._settle(job, Crash(f"on {host.name}: {receipt.error}"))
        if mirror.unstarted or (receipt and not receipt.parcel):
            return self._settle(job, _never_started(job))
        result = self._collect(job, mirror, host.name, receipt)
        if receipt is None:
            # Only now, since a host that is told removes what it had pushed.
            self._server.tell(host, "stop", f"{job.id}/stop", placement.ticket).result()
        return self._settle(job, result)

    def stop(self, job_id: str) -> None:
        JobFolder(self._site.jobs, job_id).ask_to_stop()
        for link in list(self._links.values()):
            link.stop(job_id)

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
        return Mirror(folder)

    def _link(self, host: Address) -> Link:
        with self._mutex:
            if host not in self._links:
                self._hosts.path.mkdir(exist_ok=True)
                self._hosts.write(host.id, host)
                self._links[host] = Link(self._server, host, self._run.id, self._mailbox)
            return self._links[host]

    def _stays_here(self, job: Job, folder: JobFolder) -> bool:
        """No host takes external work, or a job that began here before [temporal] was set."""
        leased = isinstance(job, TurnJob) and registry.driver_class(job.agent.kind).leased
        return leased or folder.started.exists()

    def _settle(self, job: Job, result: Result) -> Result:
        """Store the job's result for good. Whatever a host says of it later is ignored."""
        JobFolder(self._site.jobs, job.id).write("result", result)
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
        run, hosts = self._run.id, self._known_hosts()
        told = [self._server.tell(host, "tidy", f"{run}/tidy/{host.id}", run) for host in hosts]
        wait(told, timeout=_FAREWELL_SECONDS)

    def _await_offer(self, job: Job, mirror: Mirror) -> SlotOffer:
        """Raises CancelledError if the job is called off first."""
        request = SlotRequest(job.id, self._run.id, skill_for(job))

        def ask(whom: Address | str, request: SlotRequest) -> SlotOffer | None:
            id = f"{job.id}/offer/{whom if isinstance(whom, str) else whom.id}"

            def glance() -> bool:
                if mirror.folder.is_called_off:
                    self._server.terminate(id)
                    raise CancelledError
                mirror.say(self._server.trouble or self._explain_wait(whom))
                return False

            return self._server.ask(whom, "offer", id, request, SlotOffer, unless=glance)

        if isinstance(job, TurnJob) and job.session:
            # Two clones on one machine have the same name by default.
            for host in (each for each in self._known_hosts() if each.name == job.host):
                if offer := ask(host, replace(request, session=job.session.id)):
                    return offer
        while True:
            # Temporal retries this one, so it fails only if it is ended by hand.
            if offer := ask(request.skill, request):
                return offer

    def _explain_wait(self, whom: Address | str) -> str:
        if isinstance(whom, Address):
            return f"waiting for {whom.name}"
        listening = self._server.is_offered(whom)
        wait = "waiting for a free host for" if listening else "no host is listening for"
        return f"{wait} {whom.removeprefix('agent/')}"

    def _place(self, job: Job, mirror: Mirror) -> Placement | None:
        """Bind the job to the host that offered it a slot. None if it must not start after all."""
        if not isinstance(job, TurnJob):
            self.find_host(job)
        # A turn whose offer went with an earlier engine goes back to the rules.
        if job.id not in self._offers or mirror.folder.is_called_off:
            return None
        offer, parcel, packed = self._offers.pop(job.id)
        ticket = Ticket(job.id, self._run.id, self._run.slug, skill_for(job), parcel)
        if isinstance(job, TurnJob):
            ticket.budget_usd, mirror.unstarted = job.budget_usd, True
            prompt = job.followup if offer.has_session else job.prompt
            mirror.folder.prompt.write_text(prompt, "utf-8")
        send = partial(self._server.ask, unless=lambda: mirror.folder.is_called_off)
        for at in range(0, len(packed), PIECE_BYTES):
            ticket.piece = Excerpt(at, packed[at : at + PIECE_BYTES])
            # The server remembers an id, and an earlier engine may have chosen another host.
            id = f"{job.id}/put/{offer.host.id}/{at}"
            if at + PIECE_BYTES < len(packed) and not send(offer.host, "put", id, ticket, bool):
                return None
        mirror.folder.write("placement", placement := Placement(offer.host, ticket))
        return placement

    def _await_receipt(self, link: Link, placement: Placement, mirror: Mirror) -> Receipt | None:
        """Have the host run the job, and join its answer's pieces. None if the host is lost."""
        ticket, packed, misses, heard = placement.ticket, b"", 0, link.news
        while misses < self._patience.waits:
            id = f"{ticket.job}/run/{len(packed)}"
            if receipt := self._server.ask(placement.host, "run", id, ticket, Receipt):
                packed += receipt.piece
                if len(packed) >= receipt.size or not receipt.piece:
                    return replace(receipt, piece=packed)
                ticket = replace(ticket, piece=Excerpt(), received=len(packed))
            elif mirror.unstarted:
                break  # A turn that cannot have started is not worth waiting for.
            else:
                misses, heard = (misses + 1 if link.news is heard else 1), link.news
        return None

    def _collect(self, job: Job, mirror: Mirror, host: str, receipt: Receipt | None) -> Result:
        """Bring a job's result home. Of a lost host's, only a commit on the remote is left."""

        def glance() -> None:
            mirror.say_on(host, self._remote.trouble)

        if receipt and receipt.parcel:
            name = f"{job.id}/result"
            delivery = self._remote.receive(name, receipt.parcel, receipt.piece, Delivery, glance)
        elif isinstance(job, TurnJob):
            failure = Failure("unknown", f"the attempt was lost: {host} stopped answering")
            lost = TurnResult(outcome=Outcome(failure=failure))
            if (commit := self._remote.salvage(job.id, glance)) not in (None, job.commit):
                lost.commit, lost.changed = commit, True
            delivery = Delivery(lost)
        else:
            return CheckResult(lost=True)
        return self._unpack(job, mirror.folder, host, delivery)

    def _unpack(self, job: Job, folder: JobFolder, host: str, delivery: Delivery) -> Result:
        result = delivery.result
        if kept := [refs.keep(self._site.private_refs, commit) for commit in delivery.kept]:
            refs.update(self._repo.git, *kept)
        post(self._mailbox, delivery.letters)
        for path, content in ((folder.prompt, delivery.prompt), (folder.reply, delivery.reply)):
            if content is not None:
                path.write_bytes(content)
        if delivery.transcript.text:
            delivery.transcript.add_to(folder.transcript)
        if isinstance(result, Crash):
            return Crash(f"on {host}: {result.error}")
        if isinstance(job, TurnJob) and isinstance(result, TurnResult):
            result.host = host
            if result.commit:
                committing.save(self._repo, self._site, job, result)
        return result


def _never_started(job: Job) -> Result:
    if isinstance(job, TurnJob):
        return TurnResult(outcome=Outcome(), withdrawn=True)
    return CheckResult(lost=True)


def _for_travel(job: Job, repo: Repository) -> tuple[Job, list[str]]:
    """The job without the agent's definition, which may hold keys, and the commits it needs."""
    commits = [job.commit, *job.branches.values()]
    if not isinstance(job, TurnJob):
        return job, commits
    since = job.since if job.since in (None, job.commit) else repo.git.resolve(job.since or "")
    sent = replace(job, agent=AgentConfig(job.agent.kind), since=since)
    return sent, [*commits, since or job.commit]
