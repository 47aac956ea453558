"""Which runs the review listener listens for. This module is light."""

import time
from contextlib import suppress
from sqlite3 import Error as DatabaseError
from typing import NamedTuple

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.store.database import stored_run
from baton.store.home import Home
from baton.store.pulls import Pulls, ledger_of

# After a run last came to rest.
_LISTENS_FOR = 14 * 86400.0


class ListenedRun(NamedTuple):
    home: Home
    repo: Repository
    book: Pulls
    # It has an engine, or is about to be archived.
    is_taken: bool


def listened(homes: list[Home]) -> list[ListenedRun]:
    """The runs whose pull requests may yet need an engine."""
    found = []
    for home in homes:
        # A run can be archived at any moment.
        with suppress(BatonError, OSError, DatabaseError):
            book = ledger_of(home).data
            if not book.needs_listener or home.is_archived():
                continue
            is_taken = home.is_live() or home.is_wanted()
            run = stored_run(home)
            is_recent = time.time() < (run.finished_at or 0) + _LISTENS_FOR
            # One that was interrupted goes on only when its user says so.
            if is_taken or (run.status in ("done", "waiting") and is_recent):
                repo = Repository(home.git_dir, home.worktree(run))
                found.append(ListenedRun(home, repo, book, is_taken))
    return found
