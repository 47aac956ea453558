"""Following a cloud run to its end, across dropped connections."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import msgspec
from httpx_sse import ServerSentEvent
from msgspec import Struct

from baton.agents.bridge import BridgeTurn
from baton.agents.cursor_cloud.client import Client, CloudRun
from baton.agents.cursor_cloud.errors import CloudError
from baton.agents.driver import describe_tool

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0


class _Payload(Struct, rename="camel"):
    text: str = ""
    call_id: str = ""
    name: str = ""
    args: Any = None


class RunStream:
    """Never gives up on the network: the run goes on regardless, and the turn has deadlines."""

    def __init__(self, turn: BridgeTurn, client: Client, agent: str, run: str) -> None:
        self._turn, self._client, self._agent, self._run = turn, client, agent, run
        self._after = ""
        self._streams = True
        self._words: list[str] = []
        self._reply = ""
        self._calls: set[str] = set()

    async def follow(self) -> CloudRun:
        pause = _FIRST_PAUSE
        while True:
            before, resets_at = self._after, 0.0
            try:
                if self._streams:
                    resets_at = await self._listen()
                run = await self._client.run(self._agent, self._run)
            except CloudError as error:
                if not error.passing:
                    raise
                resets_at = error.failure.resets_at or resets_at
            else:
                if run.ended:
                    run.result = self._client.redact(run.result or self._reply)
                    return run
                if not self._streams:
                    self._turn.beat()
            pause = _FIRST_PAUSE if self._after != before else min(pause * 2, _LONGEST_PAUSE)
            await asyncio.sleep(max(pause, resets_at - time.time()))

    async def _listen(self) -> float:
        """Read one connection. Returns the time before which Cursor wants no other, or 0."""
        try:
            async for event in self._client.events(self._agent, self._run, self._after):
                self._after = event.id or self._after
                with suppress(msgspec.DecodeError):
                    self._take(event)
                if event.event in ("result", "done", "error"):
                    break
        except CloudError as error:
            if error.code == "invalid_last_event_id" and self._after:
                self._after = ""
            elif error.code == "stream_expired":
                self._streams = False
            # Whether any other error is final shows when the run itself is asked for.
            return error.failure.resets_at or 0.0
        finally:
            self._flush()
        return 0.0

    def _take(self, event: ServerSentEvent) -> None:
        payload = msgspec.json.decode(event.data, type=_Payload)
        match event.event:
            case "assistant":
                self._words.append(payload.text)
                self._turn.beat()
            case "tool_call" if payload.call_id not in self._calls:
                self._flush()
                self._calls.add(payload.call_id)
                call = describe_tool(payload.name, payload.args)
                self._turn.tell("tool", self._client.redact(call))
            case "result":
                self._reply = payload.text
            case "heartbeat" | "status":
                # These show that the connection lives, not that the agent does.
                self._flush()
            case _:
                self._turn.beat()

    def _flush(self) -> None:
        if text := "".join(self._words).strip():
            self._turn.tell("text", self._client.redact(text))
        self._words.clear()
