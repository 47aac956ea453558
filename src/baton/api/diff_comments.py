"""Comments made on a diff, which may be older than the result."""

from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from baton.api.reviewing import FeedbackReport, RunReviser
from baton.engine.feedback import attributed, located
from baton.git.command import Git
from baton.git.lines import has_file, line_at
from baton.model.feedback import Feedback
from baton.model.state import State


class DiffComment(Struct, forbid_unknown_fields=True):
    """With no `path` or `task`, it is about the whole run."""

    text: str
    task: str | None = None
    path: str | None = None
    line: Annotated[int, Meta(ge=1)] | None = None
    #: The commit in which `line` is counted. Default: the result's tip.
    commit: Annotated[str, Meta(pattern="^[0-9a-f]{7,64}$")] | None = None
    #: The line's text, to stand in for its number if the result no longer has it.
    quote: str | None = None


def send(run: RunReviser, comments: Sequence[DiffComment], batch: str) -> list[FeedbackReport]:
    """Give the comments as feedback. Any that this `batch` has given before is not repeated.

    One that names no file goes with those that do, so that the same agent gets them in one turn.
    """
    with run.loaded() as (state, _):
        placed = [_on_the_tip(run.repo.git, state, each, batch) for each in comments]
        on_files = (located(run.repo, state, each) for each in placed if each.path)
        authors = (attributed(run.repo, state, each).about for each in on_files)
        about = next(filter(None, authors), None)
    return run.revise_all(
        [each if each.about or each.path else replace(each, about=about) for each in placed]
    )


def _on_the_tip(git: Git, state: State, comment: DiffComment, batch: str) -> Feedback:
    """An agent starts from the tip, where the line may have another number, or be gone."""
    name = sha256(msgspec.json.encode([batch, comment])).hexdigest()[:12]
    feedback = partial(Feedback, id=name, about=comment.task)
    path, line, text = comment.path, comment.line, comment.text
    if not (path and comment.commit and text.strip()):
        return feedback(text=text, path=path, line=line)
    root = state.root
    if now := line and line_at(git, root.tip, comment.commit, path, line):
        return feedback(text=text, path=now.path, line=now.line)
    quoted = f"> {comment.quote}\n{text}" if comment.quote else text
    if has_file(git, root.tip, path) or has_file(git, root.base, path):
        return feedback(text=quoted, path=path)
    return feedback(text=f"{path}: {quoted}")
