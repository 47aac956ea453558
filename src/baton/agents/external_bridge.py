"""The process of an external turn. It only waits, while someone else works in its checkout."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from baton.agents.bridge import BridgeTurn
from baton.agents.external_offer import Lease, Offer
from baton.model.agent import Failure
from baton.model.config import seconds

# The variables that a claimer gets. BATON_ATTEMPT and BATON_COMMAND are left out, because Baton
# ends the processes that carry them.
_SHARED = [
    f"BATON_{name}"
    for name in ("ROLE", "TASK", "TURN", "LINE", "NODE", "PORT", "WORKSPACE", "PLAN")
]
_BEAT = 1.0


async def main(turn: BridgeTurn) -> None:
    request = turn.request
    lease = Lease(Path(request.scratch, request.attempt))
    with lease.offered() as pipe:
        variables = {name: os.environ[name] for name in _SHARED if name in os.environ}
        offer = Offer(str(lease.folder), variables, seconds(request.agent.lease), request.checkout)
        print(msgspec.json.encode(offer).decode(), flush=True)
        turn.outcome.failure = await _wait(turn, lease, pipe)
    if not turn.outcome.failure:
        turn.outcome.message = lease.reply()
        turn.tell("text", turn.outcome.message)


async def _wait(turn: BridgeTurn, lease: Lease, pipe: int) -> Failure | None:
    """Wait for the report. The monotonic clock leaves out the time that the machine sleeps."""
    agent, woken = turn.request.agent, asyncio.Event()
    asyncio.get_running_loop().add_reader(pipe, woken.set)
    turn.tell("log", "waiting for `baton claim`")
    deadline, claimed = time.monotonic() + seconds(agent.claim_timeout), False
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_BEAT, deadline - time.monotonic())):
                await woken.wait()
        woken.clear()
        if _heard(pipe):
            if lease.stage() == "reported":
                return None
            turn.tell("log", "the lease was renewed" if claimed else "claimed")
            deadline, claimed = time.monotonic() + seconds(agent.lease), True
        elif time.monotonic() >= deadline and lease.expire(pipe):
            return Failure("setup", _expiry(turn, claimed))
        turn.beat()


def _heard(pipe: int) -> bool:
    with suppress(BlockingIOError):
        return bool(os.read(pipe, 4096))
    return False


def _expiry(turn: BridgeTurn, claimed: bool) -> str:
    agent, task = turn.request.agent, os.environ.get("BATON_TASK", "the turn")
    if claimed:
        return (
            f"the claim on {task} passed its lease of {_length(agent.lease)} with no report. "
            "Stop whoever has it. Any code that they wrote is saved for the next `baton claim`."
        )
    return (
        f"nobody claimed {task} within {_length(agent.claim_timeout)}. "
        "Have someone ready to run `baton claim`."
    )


def _length(duration: str | float) -> str:
    return duration if isinstance(duration, str) else f"{duration:g}s"
