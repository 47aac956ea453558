"""A small process that forks one supervisor for each job.

A fork takes a millisecond and shares its memory, where a new interpreter takes a hundred and does
not. The engine cannot fork for itself, because it has threads.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from baton.git import clone_remotes
from baton.git.repository import Repository
from baton.model.jobs import Job, Site

# The first line sent is the site. After it, a request is a job's id, padded to this size, with the
# job's lock attached.
_REQUEST_SIZE = 128


class _Process(NamedTuple):
    popen: subprocess.Popen[bytes]
    requests: socket.socket


_spares: list[_Process] = []


def _spawn() -> _Process:
    ours, theirs = socket.socketpair()
    with theirs:
        popen = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            cwd="/",
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    return _Process(popen, ours)


def start_spare() -> None:
    """Start the process for the next `Launcher` now, so that it loads while the engine does."""
    _spares.append(_spawn())


class Launcher:
    """The engine's connection to the process, which is started again if it dies."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._mutex = threading.RLock()
        self._process: _Process | None = None

    def start(self) -> socket.socket:
        with self._mutex:
            if self._process is None:
                self._process = _spares.pop() if _spares else _spawn()
                # If it has died already, `launch` finds that out.
                with suppress(OSError):
                    self._process.requests.sendall(msgspec.json.encode(self._site) + b"\n")
            return self._process.requests

    def launch(self, job_id: str, lock: int) -> None:
        """Ask for a supervisor. The lock stays held in transit, so the job never looks idle."""
        with self._mutex:
            try:
                socket.send_fds(self.start(), [job_id.encode().ljust(_REQUEST_SIZE)], [lock])
            except OSError:
                self.close()

    def close(self) -> None:
        with self._mutex:
            if self._process:
                self._process.requests.close()
                # It exits after its last request. Waiting for that would only slow the engine.
                threading.Thread(target=self._process.popen.wait, daemon=True).start()
            self._process = None


def _reap(*_: object) -> None:
    """Ignoring SIGCHLD would do too, but then nothing could count what the jobs have cost."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _serve(requests: socket.socket) -> None:
    # The engine imports this module too, and has no use for these.
    from baton.runners import sandbox, supervisor

    sandbox.bubblewrap()
    with requests.makefile("rb", buffering=0) as first:
        if not (line := first.readline()):
            return
    site = msgspec.json.decode(line, type=Site)
    repo = Repository(Path(site.git_dir), Path(site.worktree))
    # These are cached, so looking them up here saves every fork from doing it.
    _ = repo.settings, repo.hooks, repo.hook_patterns, repo.tags, msgspec.json.Decoder(Job)
    clone_remotes.users_settings(repo)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, _reap)
    while True:
        request, locks, _, _ = socket.recv_fds(requests, _REQUEST_SIZE, 1)
        if not locks:
            return
        if os.fork() == 0:
            try:
                requests.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.set_inheritable(locks[0], False)
                os.setsid()
                supervisor.supervise(site, repo, request.decode().strip())
            finally:
                os._exit(0)
        os.close(locks[0])


if __name__ == "__main__":
    gc.disable()  # Collecting during imports frees nothing.
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _serve(channel)
