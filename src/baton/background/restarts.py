"""Running a process again if it crashes or is killed."""

import os
import signal
import time
from collections.abc import Callable

CRASHED = 70
_GIVE_UP_AFTER = 5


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
