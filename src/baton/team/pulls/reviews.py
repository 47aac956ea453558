"""Reviews as feedback, and the reply that each comment gets once it has been answered.

The run's store says which comments have been taken, and the forge which have had their reply. So
each of those steps can be done again after a crash, and has its effect once.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from baton.engine.feedback import commits_of
from baton.git.repository import Repository
from baton.model.feedback import Feedback
from baton.model.state import State
from baton.secrets import clip, mask
from baton.store.database import Store
from baton.store.pulls import Pull
from baton.team.forges import Forge
from baton.team.forges.protocol import LinePost, Post, PullReview
from baton.views.page import code_block

# Nobody can approve a pull request of their own, so they say it in a comment.
_ONLY_APPROVAL = re.compile(
    r"(?:lgtm|looks good(?: to me)?|approved?|ship ?it|thanks|thank you|\+1"
    r"|[\s.,:!👍🎉🚀✅🙏\ufe0f\U0001f3fb-\U0001f3ff])*+",
    re.IGNORECASE,
)
_ADDRESSED = re.compile(r"\s*/baton\s+(?=\S)")
_ADVICE = (
    "Baton acts on reviews, on comments on files, and on a comment here that begins with `/baton`. "
    "It leaves the rest of this conversation alone."
)
_HUNK_LINES = 4


class Wish(NamedTuple):
    """One thing that a reviewer has asked for: in a comment, or else in the review's own text."""

    feedback: Feedback
    # The review, or the comment in the conversation.
    source: PullReview | Post
    comment: LinePost | None


def id_prefix(pull: Pull) -> str:
    return f"pull-{pull.number}-"


def wishes(pull: Pull, reviews: list[PullReview], may_write: Callable[[str], bool]) -> list[Wish]:
    """What those who may write have asked for. Nobody else's words are in it, even as context."""
    found, prefix = [], id_prefix(pull)
    threads: dict[int, list[LinePost]] = {}
    for review in reviews:
        asks = not (review.approves or _ONLY_APPROVAL.fullmatch(review.text))
        if asks and may_write(review.author):
            name, text = f"{prefix}review-{review.id}", mask(review.text)
            whole = Feedback(id=name, text=text, author=review.author, about=pull.task)
            found.append(Wish(whole, review, None))
        for each in review.comments:
            if each.key or _ONLY_APPROVAL.fullmatch(each.text) or not may_write(each.author):
                continue
            earlier = threads.setdefault(each.thread, [])
            feedback = Feedback(
                id=f"{prefix}{each.id}",
                text=mask("\n\n".join(_with_context(each, earlier))),
                author=each.author,
                path=each.path,
                line=each.line,
                about=pull.task,
            )
            found.append(Wish(feedback, review, each))
            earlier.append(each)
    return found


def in_conversation(pull: Pull, posts: list[Post], may_write: Callable[[str], bool]) -> list[Wish]:
    """People and bots also talk to each other there, so a comment has to be addressed to Baton."""
    found = []
    for each in posts:
        if not each.key and (mark := _ADDRESSED.match(each.text)) and may_write(each.author):
            name, text = f"{id_prefix(pull)}comment-{each.id}", mask(each.text[mark.end() :])
            feedback = Feedback(id=name, text=text, author=each.author, about=pull.task)
            found.append(Wish(feedback, each, None))
    return found


def advise(forge: Forge, pull: Pull, posts: list[Post], may_write: Callable[[str], bool]) -> bool:
    """Say how to be heard, if a comment that may have been meant for Baton is not taken."""
    if is_due := any(
        not (each.key or _ADDRESSED.match(each.text) or _ONLY_APPROVAL.fullmatch(each.text))
        and may_write(each.author)
        for each in posts
    ):
        forge.comment(pull.number, _ADVICE, "advice")
    return is_due


def _with_context(comment: LinePost, earlier: list[LinePost]) -> Iterator[str]:
    """A comment that says "do the same here" needs its thread, and one with no line its code."""
    yield comment.text
    for each in earlier:
        yield "\n".join(f"> {line}" for line in f"{each.author}: {each.text}".splitlines())
    if comment.line is None and comment.hunk:
        yield code_block("\n".join(comment.hunk.splitlines()[-_HUNK_LINES:]))


def answer(repo: Repository, state: State, store: Store, pull: Pull, given: Feedback) -> str | None:
    """What to reply. None until the feedback has its outcome, and the commit has been pushed."""
    if given.outcome != "answered":
        return given.outcome and "This was dropped, so nothing has changed for it."
    commits = [each.id for each in commits_of(repo, state, given)]
    if not commits:
        words = clip(store.reply(given.reply).strip(), 3000)
        return f"Nothing has changed for this. The agent's answer:\n\n{code_block(words)}"
    if pull.task is None:
        at_tip = pull.commit == state.root.tip
        if not (at_tip or repo.git.contains(pull.commit, given.until)):
            return None
    else:
        # A task's pull request has commits of its own, made when they are pushed.
        holder, pushed = state.tasks[given.holder or ""], state.tasks[pull.task]
        if holder.branch != pushed.branch:
            return f"Answered on `{state.root.branch}`, and not here, in {', '.join(commits)}."
        if pushed.number < holder.number or pull.commit != pushed.commit:
            return None
        commits = [pull.pushed]
    return f"Answered in {', '.join(commits)}."


def refusal(reason: str) -> str:
    return f"Baton cannot take this:\n\n{code_block(reason)}"


def reply(forge: Forge, pull: Pull, wish: Wish, text: str) -> None:
    if wish.comment:
        forge.reply(pull.number, wish.comment, text, wish.feedback.id)
    else:
        what = "comment" if isinstance(wish.source, Post) else "review"
        forge.comment(pull.number, f"On [this {what}]({wish.source.url}): {text}", wish.feedback.id)
