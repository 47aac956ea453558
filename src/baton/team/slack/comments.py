"""Who may post what in a run's thread, and what became of a comment."""

import os
import stat
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from baton.errors import BatonError
from baton.model.records import Commented
from baton.model.state import State
from baton.model.team import Comment
from baton.store.database import Store
from baton.store.home import Home
from baton.team.slack.thread import LARGEST_UPLOAD, ledger_of

# "logged": the run has no Slack channel, so the comment is only in attention.log.
Delivery = Literal["sent", "queued", "failed", "logged"]


_PATIENCE = 8.0
_OPERATOR_MODE = "~/.orchestrate/operator-mode"


def is_agent() -> bool:
    return "BATON_ATTEMPT" in os.environ


def is_operator() -> bool:
    with suppress(OSError):
        found = Path(_OPERATOR_MODE).expanduser().lstat()
        private = found.st_mode == stat.S_IFREG | 0o600 and found.st_uid == os.getuid()
        return private and not is_agent()
    return False


def shareable(home: Home, state: State, file: Path) -> Path:
    """The file's real path, if it is in a workspace of the run's or an agent's copy of one."""
    path = file.resolve()
    if not path.is_file():
        raise BatonError(f"{file} is not a file.")
    folders = [home.workspace(state.run, scope.slug).resolve() for scope in state.scopes.values()]
    if is_agent():
        folders += home.checkouts(state.run).glob("*/work/.orchestrate")
    if not any(map(path.is_relative_to, folders)) and not is_operator():
        place = f".orchestrate/{home.slug}" if is_agent() else folders[0]
        raise BatonError(f"{file} is outside the workspace. Copy it into {place} to share it.")
    if not 0 < path.stat().st_size <= LARGEST_UPLOAD:
        raise BatonError(f"{file} is empty, or is over {LARGEST_UPLOAD >> 20} MB.")
    return path


def await_delivery(home: Home, note: Comment) -> Delivery:
    """Wait a little for the first try at posting a comment, and say how it went."""
    with closing(Store.open(home.database)) as store:
        seq = next(n for n, each in store.records(Commented) if each.comment.id == note.id)
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        thread = ledger_of(home).data
        queued = next((each for each in thread.comments if each.seq == seq), None)
        if queued and queued.failures:
            break
        if queued is None and thread.last_comment >= seq:
            return "failed" if note.id in thread.lost else "sent"
        time.sleep(0.05)
    return "queued"
