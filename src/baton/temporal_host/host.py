"""A host's slots, and its answers to engines. Everything here runs on one event loop."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from baton.git.command import GitError
from baton.runners.temporal.messages import (
    CHECKS,
    FOLLOW_SECONDS,
    Address,
    Follow,
    HostNews,
    Receipt,
    SlotRequest,
    StopRequest,
    Ticket,
)
from baton.temporal_host import hosted_run
from baton.temporal_host.hosted_run import HostedRun, Resources

T = TypeVar("T")
_POLL_SECONDS = 0.25
_IDLE_SECONDS = 600


class _Accepted(NamedTuple):
    ticket: Ticket
    task: "asyncio.Task[Receipt]"


class Host:
    """Runs jobs, each of which outlives the Temporal activity that asked for it.

    Turns and checks have separate slots, so that a check never waits behind hour-long turns.
    """

    def __init__(self, resources: Resources, say: Callable[[str], None]) -> None:
        self.draining = False
        self._resources, self._say = resources, say
        self._runs: dict[str, HostedRun] = {}
        self._last_used: dict[str, float] = {}
        # Claimed and not yet sent, each with its skill and the time at which the claim lapses.
        self._promised: dict[str, tuple[str, float]] = {}
        self._accepted: dict[str, _Accepted] = {}
        self._working: dict[str, str] = {}
        self._changed = asyncio.Event()

    def recover(self) -> None:
        """Rejoin the jobs of the previous worker, whose agents have kept running."""
        for ticket in hosted_run.unfinished(self._resources):
            self._open(ticket).hold_checkout(ticket.job)
            self._accept(ticket)

    @property
    def load(self) -> int:
        return len(self._promised) + len(self._accepted)

    def has_room(self, skill: str) -> bool:
        skills = [each.ticket.skill for each in self._accepted.values()]
        skills += [each for each, _ in self._promised.values()]
        return not self.draining and self._fits(skill, skills)

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._changed.wait()

    def tick(self) -> None:
        """Free the slots whose jobs never came, and close the runs that have been idle."""
        now = time.monotonic()
        if lapsed := [job for job, (_, until) in self._promised.items() if until < now]:
            for job in lapsed:
                del self._promised[job]
            self._note_change()
        for run, used in list(self._last_used.items()):
            if now - used > _IDLE_SECONDS and not self._jobs_of(run):
                self._close(run)

    def close(self) -> None:
        for run in list(self._runs):
            self._close(run)

    # What engines ask.

    async def claim(self, claim: SlotRequest) -> Address | None:
        """A job that continues a session is taken even when the host is full, and goes next."""
        if claim.session:
            checkouts = hosted_run.known_checkouts(self._resources, claim.run)
            offered = claim.skill.removeprefix("agent/") in self._resources.agents
            if self.draining or not (offered and checkouts.holding(claim.session, set())):
                return None
        elif claim.job not in self._promised and not self.has_room(claim.skill):
            return None
        self._promised[claim.job] = claim.skill, time.monotonic() + claim.hold
        return self._resources.address

    async def run(self, ticket: Ticket) -> Receipt:
        try:
            if ticket.stopped:
                await self.stop(StopRequest(ticket))
            accepted = self._accepted.get(ticket.job) or self._accept(ticket)
            return await asyncio.shield(accepted.task)
        except (GitError, OSError) as error:
            return Receipt(error=str(error))

    async def stop(self, stop: StopRequest) -> None:
        run, job = self._open(stop.ticket), stop.ticket.job
        run.stop(job, unwanted=stop.reason != "cancelled")
        self._note_change()
        if stop.reason == "cancelled":
            return
        await self.until(lambda: job not in self._accepted)
        await _in_thread(lambda: run.recall(job))
        if stop.reason == "superseded":
            ref = await _in_thread(lambda: run.keep(job))
            kept = f" Its work is kept as {ref}." if ref else ""
            self._say(f"{stop.ticket.slug} {job}: superseded while this host was away.{kept}")

    async def follow(self, follow: Follow) -> HostNews:
        """Wait until the run's jobs have news or time is up, and return the news."""
        deadline = time.monotonic() + FOLLOW_SECONDS
        while True:
            jobs = self._jobs_of(follow.run)
            news = self._runs[follow.run].news(follow, jobs) if jobs else HostNews()
            if news != HostNews() or not jobs or time.monotonic() > deadline:
                return news
            await asyncio.sleep(_POLL_SECONDS)

    async def tidy(self, run: str) -> None:
        """Remove the checkouts of a run that is done, and keep its logs."""
        await self.until(lambda: not self._jobs_of(run))
        self._close(run)
        # This blocks the loop on purpose, so that no new job of the run starts meanwhile.
        hosted_run.remove_checkouts(self._resources, run)

    # Carrying jobs out.

    def _accept(self, ticket: Ticket) -> _Accepted:
        task = asyncio.create_task(self._carry_out(self._open(ticket), ticket))
        self._promised.pop(ticket.job, None)
        accepted = self._accepted[ticket.job] = _Accepted(ticket, task)
        return accepted

    async def _carry_out(self, run: HostedRun, ticket: Ticket) -> Receipt:
        job, folder = ticket.job, run.folder(ticket.job)

        def may_begin() -> bool:
            free = self._fits(ticket.skill, list(self._working.values()))
            return free or folder.stopped or folder.started.exists()

        try:
            await self.until(may_begin)
            self._working[job] = ticket.skill
            verb = "rejoined" if folder.started.exists() else "started"
            self._say(f"{ticket.slug} {job}: {verb} ({ticket.skill.removeprefix('agent/')})")
            receipt = await _in_thread(lambda: run.carry_out(ticket))
            self._say(f"{ticket.slug} {job}: {receipt.error or 'ended'}")
            return receipt
        finally:
            self._working.pop(job, None)
            del self._accepted[job]
            if ticket.run in self._runs:
                self._last_used[ticket.run] = time.monotonic()
            self._note_change()

    def _fits(self, skill: str, others: list[str]) -> bool:
        checks = others.count(CHECKS)
        if skill == CHECKS:
            return checks < self._resources.check_slots
        return len(others) - checks < self._resources.slots

    def _jobs_of(self, run: str) -> list[str]:
        return [job for job, each in self._accepted.items() if each.ticket.run == run]

    def _open(self, ticket: Ticket) -> HostedRun:
        if ticket.run not in self._runs:
            self._runs[ticket.run] = HostedRun(self._resources, ticket.run, ticket.slug)
        self._last_used[ticket.run] = time.monotonic()
        return self._runs[ticket.run]

    def _close(self, run: str) -> None:
        if run in self._runs:
            self._runs.pop(run).close()
            del self._last_used[run]

    def _note_change(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


async def _in_thread(work: Callable[[], T]) -> T:
    """Run `work` on a daemon thread. A pool's thread would keep the worker from exiting."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def perform() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=perform, daemon=True).start()
    return await asyncio.wrap_future(future)
