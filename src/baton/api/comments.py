"""Comments for a run's Slack thread, from the operator or from an agent."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from baton.api.run import Run
from baton.errors import BatonError
from baton.model.team import LONGEST_COMMENT, Comment, CommentElsewhere
from baton.secrets import clip
from baton.store.database import Store
from baton.team import slack
from baton.team.slack.comments import Delivery, await_delivery, is_agent, is_operator, shareable
from baton.team.slack.thread import ledger_of, upload_of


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
    sender = sender or (is_agent() and os.environ.get("BATON_TASK")) or "operator"
    note = Comment(_fit(body, LONGEST_COMMENT), os.urandom(8).hex(), _fit(sender, 200), task)
    note.required = required
    if is_agent() and not run.started:
        # An agent on another host has no store to read, and the host forwards only commands.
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
    if elsewhere and not is_operator():
        raise BatonError(f"{thread} is not the run's thread. Leave out --thread-ts.")
    note.task = run.task(task).key if task else None
    if file is not None:
        path = shareable(run.home, state, Path(file))
        note.filename = _fit(path.name, 255)
        if slack.channel(state):
            shutil.copyfile(path, upload_of(run.home, note))
    run.send(CommentElsewhere(note, elsewhere) if elsewhere else note)
    if not slack.channel(state):
        return "logged"
    deliverable = slack.token() or run.home.is_live()
    return await_delivery(run.home, note) if deliverable and not is_agent() else "queued"


def _fit(text: str, length: int) -> str:
    return clip(text.encode(errors="replace").decode(), length)
