"""The background process that runs an engine, and starts another if that one crashes."""

import os
import signal
import sys
import time
import traceback
from pathlib import Path

_GIVE_UP_AFTER = 5
_CRASHED = 70


def keep(git_dir: Path, slug: str, ready: int | None) -> None:
    failures = 0
    while failures < _GIVE_UP_AFTER:
        began = time.monotonic()
        pid = os.fork()
        if pid == 0:
            os._exit(_serve(git_dir, slug, ready))
        if ready is not None:
            os.close(ready)
            ready = None
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if code in (0, -signal.SIGTERM, -signal.SIGINT):
            return
        # A bug that strikes at once will strike again. A kill from outside is always retried.
        failures = failures + 1 if code == _CRASHED and time.monotonic() - began < 60 else 0
        print(f"The engine ended with {code}; starting another.", flush=True)
        time.sleep(0.05 + failures)


def _serve(git_dir: Path, slug: str, ready: int | None) -> int:
    """Run one engine. `ready` is closed once it has taken a step, or is told why it could not."""
    # The keeper stays small, and each engine starts from fresh code.
    from baton.errors import BatonError
    from baton.lifecycle.driving import drive
    from baton.store.home import Home

    def started() -> None:
        nonlocal ready
        if ready is not None:
            os.close(ready)
            ready = None

    try:
        drive(Home(git_dir, slug), lambda _: False, started=started)
    except BaseException as error:
        expected = isinstance(error, BatonError | KeyboardInterrupt)
        print(error if expected else traceback.format_exc(), file=sys.stderr, flush=True)
        if ready is not None:
            os.write(ready, f"The engine could not start: {error}".encode(errors="replace"))
        return 0 if expected else _CRASHED
    return 0


if __name__ == "__main__" and os.fork() == 0:
    os.set_inheritable(int(sys.argv[3]), False)
    keep(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
