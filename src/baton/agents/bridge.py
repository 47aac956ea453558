"""Kinds that need a heavy library run it in a bridge: a program that prints JSON lines.

A bridge is started like any other agent, so it gets the same sandbox, deadline and clean-up. The
program is the driver's own module, which imports the heavy part only when it is run:

    class MineDriver(BridgeDriver):
        kind = "mine"

    if __name__ == "__main__":
        from baton.agents.mine_bridge import main

        serve(main)
"""

import os
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Literal, NoReturn

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from baton.agents.driver import Driver
from baton.agents.failures import crashed
from baton.model.agent import Activity, Failure, Outcome, Request


class BridgeMessage(Struct, omit_defaults=True):
    """One line of a bridge's output."""

    activity: Activity | None = None
    # The outcome so far, so that a turn that is cut short keeps its session and cost.
    outcome: Outcome | None = None
    final: bool = False


class BridgeDriver(Driver):
    _outcome: Outcome | None = None

    def command(self) -> list[str]:
        # The agent's `env` may hold keys, so it is kept off the command line, which `ps` shows.
        request = replace(self.request, model=self.model, agent=replace(self.request.agent, env={}))
        # -P keeps the checkout's modules from shadowing Baton's.
        program = [sys.executable, "-P", "-m", self.__module__]
        return [*program, msgspec.json.encode(request).decode()]

    def read(self, line: bytes) -> Iterable[Activity]:
        event = msgspec.json.decode(line, type=BridgeMessage)
        self._outcome = event.outcome or self._outcome
        self.finished |= event.final
        return [event.activity] if event.activity else []

    def outcome(self, exit_code: int, stderr: str) -> Outcome:
        outcome = self._outcome or Outcome()
        return outcome if self.finished else replace(outcome, failure=crashed(exit_code, stderr))


class ListingBridgeDriver(BridgeDriver):
    """For a bridge that gives `serve` a function to list the agent's models."""

    def models_query(self) -> tuple[list[str], bytes]:
        return [*self.command(), "models"], b""

    def models(self, answer: bytes) -> list[str]:
        return msgspec.json.decode(answer, type=list[str])


class BridgeTurn:
    """A bridge's side: the request and prompt, and the outcome that it fills in as it goes."""

    def __init__(self, request: Request, prompt: str) -> None:
        self.request = request
        self.prompt = prompt
        self.outcome = Outcome()

    def tell(self, kind: Literal["text", "tool", "log"], text: str) -> None:
        """Add a line to the transcript, which also counts as a sign of life."""
        _print(BridgeMessage(activity=Activity(kind, text)))

    def save(self) -> None:
        """Report the outcome so far. Call it when the session or the usage changes."""
        _print(BridgeMessage(outcome=self.outcome))

    def beat(self) -> None:
        """Show that the turn is alive, so that it is not ended for silence."""
        _print(BridgeMessage())

    def die_like(self, code: int) -> NoReturn:
        """Exit with the bridged program's code or signal, so that the runner can tell the cause."""
        self.save()
        if code < 0:
            with suppress(OSError):
                signal.signal(-code, signal.SIG_DFL)
            signal.raise_signal(-code)
        os._exit(code)


def serve(
    main: Callable[[BridgeTurn], Awaitable[None]],
    models: Callable[[Request], Coroutine[None, None, list[str]]] | None = None,
) -> None:
    """Run a bridge. SIGTERM cancels `main`, which has a moment to tidy up before SIGKILL."""
    import asyncio

    request = msgspec.json.decode(sys.argv[1], type=Request)
    if models and sys.argv[2:] == ["models"]:
        sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(models(request))))
        return
    turn = BridgeTurn(request, sys.stdin.buffer.read().decode(errors="replace"))

    async def cancellable() -> None:
        task = asyncio.ensure_future(main(turn))
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        with suppress(asyncio.CancelledError):
            await task
        if task.cancelled():
            turn.outcome.failure = Failure("unknown", "the agent was ended by SIGTERM")

    asyncio.run(cancellable())
    _print(BridgeMessage(outcome=turn.outcome, final=True))
    # Unloading a heavy library takes longer than a short turn.
    os._exit(0)


def _print(line: BridgeMessage) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(line) + b"\n")
    sys.stdout.buffer.flush()
