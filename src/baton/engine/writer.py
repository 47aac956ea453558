"""Becoming the store's one writer, and getting a command to whichever process that is."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.events import Command
from baton.model.state import State
from baton.store.database import Store
from baton.store.home import Home
from baton.store.mailbox import Mailbox

_POLL = 0.01
_PATIENCE = 60.0

Afterwards = Callable[[Home, Repository, State], None]


def open_store(home: Home, stack: ExitStack) -> tuple[Repository, Store, State] | None:
    """Open the run for writing until `stack` closes. None if another process is writing."""
    with ExitStack() as attempt:
        if not attempt.enter_context(home.writing()):
            return None
        if not home.database.exists():
            raise BatonError(f"{home.slug} has just been archived or removed.")
        stack.push(attempt.pop_all())
    store = stack.enter_context(closing(Store.open(home.database, write=True)))
    state = store.load()
    state.now = time.time()
    return Repository(home.git_dir, home.worktree(state.run)), store, state


def send(home: Home, command: Command, *, if_applied_here: Afterwards) -> None:
    """Have a command applied, by the engine or else by this process. Raises if it is refused."""
    home.refuse_if_archived()
    from_agent = bool(os.environ.get("BATON_ATTEMPT")) and _is_own_run(home)
    letter = Mailbox(home).post(command, from_agent=from_agent)
    deadline = time.monotonic() + _PATIENCE
    while True:
        if not from_agent:
            _apply_mail(home, if_applied_here)
        elif not home.is_live():
            return  # An agent may not write to the store, so the next engine applies it.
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


def _apply_mail(home: Home, afterwards: Afterwards) -> None:
    """Apply the waiting commands in this process, unless the store has a writer already."""
    with ExitStack() as stack:
        if opened := open_store(home, stack):
            from baton.engine import hosts
            from baton.engine.loop import Engine

            repo, store, state = opened
            runner = stack.enter_context(closing(hosts.runner_for(home, repo, state.run)))
            Engine(home, repo, store, state, runner).attend()
            afterwards(home, repo, state)
