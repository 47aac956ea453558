"""Commands and records that concern the team: Slack, pull requests, and other tools' runs."""

from baton.model.command import Command


class Comment(Command):
    """A note for the run's Slack thread."""

    body: str


TeamCommand = Comment
