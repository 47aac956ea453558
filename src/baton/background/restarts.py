"""Starting a process that a repository has one of, and running one again if it is killed."""

import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

CRASHED = 70
_GIVE_UP_AFTER = 5


def start_sole(lock: Path, log: Path, module: str, *arguments: str | Path) -> bool:
    """Run a module in the background, unless a process has the lock. Returns whether it did.

    The lock is handed down, as a last argument, so there is no need to wait for the process.
    """
    import subprocess

    from baton.signals import is_locked, try_lock

    with lock.open("ab") as held, log.open("ab") as output:
        while not try_lock(held):
            # Otherwise it was only being probed.
            if is_locked(lock):
                return False
        subprocess.run(
            [sys.executable, "-P", "-m", module, *arguments, str(held.fileno())],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[held.fileno()],
            start_new_session=True,
            check=True,
        )
    return True


def keep_running(serve: Callable[[], int], forked: Callable[[], None] = lambda: None) -> bool:
    """Run `serve` in a child, until it returns 0 or is told to stop. False if it keeps crashing."""
    failures = 0
    while failures < _GIVE_UP_AFTER:
        began = time.monotonic()
        pid = os.fork()
        if pid == 0:
            os._exit(serve())
        forked()
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if code in (0, -signal.SIGTERM, -signal.SIGINT):
            return True
        # Only quick crashes count towards giving up. A kill from outside is always retried.
        failures = failures + 1 if code == CRASHED and time.monotonic() - began < 60 else 0
        print(f"It ended with {code}; starting another.", flush=True)
        time.sleep(0.05 + failures)
    return False
