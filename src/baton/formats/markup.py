"""The titled fields of an agent's reply, seen through their decoration.

A Markdown parser would not do: replies are often not valid Markdown, and `Title: value` is no
heading to it. Every pattern here is bounded or possessive, so reading takes linear time.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from textwrap import dedent
from typing import NamedTuple

# Levels 1 to 6 are headings. Below them stand `Title: value`, and the same in a list or table.
LABEL = 7
ITEM = 8
# These hold free text, so a lesser title inside one is only a line of that text.
_FREE_TEXT = ("commit message", "tests changed", "measurements")
_MAX_TITLE = 120

_INVISIBLE = re.compile(r"[\0\ufeff\u200b]|\x1b\[[\d;]{0,20}+m")
_SAVED_HEADER = re.compile(r"\A\s*+<!--.*?-->", re.DOTALL)
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)\s*+([^`]*+)")
_RULE = re.compile(r"\s*+(?:={2,}+|-{2,}+|\*{3,}+|_{3,}+)\s*+")
_HEADING = re.compile(r"[\s*]{0,8}+(#{1,6}+)")
_BULLET = re.compile(r"\s*+(?:[-*+]\s|[•·–]|\d{1,3}(?:[.)]\s|、))\s*+(?:\[[xX]\])?")
_SEPARATOR = re.compile(r"[:：=|—]|\s[-–]\s|(?<=\w\*\*)\s|$")
# Some agents' programs join the final message to the sentence before it.
_GLUED = re.compile(r"(?<=[.!:。！：]) ?(?=#{2,6} |\*{0,2}tag:)")
_LINE_END = re.compile(r"\r\n?|\n")
_NUMBER = re.compile(r"^[\d一二三四五六七]{1,2} ")
_NO_WORD = re.compile(r"[\W_]+")
_EMPHASIS = re.compile(r"`|\*\*|</?(?:b|strong|em|i|code|summary|details)>")


class Mark(NamedTuple):
    """A line that opens a field. `depth` counts the fences around it."""

    row: int
    title: str  # Empty for a heading that the reader does not know.
    level: int
    depth: int
    rest: str


class Field(NamedTuple):
    mark: Mark
    lines: list[str]

    @property
    def filled(self) -> list[str]:
        """The lines that say something."""
        return [line for line in self.lines if not _is_spacing(line) and not _FENCE.fullmatch(line)]

    @property
    def value(self) -> list[str]:
        """All that is under a title. After `Title: value`, only the lines that continue it."""
        if self.mark.level < LABEL or not self.mark.rest:
            return self.filled
        more = takewhile(lambda line: words(line) and not {*line} & {*":：|"}, self.lines[1:])
        return Field(self.mark, [self.mark.rest, *more]).filled

    @property
    def text(self) -> str:
        """The lines as written, without the rules or the opening fence that set off other parts."""
        lines = self.lines[:]
        unclosed = sum(bool(_FENCE.fullmatch(line)) for line in lines) % 2
        while lines and (_is_spacing(lines[-1]) or (unclosed and _FENCE.fullmatch(lines[-1]))):
            unclosed &= _is_spacing(lines.pop())
        underlined = bool(lines and _RULE.fullmatch(lines[0]))
        return dedent("\n".join(lines[underlined:])).strip()


class Outline:
    """A reply's lines, and the marks among them. `title_of` knows the titles by their words."""

    def __init__(self, reply: str, title_of: Callable[[str], str | None]) -> None:
        self._title_of = title_of
        self.lines = _LINE_END.split(_SAVED_HEADER.sub("", _INVISIBLE.sub("", reply)).strip())
        if all(line.startswith(">") for line in self.lines if line):
            self.lines = [line[1:].removeprefix(" ") for line in self.lines]
        self.marks: list[Mark] = []
        self._depths: list[int] = []
        self._scan()

    def fields(self, marks: Sequence[Mark]) -> Iterator[Field]:
        """Each titled mark's field. It runs to the next one, or to a heading as high as its own."""
        current = None
        for mark in [*marks, Mark(len(self.lines), "", 0, 0, "")]:
            if current and (mark.title or mark.level <= current.level):
                yield self._field(current, mark.row)
                current = None
            if mark.title:
                current = mark

    def _field(self, mark: Mark, end: int) -> Field:
        rows = takewhile(lambda row: self._depths[row] >= mark.depth, range(mark.row + 1, end))
        return Field(mark, [mark.rest] * bool(mark.rest) + [self.lines[row] for row in rows])

    def _scan(self) -> None:
        fences: list[str] = []
        last: Mark | None = None
        introduces = False
        for row, line in enumerate(self.lines):
            mark = None
            if fence := _FENCE.fullmatch(line):
                # Models fence a whole reply, and then fence a part of it in the same way.
                if fences and fence[1].startswith(fences[-1]) and not (fence[2] or introduces):
                    fences.pop()
                elif len(fences) < 2:
                    fences.append(fence[1])
            elif line.strip():
                mark = self._mark(row, line, len(fences))
                if not (mark and mark.title) and not last and (glued := _GLUED.search(line)):
                    tail = self._mark(row, line[glued.end() :], len(fences))
                    mark = tail if tail and tail.title else mark
            self._depths.append(len(fences))
            if mark and not (last and _encloses(last, mark)):
                self.marks.append(mark)
                last = mark if mark.title or last else None
            if line.strip():
                is_title = mark is not None and mark.title != "" and not mark.rest
                introduces = is_title or line.rstrip().endswith((":", "："))

    def _mark(self, row: int, line: str, depth: int) -> Mark | None:
        if line.lstrip().startswith(">"):
            return None
        level, text = LABEL, line.strip()
        if heading := _HEADING.match(line):
            level, text = len(heading[1]), line[heading.end() :]
        elif (bullet := _BULLET.match(line)) or text.startswith("|"):
            level, text = ITEM, line[bullet.end() :] if bullet else text.strip("|")
        elif text.isalpha() and text.islower():
            return None
        title, rest = self._split(text)
        if heading and not title:
            # What a heading adds to its title, as in "Verdict (failed)", belongs to the field.
            title, rest = self._split(re.sub(r"(?=[(（`])", ":", text, count=1))
        if title or (heading and text.startswith(" ")):
            return Mark(row, title, level, depth, rest)
        return None

    def _split(self, text: str) -> tuple[str, str]:
        """The title that the text opens with, if any, and what follows it."""
        separator = _SEPARATOR.search(text, 0, _MAX_TITLE)
        assert separator
        head, rest = text[: separator.start()], text[separator.end() :].strip()
        title = self._title_of(_NUMBER.sub("", words(plain(head))))
        for emphasis in ("**", "__", "`", "*", "_"):
            # Emphasis that opens before the title closes after the colon, or after the value.
            if head.lstrip().startswith(emphasis) and head.count(emphasis) % 2:
                rest = rest[len(emphasis) :] if rest.startswith(emphasis) else rest.rstrip(emphasis)
                break
        return (title, rest.strip() if rest.strip("*_# ") else "") if title else ("", "")


