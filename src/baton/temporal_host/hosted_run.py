"""One run as a host sees it: a repository and a site of its own, and the jobs that it was sent."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from baton.errors import BatonError
from baton.files import replace_file
from baton.git import refs
from baton.git.clone import remove, write_refs
from baton.git.command import Git
from baton.git.remotes import FETCH
from baton.git.repository import Repository
from baton.model.config import AgentConfig, TemporalConfig
from baton.model.jobs import Job, Result, Site, TurnJob, TurnResult
from baton.runners.folder import JobFolder
from baton.runners.local import LocalRunner
from baton.runners.temporal.messages import (
    PIECE_BYTES,
    Address,
    Delivery,
    Excerpt,
    Follow,
    Receipt,
    Ticket,
    Update,
)
from baton.runners.temporal.remote import RefusedError, Remote
from baton.runners.trash import Trash
from baton.signals import is_locked
from baton.temporal_host.checkouts import Checkouts

# A workspace in a folder of this name is a mailbox, whose letters are passed on to the engine.
RELAY = ".baton-relay"
_LETTER_BYTES = 64 << 10
# The most of a prompt, a reply or the letters that goes with a result.
_TEXT_BYTES = 16 << 20

_TICKET = msgspec.json.Decoder(Ticket)
_RECEIPT = msgspec.json.Decoder(Receipt)
_ENDED = msgspec.json.Decoder(list[str])
_CHECKOUTS = msgspec.json.Decoder(Checkouts)


class Resources(Struct, frozen=True):
    """What a host has to offer."""

    address: Address
    config: TemporalConfig
    clone: Repository
    agents: Mapping[str, AgentConfig]
    slots: int
    check_slots: int
    # A folder for each run goes into each of these.
    runs: Path
    checkouts: Path


def unfinished(resources: Resources) -> list[Ticket]:
    """The jobs that an earlier worker started, and that it did not see to their end."""
    marks = resources.runs.glob("*/jobs/*/started")
    folders = (JobFolder(mark.parents[1], mark.parent.name) for mark in marks)
    waiting = (each for each in folders if not (each.path / "receipt.json").exists())
    return [ticket for each in waiting if (ticket := each.read("ticket", _TICKET))]


def job_folder(resources: Resources, run: str, job: str) -> JobFolder:
    return JobFolder(resources.runs / run / "jobs", job)


def known_checkouts(resources: Resources, run: str) -> Checkouts:
    return JobFolder(resources.runs, run).read("checkouts", _CHECKOUTS) or Checkouts()


def lately_ended(resources: Resources, run: str) -> list[str]:
    return JobFolder(resources.runs, run).read("ended", _ENDED) or []


def remove_checkouts(resources: Resources, run: str) -> None:
    """Remove a run's checkouts, except those with work that could not be committed."""
    folder = resources.checkouts / run
    Trash(folder).delete([p for p in folder.glob("*") if not p.name.startswith("unsaved-")])
    with suppress(OSError):
        folder.rmdir()


