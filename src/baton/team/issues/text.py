"""Reading an issue for agents, without what its labeller could not see or a stranger has added."""

from functools import cache, partial

from baton.model.origin import IssueComment, IssueText
from baton.team.forges.protocol import Forge, ForgeError, Issue
from baton.team.issues.visible import visible, without_unseen

_COMMENT_CHARACTERS = 60_000


def text_of(forge: Forge, repository: str, issue: Issue) -> IssueText:
    may_write = cache(partial(_is_known_to_write, forge))
    posts = [post for post in forge.comments(issue.number) if post.key is None]
    comments, room = [], _COMMENT_CHARACTERS
    # The latest have the last word, so in a long thread it is the first that make room.
    for post in reversed(posts):
        if may_write(post.author) and (room := room - len(post.text)) >= 0:
            comments.append(IssueComment(post.author, visible(post.text, forge.literal_tags)))
    return IssueText(
        repository=repository,
        number=issue.number,
        url=issue.url,
        title=without_unseen(issue.title),
        body=visible(issue.body, forge.literal_tags),
        comments=comments[::-1],
        left_out=len(posts) - len(comments),
    )


def _is_known_to_write(forge: Forge, user: str) -> bool:
    """A token that can only read a repository, as for the upstream of a fork, is not told."""
    try:
        return forge.may_write(user)
    except ForgeError as error:
        if error.retry_in is not None:
            raise
        return False
