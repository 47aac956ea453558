"""Commands that concern the team: Slack, and pull requests."""

from typing import Annotated

from msgspec import Meta

from baton.model.command import Command
from baton.model.plan import SlackRef

LONGEST_COMMENT = 2048


class Comment(Command):
    """A note for the run's Slack thread. An agent may send one, so every field is bounded."""

    body: Annotated[str, Meta(max_length=LONGEST_COMMENT)]
    # It also names the copy of the file, in the agents' mailbox.
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{0,32}\Z")] = ""
    sender: Annotated[str, Meta(max_length=200)] = "operator"
    task: Annotated[str, Meta(max_length=1000)] | None = None
    required: bool = False
    filename: Annotated[str, Meta(max_length=255)] | None = None


class CommentElsewhere(Command):
    """The operator's comment for another thread of the run's channel."""

    comment: Comment
    thread: str


class Posted(Command):
    """Where the run is in Slack: its thread, and the status message of each of these tasks."""

    thread: SlackRef
    messages: dict[str, str] = {}


class PullOpened(Command):
    """A task's pull request, or with no task the result branch's."""

    task: str | None
    number: int
    url: str


class PullGrew(Command):
    """Someone has added commits, up to this one, to a task's pull request or the result's."""

    task: str | None
    number: int
    commit: str


class CiFailed(Command):
    """CI failed on the pull request of a task, or with no task on that of the result branch."""

    task: str | None
    commit: str
    summary: str
    output: str


TeamCommand = Comment | CommentElsewhere | Posted | PullOpened | PullGrew | CiFailed