class HostedRun:
    """Its methods block, and are called from a thread for each job."""

    def __init__(self, resources: Resources, run: str, slug: str) -> None:
        self._resources, self._slug = resources, slug
        self._folder = JobFolder(resources.runs, run)
        self._mailbox = self._folder.path / RELAY / slug
        self._mailbox.mkdir(parents=True, exist_ok=True)
        self._repo = _borrow(resources.clone, self._folder.path / "repository")
        self._remote = Remote(self._repo, resources.config.remote, run)
        self._site = Site(
            git_dir=str(self._repo.git_dir),
            worktree=str(self._repo.worktree),
            jobs=str(self._folder.path / "jobs"),
            checkouts=str(resources.checkouts / run),
            private_refs=f"refs/baton/{slug}",
            mailbox=str(self._mailbox),
        )
        self._runner = LocalRunner(self._site)
        self._mutex = threading.Lock()
        self._checkouts = known_checkouts(resources, run)
        # By job: the checkout that it is using, and how much of its transcript the engine has.
        self._busy: dict[str, str] = {}
        self._seen: dict[str, int] = {}
        self._fetched = ""
        self.used_at = time.monotonic()
        self.trouble: str | None = None

    def folder(self, job: str) -> JobFolder:
        return JobFolder(self._site.jobs, job)

    def hold_checkout(self, job_id: str) -> None:
        """Keep other jobs out of the checkout that an earlier worker gave to this one."""
        if job := self.folder(job_id).job():
            self._busy[job_id] = job.checkout

    def has_begun(self, job: str) -> bool:
        return is_locked(self.folder(job).lock) or self.folder(job).started.exists()

    def put(self, ticket: Ticket) -> Path:
        """Add a piece to the packed job, and return its file."""
        path = self.folder(ticket.job).path / "packed-job"
        path.parent.mkdir(parents=True, exist_ok=True)
        ticket.piece.add_to(path)
        return path

    def receive(self, ticket: Ticket) -> Job | None:
        """The job, once its commits are here. None if it is stopped first, or was not sent."""
        folder = self.folder(ticket.job)
        if (job := folder.job()) or not ticket.piece.text:
            return job
        packed = self.put(ticket).read_bytes()
        folder.write("ticket", replace(ticket, piece=Excerpt()))
        try:
            sent: Job = self._remote.receive(
                f"{ticket.job}/job", ticket.parcel, packed, Job, lambda: _give_up_if(folder.stopped)
            )
        except _GivenUpError:
            return None
        except RefusedError as error:
            raise BatonError(
                "Its job is not on this host's remote. Hosts that share a `queue` must be clones "
                f"of one repository, with one remote.\n{error}"
            ) from None
        # With a ref on this commit, the next fetch need not bring its history again.
        if self._fetched != sent.commit:
            self._fetched = sent.commit
            refs.update(self._repo.git, f"update refs/baton/fetched {sent.commit}")
        return replace(sent, budget_usd=ticket.budget_usd) if isinstance(sent, TurnJob) else sent

    def carry_out(self, job: Job) -> None:
        """Run the job and push its result. An agent that has been started is not started again."""
        folder = self.folder(job.id)
        result = self._run(folder.job() or self._adopt(job))
        delivery = self._gather(job.id, result) if isinstance(job, TurnJob) else Delivery(result)
        work = result.commit if isinstance(result, TurnResult) else None
        try:
            parcel, packed = self._remote.send(
                f"{job.id}/result",
                delivery,
                [work or job.commit, *delivery.kept],
                lambda: _give_up_if((folder.path / "unwanted").exists()),
            )
        except RefusedError as error:
            ref = self.recall(job.id)
            where = f" Its work is kept as {ref} in {self._repo.worktree}." if ref else ""
            raise BatonError(f"Its result could not be sent.{where}\n{error}") from None
        if isinstance(job, TurnJob):
            with self._mutex:
                ended = [*lately_ended(self._resources, self._folder.path.name), job.id]
                self._folder.write("ended", ended[-2 * self._resources.slots :])
        replace_file(folder.path / "packed-delivery", packed)
        self.settle(job.id, Receipt(len(packed), parcel=parcel))
        for name in delivery.letters:
            (self._mailbox / name).unlink(missing_ok=True)

    def settle(self, job: str, receipt: Receipt) -> None:
        """Store what the engine will get for this job, however often it asks."""
        replace_file(self.folder(job).path / "receipt.json", msgspec.json.encode(receipt))

    def receipt(self, ticket: Ticket) -> Receipt | None:
        folder = self.folder(ticket.job)
        if receipt := folder.read("receipt", _RECEIPT):
            path = folder.path / "packed-delivery"
            receipt.piece = Excerpt.of(path, ticket.received, PIECE_BYTES).text
        return receipt

    def give_up(self, job: str) -> None:
        """End a job, and do not push its commit."""
        self.folder(job).ask_to_stop()
        (self.folder(job).path / "unwanted").touch()

    def recall(self, job: str) -> str | None:
        """Move work that the engine will not get from the remote to a ref in the clone."""
        result, ref = self.folder(job).result(), None
        if isinstance(result, TurnResult) and result.changed:
            ref = f"refs/baton/{self._slug}/unsent/{job}"
            self._resources.clone.git(*FETCH, self._site.git_dir, f"+{result.commit}:{ref}")
        self._remote.discard(job)
        return ref

    def news(self, request: Follow) -> Update:
        for name in request.taken:
            (self._mailbox / name).unlink(missing_ok=True)
        self._seen, room, transcripts = request.offsets, PIECE_BYTES, {}
        for job, offset in request.offsets.items():
            if (excerpt := Excerpt.of(self.folder(job).transcript, offset, room)).text:
                transcripts[job] = excerpt
                room -= len(excerpt.text)
        trouble = self.trouble or self._remote.trouble
        return Update(transcripts, self._letters(_LETTER_BYTES), trouble=trouble)

    def close(self) -> None:
        self._remote.close()
        self._runner.close()

    def _adopt(self, job: Job) -> Job:
        """Put this host's agent, checkout and paths in place of the engine's."""
        session = None
        if isinstance(job, TurnJob):
            agent = self._resources.agents.get(job.agent_name)
            if agent is None:
                raise BatonError(f"This host no longer has the agent {job.agent_name}.")
            variables = job.variables | {"BATON_WORKSPACE": str(self._mailbox)}
            job = replace(job, agent=agent, model=job.model or agent.model, variables=variables)
            session = job.session.id if job.session else None
        with self._mutex:
            busy = set(self._busy.values())
            if isinstance(job, TurnJob) and not self._checkouts.holding(session, busy):
                job.session = None
            kind, most = job.checkout.partition("-")[0], 2 * self._resources.slots
            job.checkout = self._busy[job.id] = self._checkouts.take(kind, session, busy, most)
            self._folder.write("checkouts", self._checkouts)
        return job

    def _run(self, job: Job) -> Result:
        result = self._runner.run(job)
        session = result.outcome.session if isinstance(result, TurnResult) else None
        with self._mutex:
            if checkout := self._busy.pop(job.id, None):
                self._checkouts.give_back(checkout, session.id if session else None)
                self._folder.write("checkouts", self._checkouts)
        return result

    def _gather(self, job: str, result: Result) -> Delivery:
        folder = self.folder(job)
        return Delivery(
            result,
            prompt=_read_if_small(folder.prompt),
            reply=_read_if_small(folder.reply),
            transcript=Excerpt.of(folder.transcript, self._seen.get(job, 0)),
            letters=self._letters(_TEXT_BYTES),
            kept=list(refs.under(self._repo.git, f"{self._site.private_refs}/kept").values()),
        )

    def _letters(self, room: int) -> dict[str, bytes]:
        """Agents write here, so only plain files that are named as letters are read."""
        letters = {}
        for path in sorted(self._mailbox.glob("[0-9]*.json"), reverse=True):
            with suppress(OSError):
                plain = path.is_file() and not path.is_symlink()
                if plain and path.stem.replace("-", "").isalnum() and path.stat().st_size <= room:
                    letters[path.name] = path.read_bytes()
                    room -= len(letters[path.name])
        return letters


