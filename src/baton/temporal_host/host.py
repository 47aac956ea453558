"""A host's slots, and its answers to engines. Everything here runs on one event loop."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple, TypeVar

import msgspec
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from baton.runners.temporal.messages import (
    CHECKS,
    Heartbeat,
    Patience,
    Receipt,
    SlotOffer,
    SlotRequest,
    StopRequest,
    Ticket,
)
from baton.temporal_host import hosted_run
from baton.temporal_host.hosted_run import HostedRun, Resources

T = TypeVar("T")
# How many heartbeats the host sends in a second, over all of its jobs.
_BEATS = 10
# How long a line of a transcript stays in the heartbeats, for the engine to read.
_NEWS_SECONDS = 6.0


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
        # The skill that each offer is for, and the timer that ends it if no job follows.
        self._offered: dict[str, tuple[str, asyncio.TimerHandle]] = {}
        self._accepted: dict[str, _Accepted] = {}
        self._changed = asyncio.Event()
        # The previous worker's agents have kept running.
        for ticket in hosted_run.unfinished(resources):
            self._open(ticket).hold_checkout(ticket.job)
            self._accept(ticket)

    @property
    def load(self) -> int:
        return len(self._offered) + len(self._accepted)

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
        while request.session and not self.has_room(skill) and self._can_continue(request):
            activity.heartbeat()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), 0.5)
        if request.session and not self._can_continue(request):
            raise refusal("it cannot continue the session", final=True)
        if not self.has_room(skill):
            raise refusal("another of its queues has filled the slot")
        lasts = Patience(self._resources.config).heartbeat.total_seconds()
        self._offered[job] = skill, asyncio.get_running_loop().call_later(lasts, self._free, job)
        ended = hosted_run.lately_ended(self._resources, request.run)
        return SlotOffer(self._resources.address, ended, has_session=bool(request.session))

    async def run(self, ticket: Ticket) -> Receipt:
        """See the job to its end, and stop it if the activity is cancelled."""
        hosted, info = self._open(ticket), activity.info()
        if ticket.stopped:
            hosted.folder(ticket.job).ask_to_stop()
        task = (self._accepted.get(ticket.job) or self._accept(ticket)).task
        offset = ticket.seen
        for details in info.heartbeat_details:
            offset = msgspec.msgpack.decode(details, type=Heartbeat).transcript.offset
        sent: deque[tuple[float, int]] = deque()
        longest = info.heartbeat_timeout.total_seconds() / 3 if info.heartbeat_timeout else 1
        while not task.done():
            now = time.monotonic()
            while sent and sent[0][0] < now - _NEWS_SECONDS:
                offset = sent.popleft()[1]
            news = hosted.news(ticket.job, offset)
            sent.append((now, offset + len(news.transcript.lines)))
            activity.heartbeat(msgspec.msgpack.encode(news))
            try:
                await asyncio.wait([task], timeout=min(max(self.load / _BEATS, 0.5), longest))
            except asyncio.CancelledError:
                why = activity.cancellation_details()
                if not (why and why.cancel_requested):
                    raise
                hosted.folder(ticket.job).ask_to_stop()
        return task.result()

    async def stop(self, stop: StopRequest) -> None:
        hosted, job = self._open(stop.ticket), stop.ticket.job
        hosted.give_up(job)
        await self.until(lambda: job not in self._accepted)
        await _in_thread(lambda: hosted.recall(job))
        if stop.reason == "superseded":
            ref = await _in_thread(lambda: hosted.keep(job))
            kept = f" Its work is kept as {ref}." if ref else ""
            self._say(f"{stop.ticket.slug} {job}: superseded while this host was away.{kept}")

    async def tidy(self, run: str) -> None:
        """Remove the checkouts of a run that is done, and keep its logs."""
        await self.until(lambda: not self._is_busy_with(run))
        if run in self._runs:
            self._runs.pop(run).close()
        # This blocks the loop on purpose, so that no new job of the run starts meanwhile.
        hosted_run.remove_checkouts(self._resources, run)

    # Carrying jobs out.

    def _accept(self, ticket: Ticket) -> _Accepted:
        hosted = self._open(ticket)
        # A turn that waited here could start after the rules had come to forbid it.
        if ticket.skill != CHECKS and not self._fits(ticket.skill, []):
            hosted.decline(ticket.job)
        task = asyncio.create_task(self._carry_out(hosted, ticket))
        accepted = self._accepted[ticket.job] = _Accepted(ticket, task)
        self._free(ticket.job)
        return accepted

    async def _carry_out(self, hosted: HostedRun, ticket: Ticket) -> Receipt:
        job = ticket.job
        try:
            if receipt := hosted.receipt(job):
                return receipt
            verb = "rejoined" if hosted.folder(job).started.exists() else "started"
            self._say(f"{ticket.slug} {job}: {verb} ({ticket.skill.removeprefix('agent/')})")
            receipt = await _in_thread(lambda: hosted.carry_out(ticket))
            self._say(f"{ticket.slug} {job}: {receipt.error or 'ended'}")
            return receipt
        except Exception as error:
            return Receipt(error=str(error) or repr(error))
        finally:
            hosted.used_at = time.monotonic()
            del self._accepted[job]
            self._free(job)

    def _free(self, job: str) -> None:
        if offered := self._offered.pop(job, None):
            offered[1].cancel()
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
