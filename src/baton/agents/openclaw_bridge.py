"""The bridge to OpenClaw, which prints one JSON document at the end and has no event stream.

Its debug log is the only sign of life, so tool calls are taken from there. `agent exec` cannot
continue a session: each turn gets a complete prompt.
"""

import asyncio
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from baton.agents.bridge import BridgeTurn
from baton.agents.failures import ToolStreak, classify
from baton.model.agent import Failure, Usage

_TOOL = re.compile(rb"embedded run tool start: .*\btool=(\S+)")
_RAW_ERROR = re.compile(rb"\brawError=(.+)")
_CHATTER = re.compile(rb"\[[\w/:.-]+\] ")
# OpenClaw needs a timeout. This one is long enough that Baton's own always comes first.
_NO_DEADLINE = 14 * 86400


async def main(turn: BridgeTurn) -> None:
    request = turn.request
    prompt, answer = Path(request.scratch, "message.md"), Path(request.scratch, "answer.json")
    prompt.write_text(turn.prompt, encoding="utf-8")
    argv = [*request.agent.command, "agent", "exec", "--json", f"--message-file={prompt}"]
    argv += [f"--cwd={request.checkout}", f"--timeout={_NO_DEADLINE}"]
    argv += [f"--model={request.model}"] if request.model else []
    with answer.open("wb") as stdout:
        process = await asyncio.create_subprocess_exec(
            *argv,
            *request.agent.args,
            env={**os.environ, "OPENCLAW_LOG_LEVEL": "debug", "NO_COLOR": "1"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=stdout,
            stderr=asyncio.subprocess.PIPE,
            limit=1 << 24,
        )
    assert process.stderr
    try:
        cause = await _follow(process.stderr, turn)
        await process.wait()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
    try:
        result = msgspec.json.decode(answer.read_bytes(), type=dict[str, Any])
    except msgspec.DecodeError:
        turn.die_like(await process.wait())
    turn.outcome.message = result.get("final") or ""
    if turn.outcome.message:
        turn.tell("text", turn.outcome.message)
    turn.outcome.usage = _usage(result)
    turn.outcome.failure = _failure(result, cause)


async def _follow(log: asyncio.StreamReader, turn: BridgeTurn) -> str:
    """Pass the log on, less its chatter, and return the provider's own last error."""
    cause = ""
    async for line in log:
        if match := _TOOL.search(line):
            turn.tell("tool", match[1].decode(errors="replace"))
        elif match := _RAW_ERROR.search(line):
            cause = match[1].decode(errors="replace")
            turn.tell("log", cause)
        elif _CHATTER.match(line):
            turn.beat()
        else:
            sys.stderr.buffer.write(line)
            sys.stderr.buffer.flush()
    return cause


def _usage(result: dict[str, Any]) -> Usage:
    if not (usage := result.get("usage")):
        return Usage(cost_usd=result.get("costUsd"))
    inputs = sum(usage.get(key, 0) for key in ("input", "cacheRead", "cacheWrite"))
    return Usage(inputs, usage.get("output"), result.get("costUsd"))


def _failure(result: dict[str, Any], cause: str) -> Failure | None:
    if not result.get("ok"):
        message = (result.get("error") or {}).get("message") or str(result.get("status"))
        return classify(message if cause in message else f"{message}\n{cause}")
    tools = result.get("toolSummary") or {}
    if tools.get("failures", 0) == tools.get("calls", 0) >= ToolStreak.LIMIT and (
        "exec" not in tools.get("tools", [])
    ):
        return Failure("tool-error", f"all {tools['calls']} tool calls failed")
    return None
