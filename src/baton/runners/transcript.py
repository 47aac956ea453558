"""Turn an agent's output into a transcript, in bounded memory and at the speed of the pipe."""

import os
import time
from collections.abc import Callable
from typing import IO, Literal

import msgspec

from baton.model.agent import Activity
from baton.secrets import mask

# The most characters in one entry. The raw logs have the rest.
ENTRY_LIMIT = 16_000
# This many lines of plain output are taken at once, and after that `_RATE` in each second.
_BURST = 5_000
_RATE = 200


def cut(text: str, limit: int) -> str:
    """`text` with its middle left out, visibly, if it is over `limit` characters."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters cut ...]\n{text[-half:]}"


class Transcript:
    """Writes transcript.jsonl, whose modification time is the agent's last sign of life."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._touched = self._refilled = time.monotonic()
        self._allowance = float(_BURST)
        self.last_activity: Activity | None = None
        self.last_tool: str | None = None

    def add(self, activity: Activity) -> None:
        entry = Activity(activity.kind, cut(mask(activity.text), ENTRY_LIMIT), time.time())
        self._file.write(msgspec.json.encode(entry) + b"\n")
        self.last_activity = entry
        if entry.kind == "tool":
            self.last_tool = entry.text

    def add_lines(self, kind: Literal["text", "log"], block: bytes) -> None:
        """Add plain output, a line to an entry. A flood is sampled, not copied."""
        now = time.monotonic()
        self._allowance = min(_BURST, self._allowance + (now - self._refilled) * _RATE)
        self._refilled = now
        if self._allowance < 1:
            return
        room = int(self._allowance)
        # A private key spans many lines, so it is masked before they are parted.
        lines = mask(block.decode(errors="replace")).split("\n", room)
        for line in lines[:room]:
            self._allowance -= 1 + min(len(line), ENTRY_LIMIT) // 200
            if text := line.rstrip():
                self.add(Activity(kind, text))
        if self._allowance < 1:
            self._allowance -= _RATE
            self.add(Activity("log", "[too much output to show it all: see the raw logs]"))

    def flush(self) -> None:
        self._file.flush()
        if (now := time.monotonic()) - self._touched > 1:
            self._touched = now
            os.utime(self._file.fileno())


class Stream:
    """One of the agent's pipes: kept whole in a file, and passed on in blocks of whole lines."""

    def __init__(
        self, raw: IO[bytes], transcript: Transcript, take: Callable[[bytes], None], limit: int
    ) -> None:
        self._raw = raw
        self._transcript = transcript
        self._take = take
        self._limit = limit
        self._unfinished = bytearray()

    def __call__(self, chunk: bytes) -> None:
        self._raw.write(chunk)
        self._raw.flush()
        lines, newline, rest = chunk.rpartition(b"\n")
        if newline or (not chunk and self._unfinished):
            self._take(b"".join((self._unfinished, lines)))
            self._unfinished.clear()
        # A line is cut at the limit, so that an endless one cannot use up the memory.
        self._unfinished += rest[: self._limit - len(self._unfinished)]
        self._transcript.flush()
