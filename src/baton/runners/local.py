"""Running jobs on this machine, each under a detached supervisor that outlives the engine."""

import fcntl
import socket
import subprocess
import sys
import threading
from pathlib import Path

import msgspec

from baton.git.clone import remove
from baton.model.jobs import Crash, Job, Result, Site
from baton.runners.folder import JobFolder, disk_is_full, require_room

# The launcher reads requests of exactly this size.
REQUEST_SIZE = 128
_MAX_LAUNCHES = 8


class LocalRunner:
    """The launch is idempotent: however often `run` is called for a job, its agent starts once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._mutex = threading.Lock()
        self._launcher: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None

    def warm_up(self) -> None:
        """Start the launcher now, so that its imports overlap with the engine's."""
        with self._mutex:
            self._connect()

    def run(self, job: Job) -> Result:
        folder = JobFolder(self._site.jobs, job.id)
        result = self._see_through(job, folder)
        if not isinstance(result, Crash):
            return result
        # The next job must not reset a checkout whose work no ref holds.
        checkout = Path(self._site.checkouts, job.checkout)
        aside = checkout.with_name(f"unsaved-{job.id}")
        if not (folder.path / "progress.json").exists():
            remove(checkout)
            return result
        if checkout.exists() and not aside.exists():
            checkout.rename(aside)
        return Crash(f"{result.error}\nIts checkout is kept as it was, in {aside}")

    def _see_through(self, job: Job, folder: JobFolder) -> Result:
        folder.path.mkdir(parents=True, exist_ok=True)
        for _ in range(_MAX_LAUNCHES):
            with folder.lock.open("ab") as lock:
                # Blocks for as long as a supervisor lives, however that one ends.
                fcntl.flock(lock, fcntl.LOCK_EX)
                if result := folder.result():
                    return result
                if folder.job() is None:
                    folder.write("job", job)
                # A supervisor that finds the job started saves its work, and starts nothing.
                self._launch(job.id, lock.fileno())
        log = folder.path / "supervisor.log"
        cause = log.read_text().strip().rpartition("\n")[2] if log.exists() else "no cause given"
        require_room(self._site.jobs, self._site.checkouts)
        if disk_is_full(error := OSError(cause)):
            raise error
        return Crash(f"its supervisor keeps dying: {cause}")

    def stop(self, job_id: str) -> None:
        JobFolder(self._site.jobs, job_id).ask_to_stop()

    def withdraw(self, job_id: str) -> None:
        """Here, no turn waits."""

    def close(self) -> None:
        with self._mutex:
            self._disconnect()

    def _launch(self, job_id: str, lock: int) -> None:
        """Hand the lock over. It stays held on the way, so the job never looks idle."""
        with self._mutex:
            try:
                socket.send_fds(self._connect(), [job_id.encode().ljust(REQUEST_SIZE)], [lock])
            except OSError:
                self._disconnect()

    def _connect(self) -> socket.socket:
        if self._socket is None:
            self._socket, theirs = socket.socketpair()
            with theirs:
                site = msgspec.json.encode(self._site).decode()
                self._launcher = subprocess.Popen(
                    [sys.executable, "-P", "-m", "baton.runners.launcher", site],
                    cwd="/",
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
        return self._socket

    def _disconnect(self) -> None:
        if self._socket and self._launcher:
            self._socket.close()
            # It ends when it has served what was sent. Waiting for that would only slow the exit.
            threading.Thread(target=self._launcher.wait, daemon=True).start()
        self._socket = self._launcher = None
