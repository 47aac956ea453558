"""The background process that works through the queue, and exits when nothing is left to run."""

import os
import sys
import traceback
from pathlib import Path

from baton.background.restarts import CRASHED, keep_running, start_sole


def start(git_dir: Path, worktree: Path) -> bool:
    """Have the queue worked through. Returns False if a process is doing so already."""
    from baton.signals import ring
    from baton.store.shared import SharedFolder

    folder = SharedFolder(git_dir)
    if not (started := start_sole(folder.lock, folder.log, __name__, git_dir, worktree)):
        ring(folder.bell)
    return started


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
