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
from pathlib import Path

import msgspec

from baton.git import clone_remotes
from baton.git.repository import Repository
from baton.model.jobs import Site

# A request is a job's id, padded to this size, with the job's lock attached.
_REQUEST_SIZE = 128


class Launcher:
    """The engine's connection to the process, which is started again if it dies."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._mutex = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None

    def start(self) -> socket.socket:
        with self._mutex:
            if self._socket is None:
                self._socket, theirs = socket.socketpair()
                with theirs:
                    site = msgspec.json.encode(self._site).decode()
                    self._process = subprocess.Popen(
                        [sys.executable, "-P", "-m", __name__, site],
                        cwd="/",
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        start_new_session=True,
                    )
            return self._socket

    def launch(self, job_id: str, lock: int) -> None:
        """Ask for a supervisor. The lock stays held in transit, so the job never looks idle."""
        with self._mutex:
            try:
                socket.send_fds(self.start(), [job_id.encode().ljust(_REQUEST_SIZE)], [lock])
            except OSError:
                self.close()

    def close(self) -> None:
        with self._mutex:
            if self._socket and self._process:
                self._socket.close()
                # It exits after its last request. Waiting for that would only slow the engine.
                threading.Thread(target=self._process.wait, daemon=True).start()
            self._socket = self._process = None


def _serve(site: Site, requests: socket.socket) -> None:
    # The engine imports this module too, and has no use for these.
    from baton.runners import sandbox, supervisor

    repo = Repository(Path(site.git_dir), Path(site.worktree))
    # These are cached, so looking them up here saves every fork from doing it.
    _ = repo.settings, repo.hooks, repo.hook_patterns, repo.tags, sandbox.bubblewrap()
    clone_remotes.users_settings(repo)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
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
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _serve(msgspec.json.decode(sys.argv[1], type=Site), channel)
