"""What Slack has been told so far, and the lock that lets one process at a time tell it more."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from baton.model.plan import SlackRef
from baton.model.records import Commented
from baton.model.team import Comment
from baton.store.home import Home
from baton.store.ledger import Ledger
from baton.store.mailbox import Mailbox

LARGEST_UPLOAD = 50 << 20


class Sent(Struct, array_like=True):
    ts: str
    digest: int


class Queued(Struct):
    seq: int
    record: Commented
    failures: int = 0
    not_before: float = 0.0


class Thread(Struct):
    ref: SlackRef | None = None
    # By what they are about, such as "task:api" or "question:q1".
    sent: dict[str, Sent] = {}
    # Baton's replies to people, until they are posted.
    replies: dict[str, str] = {}
    # Comments that are still to go, the last record that was queued, and the ids given up on.
    comments: list[Queued] = []
    last_comment: int = 0
    lost: list[str] = []
    # The dispatcher: None until looked up, and empty if Slack knows nobody by git's email.
    user: str | None = None
    first_name: str = ""
    # The newest reply that has been read, and the newest reason for an Andon among them.
    heard: str = "0"
    reason: str = ""
    # Who has the siren on the kickoff message, and whether Baton has.
    sirens: list[str] = []
    own_siren: bool = False
    # When each method may next be called.
    holds: dict[str, float] = {}
    # The troubles that attention.log has been told of.
    told: set[str] = set()

    @property
    def answerers(self) -> list[str]:
        """Those whose replies answer questions."""
        listed = os.environ.get("BATON_SLACK_USERS", "").replace(",", " ").split()
        return listed or ([self.user] if self.user else [])


def ledger_of(home: Home) -> Ledger[Thread]:
    return Ledger(home.path / "slack.json", Thread)


def upload_of(home: Home, comment: Comment) -> Path:
    """The copy of a comment's file. It is in the one folder that a sandboxed agent can write."""
    return Mailbox(home).for_agents / f"{comment.id}.upload"


def _lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def posting_lock(home: Home, give_up: Callable[[], bool]) -> Iterator[Callable[[], bool] | None]:
    """Wait for the sole right to post, or yield None on giving up.

    Yields a function that says whether another process is waiting for that right.
    """
    with (
        (home.path / "slack.lock").open("ab") as posting,
        (home.path / "slack-queue.lock").open("ab") as queue,
    ):

        def wanted() -> bool:
            alone = _lock(queue.fileno(), fcntl.LOCK_EX)
            fcntl.flock(queue, fcntl.LOCK_UN)
            return not alone

        fcntl.flock(queue, fcntl.LOCK_SH)
        while not (mine := _lock(posting.fileno(), fcntl.LOCK_EX)) and not give_up():
            time.sleep(0.05)
        fcntl.flock(queue, fcntl.LOCK_UN)
        yield wanted if mine else None


def read_upload(path: Path) -> bytes:
    """An agent could have put a link or a pipe in the copy's place."""
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(LARGEST_UPLOAD) or b""
