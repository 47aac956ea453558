"""Reading an issue for agents, without what its labeller could not see or a stranger has added."""

import re
from functools import cache, partial

from markdown_it import MarkdownIt
from markdown_it.token import Token

from baton.model.origin import IssueComment, IssueText
from baton.team.forges.protocol import Forge, ForgeError, Issue

_MARKDOWN = MarkdownIt("commonmark", {"inline_definitions": True, "store_labels": True})
_SHOWN_AS_WRITTEN = ("text", "code_inline", "code_block", "fence")
_OPENER = re.compile("<!--")
_NUMBERED_OPENER = re.compile(r"<!--(\d+)-")
# Controls, marks of direction, zero-width spaces, and the tag characters that can spell out text.
_UNSEEN = re.compile(
    "[\0-\x08\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e01ef]"
)
_COMMENT_CHARACTERS = 60_000


def text_of(forge: Forge, repository: str, issue: Issue) -> IssueText:
    may_write = cache(partial(_is_known_to_write, forge))
    posts = [post for post in forge.comments(issue.number) if post.key is None]
    comments, room = [], _COMMENT_CHARACTERS
    # The latest have the last word, so in a long thread it is the first that make room.
    for post in reversed(posts):
        if may_write(post.author) and (room := room - len(post.text)) >= 0:
            comments.append(IssueComment(post.author, _visible(post.text)))
    return IssueText(
        repository=repository,
        number=issue.number,
        url=issue.url,
        title=_UNSEEN.sub("", issue.title),
        body=_visible(issue.body),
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


def _visible(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text)
    return _UNSEEN.sub("", _without_comments(_without_unused_links(text))).strip()


def _tokens(text: str) -> list[Token]:
    return [each for block in _MARKDOWN.parse(text) for each in (block, *(block.children or ()))]


def _without_unused_links(text: str) -> str:
    """A definition that no link uses is not shown, so people write `[//]: # (a comment)`."""
    tokens, hidden = _tokens(text), set[int]()
    used = {each.meta.get("label") for each in tokens if each.type != "definition"}
    for each in tokens:
        if each.type == "definition" and each.map:
            if each.meta["id"] not in used:
                hidden.update(range(*each.map))
            used.discard(each.meta["id"])  # Only the first of a name counts.
    return "\n".join(line for n, line in enumerate(text.split("\n")) if n not in hidden)


def _without_comments(text: str) -> str:
    """A forge hides an HTML comment, unless it is in code."""
    # Tokens have no positions, so each opener is given its own before the text is parsed.
    numbered = _OPENER.sub(lambda found: f"<!--{found.start()}-", text)
    plain = (each.content for each in _tokens(numbered) if each.type in _SHOWN_AS_WRITTEN)
    shown = {int(at) for each in plain for at in _NUMBERED_OPENER.findall(each)}
    kept, end = [], 0
    for start in (found.start() for found in _OPENER.finditer(text)):
        if start >= end and start not in shown:
            kept.append(text[end:start])
            end = closer + 3 if (closer := text.find("-->", start + 2)) >= 0 else len(text)
    return "".join([*kept, text[end:]])
