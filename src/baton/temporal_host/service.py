"""Offering a host on Temporal: its activities, and the queues that it polls."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from datetime import timedelta
from typing import Any, Literal

import msgspec
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import (
    CustomSlotSupplier,
    FixedSizeSlotSupplier,
    PollerBehaviorSimpleMaximum,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
    Worker,
    WorkerTuner,
)

from baton.errors import BatonError
from baton.runners.temporal.messages import (
    CHECKS,
    Follow,
    Name,
    Patience,
    Queues,
    SlotRequest,
    Ticket,
    agent_skill,
)
from baton.runners.temporal.server import connect_checked
from baton.temporal_host.host import Host, refusal
from baton.temporal_host.hosted_run import Resources

Activity = Callable[[bytes], Awaitable[bytes]]
Wish = Literal["serve", "drain", "leave"]
_TICK = 0.1
_IDLE_SECONDS = 600
_FAREWELL_SECONDS = 5
# The host counts its own slots, and this many requests may wait for them.
_UNBOUNDED = FixedSizeSlotSupplier(10_000)


def run(resources: Resources, wish: Callable[[], Wish], say: Callable[[str], None]) -> None:
    """As `asyncio.run`, which would wait for ever for a poller that ignores being cancelled."""
    with closing(asyncio.new_event_loop()) as loop:
        try:
            loop.run_until_complete(_serve(resources, wish, say))
        finally:
            if left := asyncio.all_tasks(loop):
                for task in left:
                    task.cancel()
                loop.run_until_complete(asyncio.wait(left, timeout=_FAREWELL_SECONDS))


async def _serve(
    resources: Resources, wish: Callable[[], Wish], say: Callable[[str], None]
) -> None:
    """Take jobs until `wish` says to drain and the last has ended, or says to leave."""
    client = await connect_checked(resources.config, resources.clone.worktree)
    host = Host(resources, say)
    own, shared = _workers(client, resources, host)
    polling = [asyncio.create_task(each.run()) for each in (own, *shared)]
    say(
        f"{resources.address.name} is listening at {resources.config.address} with "
        f"{resources.slots} slots, for {', '.join([*resources.agents, 'checks'])}."
    )
    shutdowns: list[asyncio.Task[None]] = []
    try:
        while (now := wish()) != "leave" and not (host.draining and not host.load):
            if now == "drain" and not host.draining:
                host.drain()
                shutdowns = [asyncio.create_task(each.shutdown()) for each in shared]
                say(f"Draining: taking nothing new, and waiting for {host.load} to end.")
            for task in polling:
                if task.done() and (error := task.exception()):
                    raise BatonError(f"Temporal has turned this worker away: {error.__cause__}")
            host.close(idle_for=_IDLE_SECONDS)
            await asyncio.sleep(_TICK)
        if not host.load:
            # Let the last results go out.
            await asyncio.wait(
                [asyncio.create_task(own.shutdown()), *shutdowns], timeout=_FAREWELL_SECONDS
            )
        say("Its agents go on: start it again to rejoin them." if host.load else "Drained.")
    finally:
        host.close()


def _workers(client: Client, resources: Resources, host: Host) -> tuple[Worker, list[Worker]]:
    """The poller of the host's own queue, and those of the queues that it shares."""

    queues, skills = Queues(resources.config), [CHECKS, *map(agent_skill, resources.agents)]
    beat = Patience(resources.config).timeout / 3

    def poll(
        queue: str, activities: list[Activity], gate: CustomSlotSupplier | None = None
    ) -> Worker:
        return Worker(
            client,
            task_queue=queue,
            activities=activities,
            identity=" ".join([resources.address.name, *skills]),
            tuner=WorkerTuner.create_composite(
                workflow_supplier=_UNBOUNDED,
                activity_supplier=gate or _UNBOUNDED,
                local_activity_supplier=_UNBOUNDED,
                nexus_supplier=_UNBOUNDED,
            ),
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
            max_heartbeat_throttle_interval=beat,
            graceful_shutdown_timeout=timedelta(seconds=_FAREWELL_SECONDS),
        )

    offer = _activity(host.offer, SlotRequest, beat)
    own = [
        offer,
        *(_activity(each, Ticket, beat) for each in (host.put, host.run, host.stop)),
        _activity(host.follow, Follow, beat),
        _activity(host.tidy, Name, beat),
    ]
    shared = [poll(queues.offers(each), [offer], _WhileThereIsRoom(host, each)) for each in skills]
    return poll(queues.host(resources.address), own), [*shared, poll(queues.roll, [offer])]


def _activity(answer: Callable[[Any], Awaitable[object]], takes: Any, beat: timedelta) -> Activity:
    """An activity that speaks msgpack, and sends heartbeats until it has its answer."""

    @activity.defn(name=answer.__name__)
    async def call(message: bytes) -> bytes:
        task = asyncio.ensure_future(answer(msgspec.msgpack.decode(message, type=takes)))
        try:
            while not (await asyncio.wait([task], timeout=beat.total_seconds()))[0]:
                activity.heartbeat()
            return msgspec.msgpack.encode(task.result())
        except asyncio.CancelledError:
            task.cancel()
            raise refusal("the host has let go of this request") from None

    return call


class _WhileThereIsRoom(CustomSlotSupplier):
    """Keeps a full host from polling, so that jobs wait for whichever host is free first."""

    def __init__(self, host: Host, skill: str) -> None:
        self._host, self._skill = host, skill

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        await self._host.until(lambda: self._host.has_room(self._skill))
        return SlotPermit()

    def try_reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit | None:
        return None

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        """The host counts the slots itself, because a job outlasts its activities."""

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        """See `mark_slot_used`."""
