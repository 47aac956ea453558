"""Starting engines, following them, and getting a command to whoever writes the store."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.events import Command
from baton.model.state import State
from baton.store.database import Store
from baton.store.home import Home
from baton.store.mailbox import Mailbox

if TYPE_CHECKING:
    from baton.engine.loop import Engine

_POLL = 0.01
_PATIENCE = 60.0


@contextmanager
def _engine(home: Home, *, driving: bool) -> Iterator["Engine | None"]:
    """An engine on the run's store, or None if another process is writing to it."""
    with home.writing() as mine, ExitStack() as stack:
        if not mine:
            yield None
            return
        from baton import team
        from baton.engine import hosts, watchdog
        from baton.engine.loop import Engine
        from baton.lifecycle.preflight import configure

        store = stack.enter_context(closing(Store.open(home.database, write=True)))
        state = store.load()
        state.now = time.time()
        repo = Repository(home.git_dir, home.worktree(state.run))
        followers = []
        if driving:
            configure(repo, state)
            stack.enter_context(home.live())
            stack.enter_context(watchdog.kept_awake())
        runner = stack.enter_context(closing(hosts.runner_for(home, repo, state.run)))
        if driving:
            followers = [stack.enter_context(closing(f)) for f in team.followers(home, repo, state)]
        yield Engine(home, repo, store, state, runner, followers)
        if not driving:
            team.catch_up(home, repo, state)
        elif state.run.status == "done":
            from baton.lifecycle.cleaning import tidy

            tidy(home, repo, state.run)


def drive(
    home: Home, until: Callable[[State], bool], *, started: Callable[[], None] | None = None
) -> bool:
    """Be the run's engine. Returns False, having done nothing, if it has one already.

    A background engine passes `started`, which is called after its first step.
    """
    while True:
        with _engine(home, driving=True) as engine:
            if engine:
                engine.drive(until, started=started)
                return True
        if home.is_live():
            return False
        time.sleep(_POLL)


def follow(home: Home, until: Callable[[State], bool]) -> None:
    """Wait for the run to settle or for `until`. If its engine goes away first, take over."""
    with closing(Store.open(home.database)) as store:
        seen, state = None, None
        while True:
            began, live = time.monotonic(), home.is_live()
            if state is None or store.revision() != seen:
                seen, state = store.revision(), store.load()
            if state.run.status != "running":
                # An engine writes the views, and tells the team, after its last step.
                if not live or home.rests(state.run):
                    return
                time.sleep(_POLL)
                continue
            if until(state) or (not live and drive(home, until)):
                return
            # Reading a large run must not take the processor from its engine.
            time.sleep(max(0.05, 10 * (time.monotonic() - began)))


def start_in_background(home: Home) -> bool:
    """Give the run an engine that outlives this process. Returns False if it has one."""
    if home.is_live():
        return False
    import subprocess

    ready, tell = os.pipe()
    with home.log.open("ab") as log, os.fdopen(ready, "rb") as signal:
        with os.fdopen(tell, "wb"):
            subprocess.run(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "baton.background.engine_restarter",
                    str(home.git_dir),
                    home.slug,
                    str(tell),
                ],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[tell],
                start_new_session=True,
                check=True,
            )
        if problem := signal.read().decode(errors="replace"):
            raise BatonError(problem)
    return True


def send(home: Home, command: Command) -> None:
    """Have a command applied, by the engine or else by this process. Raises if it is refused."""
    from_agent = bool(os.environ.get("BATON_ATTEMPT")) and _is_own_run(home)
    letter = Mailbox(home).post(command, from_agent=from_agent)
    deadline = time.monotonic() + _PATIENCE
    while True:
        if not from_agent:
            with _engine(home, driving=False) as engine:
                if engine:
                    engine.attend()
        elif not home.is_live():
            return  # the next engine will find it
        with closing(Store.open(home.database)) as store:
            receipt = store.receipt(letter)
        if receipt and receipt[0]:
            raise BatonError(receipt[0])
        if receipt:
            return
        if time.monotonic() > deadline:
            raise BatonError(
                f"The engine does not answer. The command waits for it. See {home.log}."
            )
        time.sleep(_POLL)


def _is_own_run(home: Home) -> bool:
    return (home.jobs / os.environ["BATON_ATTEMPT"]).is_dir()
