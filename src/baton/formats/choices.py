"""Which of a closed set of values a reply's field holds.

Good news must stand alone, since no program can tell "success: all pass" from "success: not
yet". Bad news may be followed by its reason: to misread it lands nothing.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import TypeVar

from baton.formats.markup import bare, words
from baton.model.replies import BAD_NEWS

# Only what cannot change the meaning is listed, so a cross, a question mark, an empty checkbox
# or a line through the value is more than decoration.
_DECORATION = r"""[\s*_#|"'“”‘’「」【】().,;:。\u2010-\u2014\ufe0f✅✔✓☑🟢🟩💚👍🎉🚀✨-]"""
_ONLY_WORDS = re.compile(rf"(?:[a-z0-9]|{_DECORATION}|(?<=\S)!)*+", re.IGNORECASE)

V = TypeVar("V", bound=str)


def choice(lines: Iterable[str], values: Collection[V]) -> V | None:
    """The value that a field's lines hold, or None if they are unreadable."""
    text = unicodedata.normalize("NFKC", " ".join(bare(line.lstrip("> ")) for line in lines))
    said = f" {words(text)} "
    named = [value for value in values if f" {words(value)} " in said]
    if len(named) != 1:
        return None
    (value,) = named
    if value in BAD_NEWS:
        return value if said.startswith(f" {words(value)} ") else None
    return value if said.strip() == words(value) and _ONLY_WORDS.fullmatch(text) else None


def agreed(readings: Iterable[V | None]) -> V | None:
    """The value that every reading gives."""
    distinct = set(readings)
    return distinct.pop() if len(distinct) == 1 else None
