"""A host's slots, and its answers to engines. Everything here runs on one event loop."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple, TypeVar

from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from baton.git.command import GitError
from baton.runners.folder import disk_is_full
from baton.runners.temporal.messages import (
    CHECKS,
    Follow,
    Patience,
    Receipt,
    SlotOffer,
    SlotRequest,
    Ticket,
    Update,
)
from baton.temporal_host import hosted_run
from baton.temporal_host.hosted_run import HostedRun, Resources

T = TypeVar("T")
# The least time between two answers that only bring transcripts.
_NEWS_SECONDS = 0.5
# A permission to start that took longer than this to come may have been overtaken by a pause.
_FRESH_SECONDS = 2.0


class _Accepted(NamedTuple):
    ticket: Ticket
    task: "asyncio.Task[None]"


class Host:
    """Runs jobs, each of which outlives the Temporal activity that asked for it.

    Turns and checks have separate slots, so that a check never waits behind hour-long turns.
    """

    def __init__(self, resources: Resources, say: Callable[[str], None]) -> None:
        self.draining = False
        self._resources, self._say = resources, say
        self._patience = Patience(resources.config).seconds
        self._runs: dict[str, HostedRun] = {}
        # The skill that each offer is for, and the timer that ends it if no job follows.
        self._offered: dict[str, tuple[str, asyncio.TimerHandle]] = {}
        self._accepted: dict[str, _Accepted] = {}
        # The turns that wait for permission to start.
        self._ready: dict[str, asyncio.Future[bool]] = {}
        # The jobs that have ended, and whose results have not all been asked for.
        self._uncollected: set[str] = set()
        self._changed = asyncio.Event()
        # The previous worker's agents have kept running.
        for ticket in hosted_run.unfinished(resources):
            self._open(ticket).hold_checkout(ticket.job)
            self._accept(ticket)

    @property
    def load(self) -> int:
        return len({*self._offered, *self._accepted, *self._uncollected})

    def drain(self) -> None:
        self.draining = True
        self._announce()

    def has_room(self, skill: str) -> bool:
        return not self.draining and self._fits(skill, [each for each, _ in self._offered.values()])

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._changed.wait()

    def close(self, *, idle_for: float | None = None) -> None:
        """Close every run, or those that have had no job for so long."""
        for run, hosted in list(self._runs.items()):
            idle = -1 if self._is_busy_with(run) else time.monotonic() - hosted.used_at
            if idle_for is None or idle > idle_for:
                self._runs.pop(run).close()

    # The activities.

    async def offer(self, request: SlotRequest) -> SlotOffer:
        """A job that continues a session waits for the next free slot."""
        job, skill = request.job, request.skill
        self._free(job)
        if request.session:
            await self.until(lambda: self.has_room(skill) or not self._can_continue(request))
            if not self._can_continue(request):
                raise refusal("it cannot continue the session", final=True)
        if not self.has_room(skill):
            raise refusal("another of its queues has filled the slot")
        timer = asyncio.get_running_loop().call_later(self._patience, self._free, job)
        self._offered[job] = skill, timer
        ended = hosted_run.lately_ended(self._resources, request.run)
        return SlotOffer(self._resources.address, ended, has_session=bool(request.session))

    async def put(self, ticket: Ticket) -> bool:
        try:
            self._open(ticket).put(ticket)
        except (GitError, OSError) as error:
            # Temporal would try again for ever. It is `run` that tells the engine what is wrong.
            if disk_is_full(error):
                raise
        return True

    async def run(self, ticket: Ticket) -> Receipt:
        """Wait for the job's end. A retry of this activity finds the job where it was."""
        try:
            hosted = self._open(ticket)
        except (GitError, OSError) as error:
            return Receipt(0, error=str(error))
        if ticket.job in self._accepted or not hosted.receipt(ticket):
            await asyncio.shield((self._accepted.get(ticket.job) or self._accept(ticket)).task)
        if not (receipt := hosted.receipt(ticket)):
            raise refusal("the job has no result yet")
        if ticket.received + len(receipt.piece) >= receipt.size:
            self._uncollected.discard(ticket.job)
        return receipt

    async def follow(self, request: Follow) -> Update:
        """Do as the engine says, and answer when there is news, or after a while without."""
        for job in request.stopped:
            hosted_run.job_folder(self._resources, request.run, job).ask_to_stop()
        is_fresh = 0 <= time.time() - request.asked_at < _FRESH_SECONDS
        for job, may_start in request.may_start.items():
            if job in self._ready and (is_fresh or not may_start):
                self._ready.pop(job).set_result(may_start)

        def ready() -> list[str]:
            return [job for job in self._ready if self._accepted[job].ticket.run == request.run]

        news = Update()
        for _ in range(int(self._patience / _NEWS_SECONDS)):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.until(lambda: bool(ready())), _NEWS_SECONDS)
            if hosted := self._runs.get(request.run):
                news = hosted.news(request)
            is_drained = self.draining and not self.load
            if is_drained or ready() or news != Update(trouble=request.trouble):
                break
        news.ready, news.at = ready(), time.time()
        return news

    async def stop(self, ticket: Ticket) -> None:
        """The engine gave this job up while the host was not answering."""
        hosted, job = self._open(ticket), ticket.job
        hosted.give_up(job)
        await self.until(lambda: job not in self._accepted)
        self._uncollected.discard(job)
        ref = await _in_thread(lambda: hosted.recall(job))
        kept = f" Its work is kept as {ref}." if ref else ""
        self._say(f"{ticket.slug} {job}: superseded while this host was away.{kept}")

    async def tidy(self, run: str) -> None:
        """Remove the checkouts of a run that is done, and keep its logs."""
        await self.until(lambda: not self._is_busy_with(run))
        if run in self._runs:
            self._runs.pop(run).close()
        # This blocks the loop on purpose, so that no new job of the run starts meanwhile.
        hosted_run.remove_checkouts(self._resources, run)

    # Carrying jobs out.

    def _accept(self, ticket: Ticket) -> _Accepted:
        # The slot that was offered may have gone to another turn since.
        fits = ticket.skill == CHECKS or self._fits(ticket.skill, [])
        task = asyncio.create_task(self._carry_out(self._open(ticket), ticket, fits=fits))
        accepted = self._accepted[ticket.job] = _Accepted(ticket, task)
        self._free(ticket.job)
        return accepted

    async def _carry_out(self, hosted: HostedRun, ticket: Ticket, *, fits: bool) -> None:
        name, skill = f"{ticket.slug} {ticket.job}", ticket.skill
        try:
            begun = hosted.has_begun(ticket.job)
            job = await _in_thread(lambda: hosted.receive(ticket)) if begun or fits else None
            if job and (begun or skill == CHECKS or await self._may_start(job.id)):
                verb = "rejoined" if begun else "started"
                self._say(f"{name}: {verb} ({skill.removeprefix('agent/')})")
                await _in_thread(lambda: hosted.carry_out(job))
                self._uncollected.add(job.id)
                self._say(f"{name}: ended")
            else:
                hosted.settle(ticket.job, Receipt(0))
                self._say(f"{name}: given back")
        except Exception as error:
            self._say(f"{name}: {error}")
            if disk_is_full(error):
                # With no result to hand over, `run` fails, and Temporal has it tried again.
                hosted.trouble = "waiting for room on its disk"
                await asyncio.sleep(self._patience)
                hosted.trouble = None
            else:
                hosted.settle(ticket.job, Receipt(0, error=str(error) or repr(error)))
        finally:
            hosted.used_at = time.monotonic()
            del self._accepted[ticket.job]
            self._free(ticket.job)

    async def _may_start(self, job: str) -> bool:
        """Ask the engine last of all, since any step before this may have waited for hours."""
        answer = self._ready[job] = asyncio.get_running_loop().create_future()
        self._announce()
        await asyncio.wait([answer], timeout=self._patience + _FRESH_SECONDS)
        self._ready.pop(job, None)
        return answer.done() and answer.result()

    def _free(self, job: str) -> None:
        if offered := self._offered.pop(job, None):
            offered[1].cancel()
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _fits(self, skill: str, offered: list[str]) -> bool:
        others = [*offered, *(each.ticket.skill for each in self._accepted.values())]
        checks = others.count(CHECKS)
        if skill == CHECKS:
            return checks < self._resources.check_slots
        return len(others) - checks < self._resources.slots

    def _can_continue(self, request: SlotRequest) -> bool:
        checkouts = hosted_run.known_checkouts(self._resources, request.run)
        has_agent = request.skill.removeprefix("agent/") in self._resources.agents
        return has_agent and not self.draining and bool(checkouts.holding(request.session, set()))

    def _is_busy_with(self, run: str) -> bool:
        return any(each.ticket.run == run for each in self._accepted.values())

    def _open(self, ticket: Ticket) -> HostedRun:
        if ticket.run not in self._runs:
            self._runs[ticket.run] = HostedRun(self._resources, ticket.run, ticket.slug)
        self._runs[ticket.run].used_at = time.monotonic()
        return self._runs[ticket.run]


def refusal(why: str, *, final: bool = False) -> ApplicationError:
    """An expected failure, which Temporal should not log, and should retry at once or never."""
    return ApplicationError(
        why,
        non_retryable=final,
        next_retry_delay=timedelta(milliseconds=10),
        category=ApplicationErrorCategory.BENIGN,
    )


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
