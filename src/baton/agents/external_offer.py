"""Where an external turn's waiting process meets whoever claims the turn and reports on it.

A lease goes from open to claimed to reported, or is closed on the way. Each move is made under a
lock, so one claimer wins, and a report and an expiry exclude each other.
"""

import fcntl
import os
import select
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, cast

import msgspec
from msgspec import Struct, field

from baton.files import replace_file

Stage = Literal["open", "claimed", "reported", "closed"]


class Offer(Struct):
    """The first line that the waiting process prints, which is how a claimer finds the lease."""

    # A running turn may have printed its offer before an upgrade, so the stored name stays.
    folder: str = field(name="desk")
    variables: dict[str, str]
    lease: float
    # An offer from before an upgrade has none, and a link in its folder instead.
    work: str = ""

    @property
    def checkout(self) -> Path:
        return Path(self.work) if self.work else Path(self.folder, "checkout")

    @classmethod
    def read(cls, stdout: Path) -> "Offer | None":
        """None until the turn's checkout is ready."""
        with suppress(FileNotFoundError), stdout.open("rb") as lines:
            for line in lines:
                with suppress(msgspec.DecodeError):
                    return msgspec.json.decode(line, type=cls)
        return None


class Lease:
    """A folder that both sides open. The claimer wakes the waiting process through a pipe."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._stage = self.folder / "stage"
        self._reply = self.folder / "reply"
        self._pipe = self.folder / "bell"

    # The waiting process's side.

    @contextmanager
    def offered(self) -> Iterator[int]:
        """Open it to claims. Yields a pipe that gets a byte for each claim, renewal and report."""
        self.folder.mkdir()
        self._set("open")
        os.mkfifo(self._pipe)
        pipe = os.open(self._pipe, os.O_RDWR | os.O_NONBLOCK)
        try:
            yield pipe
        finally:
            os.close(pipe)

    def expire(self, pipe: int) -> bool:
        """Close it, unless a claim, renewal or report has come at the last moment."""
        with self._locked():
            if select.select([pipe], [], [], 0)[0]:
                return False
            self._set("closed")
            return True

    def reply(self) -> str:
        return self._reply.read_bytes().decode()

    # The claimer's side. Each returns the stage that it found, and acts only on the right one.

    def stage(self) -> Stage:
        with self._locked() as (stage, _):
            return stage

    def claim(self) -> Stage:
        return self._move("open", "claimed")

    def renew(self) -> Stage:
        return self._move("claimed", "claimed")

    def report(self, reply: str) -> Stage:
        return self._move("claimed", "reported", reply)

    def _move(self, before: Stage, after: Stage, reply: str | None = None) -> Stage:
        with self._locked() as (stage, pipe):
            if stage == before and pipe is not None:
                if reply is not None:
                    self._reply.write_bytes(reply.encode(errors="replace"))
                self._set(after)
                with suppress(BlockingIOError, BrokenPipeError):
                    os.write(pipe, b"!")
            return stage

    def _set(self, stage: Stage) -> None:
        replace_file(self._stage, stage.encode())

    @contextmanager
    def _locked(self) -> Iterator[tuple[Stage, int | None]]:
        """The stage, and the pipe if the waiting process still reads it."""
        with ExitStack() as stack:
            stage: Stage = "closed"
            pipe = None
            with suppress(FileNotFoundError):  # the checkout has gone on to its next turn
                lock = stack.enter_context((self.folder / "lock").open("ab"))
                fcntl.flock(lock, fcntl.LOCK_EX)
                stage = cast(Stage, self._stage.read_text())
                with suppress(OSError):  # a pipe with no reader cannot be opened
                    pipe = os.open(self._pipe, os.O_WRONLY | os.O_NONBLOCK)
                    stack.callback(os.close, pipe)
            yield (stage if pipe is not None or stage == "reported" else "closed"), pipe
