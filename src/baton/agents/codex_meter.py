"""Follow what a Codex turn spends, in the session files that Codex writes as it goes.

Its stdout gives one total, and only if the turn succeeds. That total names no model and leaves out
subagents. The session files have a record of every request.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from baton.agents.prices import Tokens, estimate
from baton.model.agent import Usage
from baton.model.config import AgentConfig

_RECORD = "token_usage_record"
_HEAD_BYTES = 1024


def codex_tokens(usage: dict[str, Any]) -> Tokens:
    keys = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    return Tokens(*(usage.get(key) or 0 for key in keys))


class CodexMeter:
    """Counts the model requests that one session makes from `began` on."""

    def __init__(self, agent: AgentConfig, home: Path, session: str, began: float) -> None:
        self._agent, self._session, self._began = agent, session, began
        # It has a folder for each day, and a thread's file stays in the day when it began.
        self._days = home / "sessions"
        own = self._days.glob(f"*/*/*/*{session}.jsonl")
        self._first_day = min((path.parent for path in own), default=self._days)
        self._others: set[Path] = set()
        self._offsets: dict[Path, int] = {}
        self._usage = Usage()

    def usage(self) -> Usage:
        for line in self._new_lines():
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                self._count(msgspec.json.decode(line))
        return self._usage

    def _count(self, event: dict[str, Any]) -> None:
        at = datetime.fromisoformat(event["timestamp"]).timestamp()
        if event["type"] == _RECORD and at >= self._began:
            record = event["payload"]
            self._usage += estimate(self._agent, record.get("model"), codex_tokens(record["usage"]))

    def _new_lines(self) -> Iterator[bytes]:
        days = (day for day in self._days.glob("*/*/*") if day >= self._first_day)
        for path in {path for day in days for path in day.glob("*.jsonl")} - self._others:
            with suppress(OSError), path.open("rb") as file:
                file.seek(offset := self._offsets.get(path, 0))
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    # A file opens with its session's id, which a subagent shares with its parent.
                    if offset == 0 and self._session.encode() not in line[:_HEAD_BYTES]:
                        self._others.add(path)
                        break
                    self._offsets[path] = offset = offset + len(line)
                    if _RECORD.encode() in line[:_HEAD_BYTES]:
                        yield line
