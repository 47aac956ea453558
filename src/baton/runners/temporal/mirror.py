"""The engine's copy of what a job on a host is doing: where it is, its transcript and letters."""

import time
from collections.abc import Mapping
from pathlib import Path

import msgspec

from baton.files import replace_file
from baton.model.agent import Activity
from baton.runners.folder import JobFolder
from baton.runners.temporal.messages import Excerpt


def extend(transcript: Path, excerpt: Excerpt) -> None:
    """Add whatever the transcript lacks of an excerpt."""
    with transcript.open("ab") as file:
        overlap = file.tell() - excerpt.offset
        if overlap < 0:
            gap = Activity("log", f"[{-overlap:,} bytes are only on the host]", time.time())
            file.write(msgspec.json.encode(gap) + b"\n")
        file.write(excerpt.lines[max(overlap, 0) :])


class Mirror:
    def __init__(self, folder: JobFolder, mailbox: Path) -> None:
        self.folder, self._mailbox = folder, mailbox
        self._line = ""
        self._posted: set[str] = set()

    @property
    def seen(self) -> int:
        return self.folder.transcript.stat().st_size if self.folder.transcript.exists() else 0

    def post(self, letters: Mapping[str, bytes]) -> None:
        """A letter keeps its name, so the engine applies it once however often it comes."""
        for name in letters.keys() - self._posted:
            replace_file(self._mailbox / name, letters[name])
            self._posted.add(name)

    def say_on(self, host: str, trouble: str | None) -> None:
        self.say(f"sent to {host}, and {trouble}" if trouble else f"on {host}")

    def say(self, text: str) -> None:
        """Set the line that `status` shows for the job."""
        line = " ".join(text.split())[:300]
        if line != self._line:
            replace_file(self.folder.whereabouts, f"{line}\n".encode())
            self._line = line
