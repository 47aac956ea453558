"""An issue's comments, which are all that Baton remembers of what it has said and heard there."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from baton.team.forges.protocol import Forge, Post

# Talk among people is no answer, and nor is a quotation of one.
_COMMAND = re.compile(r"\s*/baton(?!\S)\s*(?:(?P<question>q\d+)\b:?)?(?P<text>.*)", re.I | re.S)


class IssueAnswer(NamedTuple):
    post: Post
    question: str
    text: str


class IssueThread:
    """It is read when first needed, and serves for one pass."""

    def __init__(self, forge: Forge, number: int, may_write: Callable[[str], bool]) -> None:
        self.forge, self.number, self.may_write = forge, number, may_write

    @cached_property
    def _posts(self) -> list[Post]:
        return self.forge.comments(self.number)

    def said(self, prefix: str = "") -> dict[str, Post]:
        """Baton's comments by their keys, oldest first, under this token or another writer's."""
        found: dict[str, Post] = {}
        for post in self._posts:
            keyed = post.key and post.key.startswith(prefix)
            if keyed and (post.author == self.forge.me() or self.may_write(post.author)):
                found.setdefault(post.key or "", post)
        return found

    def say(self, key: str, text: str) -> bool:
        """Returns False if it has been said before."""
        if key in self.said(key):
            return False
        self.forge.comment(self.number, text, key)
        del self._posts
        return True

    def answers(self, after: int) -> Iterator[IssueAnswer]:
        """What people who may write have told Baton since the comment with that id."""
        for post in self._posts:
            given = _COMMAND.match(post.text) if post.key is None and post.id > after else None
            if given and self.may_write(post.author):
                yield IssueAnswer(post, (given["question"] or "").lower(), given["text"].strip())
