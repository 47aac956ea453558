"""Whatever reports a run to the outside, such as Slack, without ever holding it up."""

from typing import Protocol


class Follower(Protocol):
    """Works on its own thread: it reads the store, and sends commands through the mailbox.

    The engine calls these between steps, so each must return at once.
    """

    def poke(self) -> None:
        """The store has changed."""

    def busy(self) -> bool:
        """Whether it has something to finish before the engine exits. This must not last."""

    def listens(self) -> bool:
        """Whether a background engine with nothing to do should stay, for what may come in."""

    def close(self) -> None:
        """The engine is exiting."""
