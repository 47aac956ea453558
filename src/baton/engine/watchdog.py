"""Noticing silence, and keeping the machine awake. Supervisors enforce the deadlines."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from baton.model.effects import Turn
from baton.model.events import Remark
from baton.model.state import State
from baton.runners.folder import JobFolder
from baton.store.home import Home

_SILENCE = 300
_INHIBITORS = (
    ("caffeinate", "-i"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=Baton", "--why=Agents are running"),
)


class Watchdog:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._next = 0.0
        self._noted: set[tuple[str, float]] = set()

    def remarks(self, state: State, now: float) -> Iterator[Remark]:
        """One remark for each stretch of five silent minutes."""
        if now < self._next:
            return
        self._next = now + _SILENCE / 10
        for turn in list(state.outbox.values()):
            if isinstance(turn, Turn):
                with suppress(FileNotFoundError):
                    heard = JobFolder(self._home.jobs, turn.id).transcript.stat().st_mtime
                    if now - heard >= _SILENCE and (turn.id, heard) not in self._noted:
                        self._noted.add((turn.id, heard))
                        yield Remark(f"silent for {(now - heard) // 60:.0f} minutes", turn.task)


@contextmanager
def kept_awake() -> Iterator[None]:
    """The inhibitor runs `cat` on a pipe, so it ends with this process however that ends."""
    inhibitor = next((each for each in _INHIBITORS if shutil.which(each[0])), None)
    if inhibitor is None:
        yield
        return
    with subprocess.Popen(
        [*inhibitor, "cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.environ.get("PATH", os.defpath)},
    ):
        yield
