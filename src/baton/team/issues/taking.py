"""Deciding whether this clone takes a labelled issue.

Baton says that it takes an issue before it queues it, and the first such comment counts. So a
watcher on another machine, or a CI job with an empty disk, does not take it again. The comment's
key names the labelling, the clone and the text, which is all that is needed to go on after a kill.
A refusal's key names the text too, so that a later labelling can be told to be of the same text.
"""

from hashlib import sha256
from typing import NamedTuple

from baton.team.forges.protocol import Issue
from baton.team.issues.thread import IssueThread

_TAKEN = "Baton has queued this issue, with its text as it stood when it was labelled."
_EDITED = (
    "Baton has not queued this issue, because it may have been edited since it was labelled. "
    "Read it again, then remove the label and add it again."
)
_RELEASED = "Baton no longer has this issue queued or running. Adding the label again queues it."
_WAITS = "it waits to be labelled again, as Baton's comment there explains"


class Taking(NamedTuple):
    # The time of a labelling, in whole seconds.
    labelled: str
    clone: str
    digest: str


class NotTakenError(Exception):
    """The watcher's user is told why."""


def take(thread: IssueThread, issue: Issue, label: str, clone: str) -> tuple[str, Issue]:
    """The labelling for which this clone is to queue the issue, and the issue as it stood then."""
    if _first_taking(thread) is None:
        labelled, issue = _as_labelled(thread, label)
        thread.say(":".join(["taken", *Taking(labelled, clone, _digest(issue))]), _TAKEN)
    first = _first_taking(thread)
    if first is None or first.clone != clone:
        raise NotTakenError("Baton has taken it in another clone")
    if first.digest != _digest(issue):
        raise _refuse_as_edited(thread, first.labelled, issue)
    return first.labelled, issue


def _digest(issue: Issue) -> str:
    return sha256(f"{issue.title}\0{issue.body}".encode()).hexdigest()[:32]


def release(thread: IssueThread, labelled: str) -> bool:
    """Let a new labelling take the issue. Returns False if that has been said before."""
    return labelled not in _void(thread) and thread.say(f"void:{labelled}", _RELEASED)


def _void(thread: IssueThread) -> dict[str, str]:
    """The labellings that no longer count, each with the digest of any text that was refused."""
    return dict(key.removeprefix("void:").partition(":")[::2] for key in thread.said("void:"))


def opening(thread: IssueThread, labelled: str) -> int:
    """The id of the comment that took the issue. What came before it is not for this run."""
    return next((post.id for post in thread.said(f"taken:{labelled}:").values()), 0)


def _first_taking(thread: IssueThread) -> Taking | None:
    void = _void(thread)
    keys = (key.split(":")[1:] for key in thread.said("taken:"))
    takings = (Taking(*parts) for parts in keys if len(parts) == len(Taking._fields))
    return next((each for each in takings if each.labelled not in void), None)


def _as_labelled(thread: IssueThread, label: str) -> tuple[str, Issue]:
    forge, number = thread.forge, thread.number
    found = [each for each in forge.labellings(number) if each.label.casefold() == label.casefold()]
    if not (found and thread.may_write(found[-1].actor)):
        who = (found and found[-1].actor) or "someone unknown"
        raise NotTakenError(f"it was labelled by {who}, who may not write to the repository")
    labelled = f"{found[-1].at:.0f}"
    # A label from before Baton last let go of the issue must not bring a killed run back.
    is_stale = any(post.at > found[-1].at for post in thread.said("void:").values())
    if is_stale or labelled in _void(thread):
        raise NotTakenError(_WAITS)
    # In this order, no edit can fall between the labelling and the reading unnoticed.
    issue = forge.issue(number)
    if (edited := forge.edited_since(number, found[-1].at)) is None:
        # Only its author and those who may write can edit it.
        edited = not (_digest(issue) in _void(thread).values() or thread.may_write(issue.author))
    if edited:
        raise _refuse_as_edited(thread, labelled, issue)
    return labelled, issue


def _refuse_as_edited(thread: IssueThread, labelled: str, issue: Issue) -> NotTakenError:
    thread.say(f"void:{labelled}:{_digest(issue)}", _EDITED)
    return NotTakenError(_WAITS)
