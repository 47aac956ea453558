"""The background process that works through the queue, and exits when nothing is left to run."""

import os
import sys
import traceback
from pathlib import Path

from baton.background.restarts import CRASHED, keep_running


def start(git_dir: Path, worktree: Path) -> bool:
    """Have the queue worked through. Returns False if a process is doing so already."""
    import subprocess

    from baton.signals import is_locked, ring, try_lock
    from baton.store.shared import SharedFolder

    folder = SharedFolder(git_dir)
    with folder.lock.open("ab") as lock, folder.log.open("ab") as log:
        while not try_lock(lock):
            # Otherwise it was only being probed.
            if is_locked(folder.lock):
                ring(folder.bell)
                return False
        # The lock is handed down, so there is no need to wait for the process to be ready.
        subprocess.run(
            [sys.executable, "-P", "-m", __name__, git_dir, worktree, str(lock.fileno())],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
            check=True,
        )
    return True


def _serve(git_dir: str, worktree: str, lock: str) -> int:
    try:
        from baton.background.queue_loop import QueueLoop
        from baton.git.repository import Repository

        with os.fdopen(int(lock), "ab") as held:
            QueueLoop(Repository(Path(git_dir), Path(worktree))).work(held, lambda idle: idle)
    except Exception:
        traceback.print_exc()
        return CRASHED
    return 0


if __name__ == "__main__" and os.fork() == 0:
    os.set_inheritable(int(sys.argv[3]), False)
    keep_running(lambda: _serve(*sys.argv[1:]))