def _borrow(clone: Repository, git_dir: Path) -> Repository:
    """The clone's objects, settings and hooks under other refs, so that its branches never move."""
    if not git_dir.exists():
        draft = git_dir.with_suffix(".new")
        remove(draft)
        hashing = clone.git("rev-parse", "--show-object-format")
        git = Git(git_dir.parent)
        git("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}", draft.name)
        git("config", "--file", f"{draft.name}/config", "include.path", f"{clone.git_dir}/config")
        (draft / "objects/info/alternates").write_bytes(bytes(clone.git_dir / "objects") + b"\n")
        if "filter.lfs.clean" in clone.settings:
            (clone.git_dir / "lfs").mkdir(exist_ok=True)
        for name in ("hooks", "info", "lfs"):
            (draft / name).symlink_to(clone.git_dir / name)
        write_refs(clone, draft, {}, clone.tags)
        draft.rename(git_dir)
    return Repository(git_dir, clone.worktree)


class _GivenUpError(BatonError):
    pass


def _give_up_if(unwanted: bool) -> None:
    if unwanted:
        raise _GivenUpError("the engine has given it up")


def _read_if_small(path: Path) -> bytes | None:
    fits = path.exists() and path.stat().st_size <= _TEXT_BYTES
    return path.read_bytes() if fits else None
