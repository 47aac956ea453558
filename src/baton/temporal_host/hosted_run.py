"""One run as a host sees it: a repository and a site of its own, and the jobs that it was sent."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from baton.errors import BatonError
from baton.git import refs
from baton.git.clone import remove, write_refs
from baton.git.command import Git
from baton.git.remotes import FETCH
from baton.git.repository import Repository
from baton.model.config import AgentConfig, TemporalConfig
from baton.model.jobs import Job, Result, Site, TurnJob, TurnResult
from baton.runners.folder import JobFolder, disk_is_full
from baton.runners.local import LocalRunner
from baton.runners.temporal.messages import (
    CHECKS,
    Address,
    Delivery,
    Excerpt,
    Heartbeat,
    Receipt,
    Ticket,
)
from baton.runners.temporal.remote import RefusedError, Remote
from baton.runners.trash import Trash
from baton.temporal_host.checkouts import Checkouts

# A workspace in a folder of this name is a mailbox, whose letters are passed on to the engine.
RELAY = ".baton-relay"
# Temporal warns of payloads over 256 KB, and git hosts refuse files over 100 MB.
_NEWS_BYTES = 128 << 10
_LETTER_BYTES = 64 << 10
_PARCEL_TEXT_BYTES = 16 << 20

_JOB: msgspec.json.Decoder[Job] = msgspec.json.Decoder(Job)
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
    """The jobs that an earlier worker started, and whose results have not been sent."""
    marks = resources.runs.glob("*/jobs/*/started")
    folders = (JobFolder(mark.parents[1], mark.parent.name) for mark in marks)
    waiting = (each for each in folders if not each.read("receipt", _RECEIPT))
    return [ticket for each in waiting if (ticket := each.read("ticket", _TICKET))]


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
        self._busy: set[str] = set()
        self.used_at = time.monotonic()
        self._full_disk: str | None = None

    def folder(self, job: str) -> JobFolder:
        return JobFolder(self._site.jobs, job)

    def hold_checkout(self, job_id: str) -> None:
        """Keep other jobs out of the checkout that an earlier worker gave to this one."""
        if job := self.folder(job_id).job():
            self._busy.add(job.checkout)

    def receipt(self, job: str) -> Receipt | None:
        return self.folder(job).read("receipt", _RECEIPT)

    def decline(self, job: str) -> None:
        """Refuse a job for good, unless it has been taken before."""
        if not (folder := self.folder(job)).read("ticket", _TICKET) and not folder.started.exists():
            folder.path.mkdir(parents=True, exist_ok=True)
            folder.write("receipt", Receipt(declined=True))

    def carry_out(self, ticket: Ticket) -> Receipt:
        """Fetch the job, run it, and push its result. Whichever of these is done is not redone."""
        folder = self.folder(ticket.job)
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.write("ticket", ticket)
        try:
            self.hold_checkout(ticket.job)
            job = folder.job() or self._adopt(self._fetch(ticket), ticket)
            receipt = Receipt(self._deliver(job, self._run(job), ticket.seen))
        except CancelledError:
            if not self._is_unwanted(ticket.job):
                raise
            receipt = Receipt()
        except BatonError as error:
            receipt = Receipt(error=str(error))
        if ticket.skill != CHECKS:
            with self._mutex:
                ended = [*lately_ended(self._resources, ticket.run), ticket.job]
                self._folder.write("ended", ended[-2 * self._resources.slots :])
        folder.write("receipt", receipt)
        return receipt

    def give_up(self, job: str) -> None:
        """End a job, and do not send its result."""
        self.folder(job).ask_to_stop()
        (self.folder(job).path / "unwanted").touch()

    def recall(self, job: str) -> None:
        """Remove a result that was pushed before it was known to be unwanted."""
        self._remote.discard(job)

    def keep(self, job: str) -> str | None:
        """Save work that the engine will not get on a ref in the clone, and return the ref."""
        result = self.folder(job).result()
        if not (isinstance(result, TurnResult) and result.changed):
            return None
        ref = f"refs/baton/{self._slug}/unsent/{job}"
        self._resources.clone.git(*FETCH, self._site.git_dir, f"+{result.commit}:{ref}")
        return ref

    def news(self, job: str, offset: int) -> Heartbeat:
        excerpt = Excerpt(offset, _whole_lines(self.folder(job).transcript, offset, _NEWS_BYTES))
        return Heartbeat(
            excerpt, self._letters(_LETTER_BYTES), self._full_disk or self._remote.trouble
        )

    def close(self) -> None:
        self._remote.close()
        self._runner.close()

    def _is_unwanted(self, job: str) -> bool:
        return (self.folder(job).path / "unwanted").exists()

    def _give_up_if_unwanted(self, job: str) -> None:
        if self._is_unwanted(job):
            raise CancelledError

    def _fetch(self, ticket: Ticket) -> Job:
        try:
            job = self._remote.receive(ticket.parcel, _JOB)
        except RefusedError as error:
            raise BatonError(
                "Its job is not on this host's remote. Hosts that share a `queue` must be clones "
                f"of one repository, with one remote.\n{error}"
            ) from None
        self._remote.fetch_large_files(job.commit)
        # With a ref on this commit, the next fetch need not bring its history again.
        refs.update(self._repo.git, f"update refs/baton/fetched {job.commit}")
        return job

    def _adopt(self, job: Job, ticket: Ticket) -> Job:
        """Put this host's agent, checkout and paths in place of the engine's."""
        session = None
        if isinstance(job, TurnJob):
            agent = self._resources.agents.get(job.agent_name)
            if agent is None:
                raise BatonError(f"This host no longer has the agent {job.agent_name}.")
            variables = job.variables | {"BATON_WORKSPACE": str(self._mailbox)}
            job = replace(job, agent=agent, model=job.model or agent.model, variables=variables)
            job.budget_usd = ticket.budget_usd or job.budget_usd
            session = job.session.id if job.session else None
        with self._mutex:
            if isinstance(job, TurnJob) and not self._checkouts.holding(session, self._busy):
                job.session = None
            kind, most = job.checkout.partition("-")[0], 2 * self._resources.slots
            job.checkout = self._checkouts.take(kind, session, self._busy, most)
            self._busy.add(job.checkout)
            self._folder.write("checkouts", self._checkouts)
        return job

    def _run(self, job: Job) -> Result:
        while True:
            try:
                result = self._runner.run(job)
                break
            except OSError as error:
                if not disk_is_full(error):
                    raise
                self._full_disk = "waiting for room on its disk"
                time.sleep(5)
        self._full_disk = None
        session = result.outcome.session if isinstance(result, TurnResult) else None
        with self._mutex:
            self._busy.discard(job.checkout)
            self._checkouts.give_back(job.checkout, session.id if session else None)
            self._folder.write("checkouts", self._checkouts)
        return result

    def _deliver(self, job: Job, result: Result, seen: int) -> str:
        folder, kept, commits = self.folder(job.id), [], []
        if isinstance(job, TurnJob):
            kept = list(refs.under(self._repo.git, f"{self._site.private_refs}/kept").values())
        if isinstance(result, TurnResult) and result.commit:
            commits = [result.commit]
        delivery = Delivery(
            result,
            prompt=_read_if_small(folder.prompt),
            reply=_read_if_small(folder.reply),
            transcript=_rest(folder.transcript, seen),
            letters=self._letters(_PARCEL_TEXT_BYTES),
            kept=kept,
        )
        try:
            parcel = self._remote.send(
                job.id,
                "result",
                delivery,
                [*commits, *kept],
                glance=lambda: self._give_up_if_unwanted(job.id),
            )
        except RefusedError as error:
            ref = self.keep(job.id)
            where = f" Its work is kept as {ref} in {self._repo.worktree}." if ref else ""
            raise BatonError(f"Its result could not be sent.{where}\n{error}") from None
        for name in delivery.letters:
            (self._mailbox / name).unlink(missing_ok=True)
        return parcel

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


def _whole_lines(path: Path, offset: int, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            block = file.read(most)
    except FileNotFoundError:
        return b""
    return block[: block.rfind(b"\n") + 1]


def _rest(transcript: Path, offset: int) -> Excerpt:
    """The transcript from `offset` on, or as much of its end as a parcel should carry."""
    start = max(
        offset, transcript.stat().st_size - _PARCEL_TEXT_BYTES if transcript.exists() else 0
    )
    lines = _whole_lines(transcript, start, _PARCEL_TEXT_BYTES)
    broken = lines.find(b"\n") + 1 if start > offset else 0
    return Excerpt(start + broken, lines[broken:])


def _read_if_small(path: Path) -> bytes | None:
    fits = path.exists() and path.stat().st_size <= _PARCEL_TEXT_BYTES
    return path.read_bytes() if fits else None
