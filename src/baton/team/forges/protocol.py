"""What Baton asks of a forge. Times are seconds since 1970, by the forge's clock."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

from baton.errors import BatonError


class ForgeError(BatonError):
    """`retry_in` is the least wait in seconds, or None if trying again cannot help."""

    def __init__(self, message: str, retry_in: float | None = None, status: int = 0) -> None:
        super().__init__(message)
        self.retry_in, self.status = retry_in, status


class Issue(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    title: str
    body: str
    author: str
    labels: tuple[str, ...]
    is_open: bool
    # It moves with every comment, label and edit.
    updated_at: float


class Labelling(Struct, frozen=True, kw_only=True):
    label: str
    actor: str
    at: float


class Post(Struct, frozen=True, kw_only=True):
    """A comment on an issue, or in a pull request's conversation."""

    id: int
    url: str
    author: str
    text: str
    at: float
    edited_at: float | None
    # The key that Baton posted it under. The author cannot tell: the token is usually the user's.
    key: str | None


class LinePost(Post, frozen=True, kw_only=True):
    """A review's comment on a file."""

    path: str
    # In the pull request's version of the file. None for a whole file, or a line that has gone.
    line: int | None
    # The end of the diff that the reviewer saw, whose last line is the one meant.
    hunk: str
    # The id of the first comment in its thread.
    thread: int


class PullReview(Struct, frozen=True, kw_only=True):
    """A review that has been submitted, and not dismissed."""

    id: int
    url: str
    author: str
    text: str
    approves: bool
    # On Gitea these include other people's replies.
    comments: tuple[LinePost, ...]


class PullRequest(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    body: str
    state: Literal["open", "closed", "merged"]
    commit: str
    # It moves with every push, comment and review.
    updated_at: float


class PullEnds(Struct, frozen=True):
    """The two ends of a pull request. `owner` has the branch, in the repository or a fork."""

    owner: str
    branch: str
    base: str


class CiCheck(Struct, frozen=True):
    """One check run, workflow run or commit status."""

    name: str
    result: Literal["pending", "passed", "failed"]
    details: str = ""
    # The forge's own CI job, which has a log.
    job: int | None = None


class Forge(Protocol):
    """One repository on one server. Every call may raise `ForgeError`, and none retries.

    Once a rate limit is met, calls fail without reaching the server until it has passed.
    """

    #: The HTML tags that its pages show as text, as in "the <title> is wrong".
    literal_tags: Sequence[str]

    def close(self) -> None: ...

    def me(self) -> str:
        """The login that the token belongs to."""

    def may_write(self, user: str) -> bool:
        """Whether a user may push to the repository. Raises if the token cannot tell."""

    def issues(self, label: str) -> list[Issue]:
        """The open issues with this label, oldest first. Pull requests are left out."""

    def issue(self, number: int) -> Issue:
        """Raises if the number is that of a pull request."""

    def labellings(self, number: int) -> list[Labelling]:
        """Each time that a label was put on an issue, oldest first."""

    def edited_since(self, number: int, when: float) -> bool | None:
        """False proves that an issue's title and body have not changed since `when`.

        Ask after reading the text. Gitea tells edits from comments and labels only in a public
        repository. In another, any later activity gives True, and otherwise the answer is None,
        because an edit in the very second of `when` leaves no trace.
        """

    def comments(self, number: int) -> list[Post]:
        """Those on an issue, or in a pull request's conversation, oldest first."""

    def comment(self, number: int, text: str, key: str) -> Post:
        """Post a comment, with secrets redacted, unless Baton has posted this `key` there.

        A key is one word of letters, digits and `.:/_-`.
        """

    def pull(self, number: int) -> PullRequest: ...

    def pulls_of(self, ends: PullEnds) -> list[PullRequest]:
        """A branch's pull requests, of which at most one is open against the base."""

    def pulls_updated(self, since: float) -> list[PullRequest]:
        """Every pull request that was updated at that time or later."""

    def open_draft(self, ends: PullEnds, title: str, body: str) -> PullRequest: ...

    def describe(self, number: int, body: str) -> None: ...

    def reviews(self, number: int) -> list[PullReview]:
        """A pull request's reviews, oldest first."""

    def reply(self, number: int, to: LinePost, text: str, key: str) -> None:
        """Answer a review's comment, unless Baton has posted this `key` there."""

    def checks(self, commit: str) -> list[CiCheck]:
        """What CI says of a commit, as far as the token may read. Raises if it may read nothing."""

    def log(self, job: int) -> str:
        """The part of a job's log that explains its failure. Empty if it cannot be had."""
