"""The background process that runs an engine, and starts another if that one crashes.

Started for no run, it runs the repository's review listener instead. Each starts the other: an
engine when it exits with a pull request open, and the listener when that has news.
"""

import gc
import os
import sys
import traceback
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from baton.background.restarts import CRASHED, keep_running, start_sole
from baton.errors import BatonError

if TYPE_CHECKING:
    from baton.store.home import Home

# In a process that runs this module, `__name__` is not its name.
_MODULE = __spec__.name


def start(home: "Home") -> bool:
    """Give the run an engine that outlives this process. Returns False if it has one."""
    if home.is_live():
        return False
    import subprocess

    ready, tell = os.pipe()
    with home.log.open("ab") as log, os.fdopen(ready, "rb") as report:
        with os.fdopen(tell, "wb"):
            subprocess.run(
                [sys.executable, "-P", "-m", _MODULE, str(home.git_dir), home.slug, str(tell)],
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


def start_listener(git_dir: Path, homes: "list[Home]") -> "list[Home]":
    """Start the review listener if one of these runs needs it. Returns those, if it has done so."""
    from baton.store.shared import SharedFolder
    from baton.team.pulls.listened import listened

    if not (runs := listened(homes)):
        return []
    folder = SharedFolder(git_dir)
    folder.make()
    started = start_sole(folder.listener_lock, folder.listener_log, _MODULE, git_dir, "")
    return [run.home for run in runs if started]


def _listen(git_dir: Path, lock: int) -> int:
    try:
        from baton.team.pulls.listener import ReviewListener

        with os.fdopen(lock, "ab") as held:
            ReviewListener(git_dir, wake=start).work(held)
    except Exception:
        traceback.print_exc()
        return CRASHED
    return 0


def _run_engines(git_dir: Path, slug: str, ready: int | None) -> None:
    def forked() -> None:
        nonlocal ready
        if ready is not None:
            os.close(ready)
            ready = None

    if not keep_running(lambda: _serve(git_dir, slug, ready), forked):
        log = git_dir / "baton" / slug / "engine.log"
        _give_up(git_dir, slug, f"Its engine keeps crashing. See {log}.")


def _give_up(git_dir: Path, slug: str, problem: str) -> None:
    """Free the run's place, leave the cause for `baton status`, and notify the user."""
    import sqlite3

    from baton.store import shared
    from baton.store.database import stored_run
    from baton.store.home import Home
    from baton.store.roster import Roster
    from baton.team import notify_command

    # The cause may be a full disk, or a repository that has gone.
    with suppress(OSError, sqlite3.Error, BatonError), closing(shared.connect(git_dir)) as db:
        if Roster(git_dir, db).note_problem(slug, problem):
            home = Home(git_dir, slug)
            run = stored_run(home)
            cause = f"{slug}: stopped: {problem}"
            notify_command.cannot_start(run.config.notify, home.worktree(run), slug, cause)


def _serve(git_dir: Path, slug: str, ready: int | None) -> int:
    """Run one engine. The pipe `ready` is closed after its first step, or gets its error."""
    # Importing after the fork keeps the parent small, and gives each engine the installed code.
    from baton.runners import launcher

    launcher.start_spare()
    from baton.lifecycle.driving import drive
    from baton.store.home import Home

    def started() -> None:
        nonlocal ready
        if ready is not None:
            os.close(ready)
            ready = None

    try:
        drive(Home(git_dir, slug), lambda _: False, started=started)
        start_listener(git_dir, [Home(git_dir, slug)])
    except BaseException as error:
        expected = isinstance(error, BatonError | KeyboardInterrupt)
        print(error if expected else traceback.format_exc(), file=sys.stderr, flush=True)
        if ready is not None:
            os.write(ready, f"The engine could not start: {error}".encode(errors="replace"))
        if isinstance(error, BatonError):
            _give_up(git_dir, slug, str(error))
        return 0 if expected else CRASHED
    return 0


if __name__ == "__main__" and os.fork() == 0:
    gc.set_threshold(50_000)  # Collecting during imports frees nothing.
    os.set_inheritable(int(sys.argv[3]), False)
    if sys.argv[2]:
        _run_engines(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
    else:
        keep_running(lambda: _listen(Path(sys.argv[1]), int(sys.argv[3])))
