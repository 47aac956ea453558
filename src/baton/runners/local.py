"""Running jobs on this machine, each under a detached supervisor that outlives the engine."""

import fcntl
from itertools import count
from pathlib import Path

from baton.git.clone import remove
from baton.model.jobs import Crash, Job, Result, Site, TurnJob
from baton.runners.folder import JobFolder, disk_is_full, require_room
from baton.runners.launcher import Launcher

_MAX_LAUNCHES = 8


class LocalRunner:
    """The launch is idempotent: however often `run` is called for a job, its agent starts once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._launcher = Launcher(site)

    def warm_up(self) -> None:
        """Start the launcher now, so that its imports overlap with the engine's."""
        self._launcher.start()

    def find_host(self, job: TurnJob) -> list[str] | None:
        return []

    def run(self, job: Job) -> Result:
        folder = JobFolder(self._site.jobs, job.id)
        result = self._await_result(job, folder)
        if not isinstance(result, Crash):
            return result
        # The crash may have left uncommitted work, which the checkout's next job would erase.
        checkout = Path(self._site.checkouts, job.checkout)
        aside = checkout.with_name(f"unsaved-{job.id}")
        if not (folder.path / "progress.json").exists():
            remove(checkout)
            return result
        if checkout.exists() and not aside.exists():
            checkout.rename(aside)
        return Crash(f"{result.error}\nIts checkout is kept as it was, in {aside}")

    def _await_result(self, job: Job, folder: JobFolder) -> Result:
        # Not its parents, which are gone if the repository has been moved.
        folder.path.parent.mkdir(exist_ok=True)
        folder.path.mkdir(exist_ok=True)
        for launches in count():
            with folder.lock.open("ab") as lock:
                # Blocks for as long as a supervisor lives, however that one ends.
                fcntl.flock(lock, fcntl.LOCK_EX)
                if result := folder.result():
                    return result
                # Only with the lock in hand is it certain that the last launch has failed too.
                if launches == _MAX_LAUNCHES:
                    break
                if folder.job() is None:
                    folder.write("job", job)
                # A supervisor that finds the job started saves its work, and starts nothing.
                self._launcher.launch(job.id, lock.fileno())
        log = folder.path / "supervisor.log"
        cause = log.read_text().strip().rpartition("\n")[2] if log.exists() else "no cause given"
        require_room(self._site.jobs, self._site.checkouts)
        if disk_is_full(error := OSError(cause)):
            raise error
        return Crash(f"its supervisor keeps dying: {cause}")

    def stop(self, job_id: str) -> None:
        JobFolder(self._site.jobs, job_id).ask_to_stop()

    def withdraw(self, job_id: str) -> None:
        """There is nothing to withdraw, because a local turn never waits for a host."""

    def close(self) -> None:
        self._launcher.close()