def _encloses(outer: Mark, inner: Mark) -> bool:
    is_lesser = inner.level > outer.level and inner.depth == outer.depth
    return outer.title in _FREE_TEXT and (is_lesser or inner.depth > outer.depth)


def own(marks: Sequence[Mark]) -> Iterator[Mark]:
    """The marks that open the reply's own fields.

    What is fenced more deeply than the first title and than the first heading is a quotation.
    A list item under a title's heading, such as `- Status: 200`, is a line of that field.
    """
    titled = [mark for mark in marks if mark.title]
    firsts = titled[:1] + [mark for mark in titled if mark.level < LABEL][:1]
    depth = max((mark.depth for mark in firsts), default=0)
    heading = None
    for mark in marks:
        is_a_line = heading and mark.level == ITEM and mark.title != heading.title
        if mark.depth <= depth and not is_a_line:
            yield mark
            if mark.title or not heading or mark.level <= heading.level:
                heading = mark if mark.title and mark.level < LABEL else None


def free_text(fields: Iterable[Field], title: str) -> str:
    """What the fields of that title say, out of its fence if it is in one. "None" is nothing."""
    text = "\n\n".join(field.text for field in fields if field.mark.title == title).strip()
    lines = text.split("\n")
    if len(lines) > 1 and (fence := _FENCE.fullmatch(lines[0])):
        closings = [row for row, line in enumerate(lines) if row and line.strip() == fence[1]]
        if closings == [len(lines) - 1]:
            text = dedent("\n".join(lines[1:-1])).strip()
    return "" if words(text) in ("", "none", "n a", "无") else text


def _is_spacing(line: str) -> bool:
    return not line.strip() or bool(_RULE.fullmatch(line))


def bare(line: str) -> str:
    """The line without its list marker, bold and backticks."""
    bullet = _BULLET.match(line)
    return plain(line[bullet.end() :] if bullet else line)


def plain(text: str) -> str:
    """The text without bold and backticks."""
    return _EMPHASIS.sub("", text).replace("\\_", "_").strip()


def words(text: str) -> str:
    """Only the words, in lower case."""
    return _NO_WORD.sub(" ", text).strip().lower()
