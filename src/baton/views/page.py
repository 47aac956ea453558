"""A page of headings, lists and quotations, set for a terminal or as Markdown.

All of its text is only text. In Markdown it makes no link, image or HTML, mentions nobody and
closes no issue. Backticks around a command or a name are the one piece of markup that is kept.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from baton.secrets import clip, redact


class Heading(NamedTuple):
    text: str
    level: int


class Sentence(NamedTuple):
    text: str
    # "To do something: a command", whose command must stay in one piece.
    is_step: bool = False


class Item(NamedTuple):
    text: str
    depth: int = 0
    # The task or the commit that it names, for a page that can link to them.
    task: str | None = None
    commit: str | None = None


class Quotation(NamedTuple):
    """Several lines of someone's text, below an item of the depth before."""

    text: str
    depth: int
    most_lines: int


Piece = Heading | Sentence | Item | Quotation

_LINE = 2000
# Code, and the words that a forge would act on: mentions, issues and addresses.
_SPAN = re.compile(r"`([^`]+)`|([^\s`]+)")
_ACTIVE = re.compile(r"(?i)@|[#!]\d|gh-\d|://|www\.")
_MARKUP = re.compile(r"[\\`*\[\]<>&~|$#]|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_BLOCK = re.compile(r"\A(\d*)([-+=]|(?<=\d)[.)])")


def one_line(text: str) -> str:
    return " ".join(clip(text, _LINE).split())


def quoted_lines(quotation: Quotation) -> list[str]:
    every = [line.rstrip() for line in redact(quotation.text).splitlines() if line.strip()]
    shown = [clip(line, _LINE) for line in every[: max(1, quotation.most_lines)]]
    left = len(every) - len(shown)
    return shown + [f"[and {left:,} more line{'s' * (left > 1)}]"] * bool(left)


def for_terminal(pieces: Iterable[Piece], width: int) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is a heading."""

    def wrapped(text: str, first: str, rest: str) -> Iterator[tuple[str, bool]]:
        lines = textwrap.wrap(
            text,
            width,
            initial_indent=first,
            subsequent_indent=rest,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return ((line, False) for line in lines)

    for piece in pieces:
        match piece:
            case Heading(text, level):
                yield from [("", False)] * (level > 1)
                yield one_line(text), True
            case Sentence(text, True):
                yield text, False
            case Sentence(text):
                yield from wrapped(one_line(text), "", "")
            case Item(text, depth):
                indent = "  " * (depth + 1)
                yield from wrapped(one_line(text), indent, f"{indent}    ")
            case Quotation(_, depth):
                indent = "  " * (depth + 1)
                for line in quoted_lines(piece):
                    yield from wrapped(line, f"{indent}│ ", f"{indent}│   ")


def as_markdown(pieces: Iterable[Piece]) -> str:
    lines: list[str] = []
    for piece in pieces:
        match piece:
            case Heading(text, level):
                lines += ["", f"{'#' * (level + 1)} {inert(text)}", ""]
            case Sentence(text, is_step):
                lines += ["", inert(re.sub(r": (.*)", r": `\1`", text) if is_step else text), ""]
            case Item(text, depth):
                lines.append(f"{'  ' * depth}- {inert(text)}")
            case Quotation(_, depth):
                # Two spaces at the end of a line keep it from running into the next.
                lines.append(
                    "  \n".join(f"{'  ' * depth}> {inert(x)}" for x in quoted_lines(piece))
                )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def code_block(text: str) -> str:
    """Markdown that shows the text as it is, whatever backticks it has."""
    text = re.sub("`{10,}", "`" * 9, text)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def inert(text: str) -> str:
    """One line of Markdown that shows the text, and does nothing."""
    text, parts, end, after_code = one_line(text), [], 0, False
    for found in _SPAN.finditer(text):
        gap, end = text[end : found.start()], found.end()
        is_code = bool(found[1] or _ACTIVE.search(found[2]))
        # A backtick beside a span's own would end it in another place.
        is_crowded = (is_code and gap.endswith("`")) or (is_code and after_code and not gap)
        parts += [_escaped(gap), " " * is_crowded]
        parts.append(f"`{found[1] or found[2]}`" if is_code else _escaped(found[2]))
        after_code = is_code
    return _OPENS_A_BLOCK.sub(r"\1\\\2", "".join([*parts, _escaped(text[end:])]))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
