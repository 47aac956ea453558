"""Comments for a run's Slack thread, from the operator or from an agent."""

import os
import shutil
import stat
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from baton.api.run import Run
from baton.errors import BatonError
from baton.model.records import Commented
from baton.model.state import State
from baton.model.team import LONGEST_COMMENT, Comment, CommentElsewhere
from baton.secrets import clip
from baton.store.database import Store
from baton.team import slack
from baton.team.slack.thread import LARGEST_UPLOAD, ledger_of, upload_of

# "logged": the run has no Slack channel, so the comment is only in attention.log.
Delivery = Literal["sent", "queued", "failed", "logged"]

_PATIENCE = 8.0
_OPERATOR_MODE = "~/.orchestrate/operator-mode"


def comment(
    run: Run,
    body: str = "",
    *,
    task: str | None = None,
    sender: str | None = None,
    required: bool = False,
    file: str | os.PathLike[str] | None = None,
    thread: str | None = None,
) -> Delivery:
    """Post a note or a file, with secrets redacted. A `required` one is retried if Slack fails."""
    if not body.strip() and file is None:
        raise BatonError("The comment is empty. Give some text, or a file.")
    if len(body) > LONGEST_COMMENT:
        raise BatonError(
            f"The comment has {len(body):,} characters, and {LONGEST_COMMENT:,} is the most. "
            "Shorten it, or attach it with --file."
        )
    sender = sender or (_is_agent() and os.environ.get("BATON_TASK")) or "operator"
    note = Comment(_fit(body, LONGEST_COMMENT), os.urandom(8).hex(), _fit(sender, 200), task)
    note.required = required
    if _is_agent() and not run.started:
        # An agent on another host has no store to look at, and only its letters travel.
        if file is not None:
            raise BatonError("From another host, a comment cannot have a file. Send text.")
        run.send(note)
        return "queued"
    if not run.started:
        raise BatonError(f"{run.slug} has not started, so it has no thread. Run it first.")
    with closing(Store.open(run.home.database)) as store:
        state = store.load()
    ref = state.root.plan.slack_kickoff_ref or ledger_of(run.home).data.ref
    elsewhere = thread if thread != (ref and ref.ts) else None
    if elsewhere and not _is_operator():
        raise BatonError(f"{thread} is not the run's thread. Leave out --thread-ts.")
    note.task = run.task(task).key if task else None
    if file is not None:
        path = _shareable(run, state, Path(file))
        note.filename = _fit(path.name, 255)
        if slack.channel(state):
            shutil.copyfile(path, upload_of(run.home, note))
    run.send(CommentElsewhere(note, elsewhere) if elsewhere else note)
    if not slack.channel(state):
        return "logged"
    deliverable = slack.token() or run.home.is_live()
    return _outcome(run, note) if deliverable and not _is_agent() else "queued"


def _fit(text: str, length: int) -> str:
    return clip(text.encode(errors="replace").decode(), length)


def _is_agent() -> bool:
    return "BATON_ATTEMPT" in os.environ


def _is_operator() -> bool:
    with suppress(OSError):
        found = Path(_OPERATOR_MODE).expanduser().lstat()
        private = found.st_mode == stat.S_IFREG | 0o600 and found.st_uid == os.getuid()
        return private and not _is_agent()
    return False


def _shareable(run: Run, state: State, file: Path) -> Path:
    """The file's real path, if it is in a workspace of the run's or an agent's copy of one."""
    path, home = file.resolve(), run.home
    if not path.is_file():
        raise BatonError(f"{file} is not a file.")
    folders = [home.workspace(state.run, scope.slug).resolve() for scope in state.scopes.values()]
    if _is_agent():
        folders += home.checkouts(state.run).glob("*/work/.orchestrate")
    if not any(map(path.is_relative_to, folders)) and not _is_operator():
        place = f".orchestrate/{run.slug}" if _is_agent() else folders[0]
        raise BatonError(f"{file} is outside the workspace. Copy it into {place} to share it.")
    if not 0 < path.stat().st_size <= LARGEST_UPLOAD:
        raise BatonError(f"{file} is empty, or is over {LARGEST_UPLOAD >> 20} MB.")
    return path


def _outcome(run: Run, note: Comment) -> Delivery:
    """Wait a little for the first try."""
    seq = next(n for n, each in reversed(run.history(Commented)) if each.comment.id == note.id)
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        thread = ledger_of(run.home).data
        queued = next((each for each in thread.comments if each.seq == seq), None)
        if queued and queued.failures:
            break
        if queued is None and thread.last_comment >= seq:
            return "failed" if note.id in thread.lost else "sent"
        time.sleep(0.05)
    return "queued"
