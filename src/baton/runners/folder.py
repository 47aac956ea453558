"""A job's folder, which is all that the engine and the job's supervisor share.

    lock held                       running
    result.json                     finished
    started, but neither of those   lost

No process id is ever trusted.
"""

import errno
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from baton.files import replacing
from baton.model.jobs import Job, Result
from baton.signals import is_locked, listen, ring

T = TypeVar("T")
_LEAST_ROOM = 1 << 20


def disk_is_full(error: BaseException) -> bool:
    """Whether an error from the system, git or SQLite says that there is no room."""
    signs = (
        os.strerror(errno.ENOSPC),
        os.strerror(errno.EDQUOT),
        "disk is full",
        "Out of diskspace",
    )
    return any(sign in str(error) for sign in signs)


def require_room(*folders: str | Path) -> None:
    """Raise if a disk is so nearly full that what fails on it is nobody's fault."""
    for folder in filter(os.path.exists, folders):
        space = os.statvfs(folder)
        if space.f_bavail * space.f_frsize < _LEAST_ROOM:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


class JobFolder:
    def __init__(self, jobs: str | Path, job_id: str) -> None:
        self.path = Path(jobs, job_id)
        self.lock = self.path / "lock"
        self.started = self.path / "started"
        self.prompt = self.path / "prompt.md"
        self.reply = self.path / "reply.md"
        self.transcript = self.path / "transcript.jsonl"
        # One line from a remote runner: "on HOST", or why the job has no host.
        self.whereabouts = self.path / "whereabouts"
        # It is not to be given to a host, if it has none yet.
        self.withdrawn = self.path / "withdrawn"
        self._stopped = self.path / "stopped"
        self._bell = self.path / "bell"

    def write(self, name: str, value: object) -> None:
        with replacing(self.path / f"{name}.json") as file:
            file.write(msgspec.json.encode(value))

    def read(self, name: str, decoder: msgspec.json.Decoder[T]) -> T | None:
        try:
            return decoder.decode((self.path / f"{name}.json").read_bytes())
        except (FileNotFoundError, msgspec.DecodeError):
            # A power cut can leave a renamed file empty.
            return None

    def job(self) -> Job | None:
        return self.read("job", msgspec.json.Decoder(Job))

    def result(self) -> Result | None:
        return self.read("result", msgspec.json.Decoder(Result))

    def is_running(self) -> bool:
        return (
            self.started.exists()
            and not (self.path / "result.json").exists()
            and is_locked(self.lock)
        )

    def ask_to_stop(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        self._stopped.touch()
        ring(self._bell)

    @property
    def stopped(self) -> bool:
        return self._stopped.exists()

    @property
    def is_called_off(self) -> bool:
        """For a job that has no host yet."""
        return self.stopped or self.withdrawn.exists()

    def listen(self) -> int:
        """A descriptor that is readable once the job has been asked to stop."""
        bell = listen(self._bell)
        if self.stopped:
            os.write(bell, b"!")
        return bell
