"""The background process that runs an engine, and starts another if that one crashes."""

import os
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

from baton.errors import BatonError

if TYPE_CHECKING:
    from baton.store.home import Home

_GIVE_UP_AFTER = 5
_CRASHED = 70


def start(home: "Home") -> bool:
    """Give the run an engine that outlives this process. Returns False if it has one."""
    if home.is_live():
        return False
    import subprocess

    ready, tell = os.pipe()
    with home.log.open("ab") as log, os.fdopen(ready, "rb") as report:
        with os.fdopen(tell, "wb"):
            subprocess.run(
                [sys.executable, "-P", "-m", __name__, str(home.git_dir), home.slug, str(tell)],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[tell],
                start_new_session=True,
                check=True,
            )
        if problem := report.read().decode(errors="replace"):
            raise BatonError(problem)
    return True


def _run_engines(git_dir: Path, slug: str, ready: int | None) -> None:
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
        # Only quick crashes count towards giving up. A kill from outside is always retried.
        failures = failures + 1 if code == _CRASHED and time.monotonic() - began < 60 else 0
        print(f"The engine ended with {code}; starting another.", flush=True)
        time.sleep(0.05 + failures)


def _serve(git_dir: Path, slug: str, ready: int | None) -> int:
    """Run one engine. The pipe `ready` is closed after its first step, or gets its error."""
    # Importing after the fork keeps the parent small, and gives each engine the installed code.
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
    _run_engines(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
