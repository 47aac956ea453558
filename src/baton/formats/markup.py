"""The titles and values in an agent's Markdown, seen through its decoration.

A Markdown parser would not do: replies are often not valid Markdown, and a label is no heading
to it. Every pattern here is bounded or possessive, so reading takes linear time.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple, TypeVar

# Levels 1 to 6 are headings. Below them stand `Title: value`, and the same in a list or table.
LABEL = 7
ITEM = 8
_MAX_TITLE = 120
_MAX_VALUE = 1000

_INVISIBLE = re.compile(r"[\ufeff\u200b]|\x1b\[[\d;]{0,20}+m")
_QUOTE = re.compile(r"(?: {0,8}+> ?)++")
_FENCE = re.compile(r"\s*+(?:[-*+] )?(`{3,}+|~{3,}+)\s*+([^`]*+)")
_HEADING = re.compile(r"[\s*]{0,8}+(#{1,6}+)(?!\d)\s*+")
_GLUED = re.compile(r"(?<=[^\s#'\"(“])(?:(?<=[.!:。！：]) )?(?=#{2,6} )")
_RULE = re.compile(r"\s*+(?:={2,}+|-{2,}+|\*{3,}+|_{3,}+)\s*+")
_TABLE_RULE = re.compile(r"\s*+\|[\s|:-]++")
_BULLET = re.compile(r"\s*+(?:[-*+]\s|[•·–]|\d{1,3}[.)]\s|\d{1,3}、)\s*+(?:\[[xX]\]\s*+)?")
_SEPARATOR = re.compile(r"[:：=]|\s[-–—]\s|—")
_EMPHASIS = re.compile(r"`|\*\*|</?(?:b|strong|em|i|code|summary|details)>")
_STRUCK = re.compile(r"~~[^~]{1,200}+~~")
_NOT_A_WORD = re.compile(r"[\W_]+")
_NUMBERING = re.compile(r"^(?:\d{1,2}|[一二三四五六七]) ")
_ASIDE = re.compile(r"[(（][^()（）]{0,60}+[)）]")
_SOMEONE_ELSES = re.compile(
    r"\b(?:said|wrote|example|template)\W*:\W*$"
    r"|\b(?:previous|earlier|last) (?:handoff|return|report|reply)(?: was)?\W*:\W*$"
)

# What may follow a value: nothing, punctuation, or a word that opens an explanation.
_EXPLANATION = re.compile(
    r"\s*+$|\s*+(?!!=|\W?\?)[^\w\s?？≠'’-]|\s++-|--"
    r"|\s++(?:after|as|at|because|by|due|for|in|on|pending|per|since|until|using|via|with)\b"
)
_DENIAL = re.compile(r"no|not|false|never|n a|not (?:yet|achieved|reached|met|really|quite)|否")
_JOINERS = re.compile(r"\b(?:or|and|but|maybe|actually|mostly)\b|或者?")
_GOOD_NEWS = ("success", "pass", "done", "complete", "live-ui-verified", "unit-test-verified")
_CROSS = re.compile("[❌✗✘🚫]")
_OPENING = re.compile(r"[^\w<]*+_*+")

V = TypeVar("V", bound=str)


class Line(NamedTuple):
    """A line without its `>` marks. `depth` counts the fences and block quotes around it."""

    text: str
    depth: int
    is_fence: bool = False


class Mark(NamedTuple):
    """A line that opens a section. A heading that the reader does not know has an empty title."""

    row: int
    title: str
    level: int
    depth: int
    rest: str


class Section(NamedTuple):
    """A title and the lines under it."""

    mark: Mark
    lines: list[Line]

    @property
    def filled(self) -> list[str]:
        """The lines that say something."""
        lines = (line.text for line in self.lines if not line.is_fence)
        return [text for text in lines if text.strip() and not _RULE.fullmatch(text)]

    @property
    def body(self) -> str:
        """The text as written, without the rules, heading or fence that lead to the next part."""
        lines = self.lines[:]
        unclosed = sum(line.is_fence for line in lines) % 2
        while lines:
            text = lines[-1].text
            if unclosed and lines[-1].is_fence:
                unclosed = 0
            elif text.strip() and not _RULE.fullmatch(text) and not text.startswith("## "):
                break
            lines.pop()
        underlined = bool(lines and _RULE.fullmatch(lines[0].text))
        return dedent("\n".join(line.text for line in lines[underlined:])).strip()


class Outline:
    """A reply's lines, and the marks among them. `title_of` names the titles of interest."""

    def __init__(self, text: str, title_of: Callable[[str], str | None]) -> None:
        self._title_of = title_of
        self.lines: list[Line] = []
        self.marks: list[Mark] = []
        self._fences: list[tuple[str, int]] = []  # each with the count of marks before it
        self._columns: list[str] = []
        self._previous = ""
        self._quoting_from: int | None = None
        for line in _without_comments(_INVISIBLE.sub("", text)).splitlines():
            self._read(line)

    def sections(self, marks: Sequence[Mark]) -> Iterator[Section]:
        """The section of each titled mark. It runs to the next, or to a heading as high."""
        current: Mark | None = None
        for mark in marks:
            if current and (mark.title or mark.level <= current.level):
                yield self._section(current, mark.row)
                current = None
            if mark.title:
                current = mark
        if current:
            yield self._section(current, len(self.lines))

    def _section(self, mark: Mark, end: int) -> Section:
        lines = [Line(mark.rest, mark.depth)] if mark.rest else []
        started = bool(lines)
        for line in self.lines[mark.row + 1 : end]:
            if line.text.strip():
                if line.depth < mark.depth and started:
                    break
                started = True
            lines.append(line)
        return Section(mark, lines)

    def _read(self, text: str) -> None:
        quotes = 0
        if quote := _QUOTE.match(text):
            text, quotes = text[quote.end() :], quote[0].count(">")
        depth = quotes + len(self._fences)
        if not text or text.isspace():
            self.lines.append(Line("", depth))
            return
        self._note_quotation(depth)
        if fence := _FENCE.fullmatch(text):
            self._fence(fence[1], fence[2])
            self.lines.append(Line(text, min(depth, quotes + len(self._fences)), is_fence=True))
            return
        if text[0] in "=-" and _RULE.fullmatch(text):
            self._underline(depth)
        elif self._quoting_from is None:
            self._mark(text, depth)
        self.lines.append(Line(text, depth))
        self._previous = text

    def _note_quotation(self, depth: int) -> None:
        """A block that is introduced as someone else's words opens no sections."""
        if self._quoting_from is not None:
            if depth < self._quoting_from:
                self._quoting_from = None
        elif depth and _SOMEONE_ELSES.search(self._previous[-80:].lower()):
            last = next(line for line in reversed(self.lines) if line.text)
            if last.depth < depth:
                self._quoting_from = depth

    def _fence(self, fence: str, language: str) -> None:
        if self._fences and not language:
            closed = [fence.startswith(opener) for opener, _ in self._fences]
            if closed[0] and self._fences[0][0] != self._fences[-1][0]:
                self._fences.clear()
                return
            if closed[-1] and not self._opens_inner_fence(fence):
                self._fences.pop()
                return
        if len(self._fences) < 2:
            self._fences.append((fence, len(self.marks)))

    def _opens_inner_fence(self, fence: str) -> bool:
        """Models wrap a whole reply in a fence, then open more of the same length inside it."""
        opener, marks_before = self._fences[-1]
        if len(self._fences) > 1 or fence != opener or len(self.marks) == marks_before:
            return False
        last = self.marks[-1]
        under_title = last.title and not last.rest and self.lines[last.row].text is self._previous
        return bool(under_title) or self._previous.rstrip("* ").endswith((":", "："))

    def _underline(self, depth: int) -> None:
        last = self.marks[-1] if self.marks else None
        if last and last.row == len(self.lines) - 1 and last.depth == depth and not last.rest:
            self.marks[-1] = last._replace(level=min(last.level, 2))

    def _mark(self, text: str, depth: int) -> None:
        row = len(self.lines)
        if cells := table_cells(text):
            self._mark_row(cells, depth)
            return
        self._columns = []
        level = LABEL
        if heading := _HEADING.match(text):
            text, level = text[heading.end() :], len(heading[1])
        elif "## " in text and (glued := _GLUED.search(text)):
            tail = text[glued.end() :]
            if text.count("`", 0, glued.start()) % 2 == 0 and self._split(tail.lstrip("#"))[0]:
                self.lines.append(Line(text[: glued.start()], depth))
                self._mark(tail, depth)
                return
        elif bullet := _BULLET.match(text):
            text, level = text[bullet.end() :], ITEM
        title, rest = self._split(text)
        if not title and level < LABEL:
            title, rest = self._split(text.replace(" `", ": `", 1))
        # A lone word is a title only if it is dressed as one.
        lone = level >= LABEL and not rest and text.strip(" `.。").islower()
        if title and not (lone and text.strip(" `.。").isalpha()):
            self.marks.append(Mark(row, title, level, depth, rest))
        elif level < LABEL:
            self.marks.append(Mark(row, "", level, depth, ""))

    def _mark_row(self, cells: list[str], depth: int) -> None:
        """A table has its titles down the first column, or across the first row."""
        if _TABLE_RULE.fullmatch("|" + "".join(cells) + "|"):
            return
        titles = [self._title(cell) for cell in cells]
        if self._columns:
            pairs = list(zip(self._columns, cells, strict=False))
            self._columns = []
        elif len(titles) > 1 and all(titles) and not self._previous.lstrip().startswith("|"):
            self._columns, pairs = titles, []
        else:
            pairs = [(titles[0], " | ".join(cells[1:]))]
        row = len(self.lines)
        self.marks += [Mark(row, title, ITEM, depth, rest) for title, rest in pairs if title]

    def _split(self, text: str) -> tuple[str, str]:
        """The title that a line opens with, and what follows it."""
        if separator := _SEPARATOR.search(text, 0, _MAX_TITLE):
            head, rest = text[: separator.start()], text[separator.end() :]
        elif (bold := text.find("** ", 2, _MAX_TITLE)) > 0:
            head, rest = text[: bold + 2], text[bold + 2 :]
        else:
            head, rest = text, ""
        if not (title := self._title(head)):
            return "", ""
        rest = rest.strip()
        for mark in ("**", "__", "`", "*", "_"):  # opened before the title, closed after it
            if head.count(mark) % 2 and head.lstrip().startswith(mark):
                rest = rest.removeprefix(mark) if rest.startswith(mark) else rest.removesuffix(mark)
                break
        return title, rest.strip() if rest.strip("*_# ") else ""

    def _title(self, text: str) -> str:
        if len(text) > _MAX_TITLE:
            return ""
        key = _NUMBERING.sub("", words(_ASIDE.sub("", plain(text))))
        return self._title_of(key) or ""


def _without_comments(text: str) -> str:
    """The text without the HTML comments that open a line, such as a saved handoff's."""
    kept, start = [], 0
    for opening in re.finditer(r"^ {0,3}<!--", text, re.MULTILINE):
        if opening.start() >= start:
            if (end := text.find("-->", opening.end())) < 0:
                break
            kept.append(text[start : opening.start()])
            start = end + 3
    return "".join([*kept, text[start:]])


def table_cells(text: str) -> list[str]:
    """The cells of a table row, or none if the line is no row."""
    row = text.strip()
    if not row.startswith("|"):
        return []
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row.strip("|"))]


def without_bullet(text: str) -> str:
    """The start of a line, without its list marker. No value is longer."""
    bullet = _BULLET.match(text)
    return text[bullet.end() if bullet else 0 :][:_MAX_VALUE].strip()


def plain(text: str) -> str:
    """The text without bold, backticks and what is struck out."""
    return _EMPHASIS.sub("", _STRUCK.sub("", text)).replace("\\_", "_").strip()


def words(text: str) -> str:
    """Only the words, in lower case."""
    return _NOT_A_WORD.sub(" ", text).strip().lower()


def choice(lines: Sequence[str], values: Collection[V]) -> V | None:
    """The one value that the lines open with. None if it is denied, doubted or one of several."""
    said = [plain(without_bullet(line)).lower() for line in lines[:20]]
    said = [line for line in said if words(line) and not line.startswith("[ ]")]
    value, tail = _opening_value(said[0], values) if said else (None, "")
    if value is None or not _EXPLANATION.match(tail) or _DENIAL.fullmatch(words(tail)):
        return None
    if value in _GOOD_NEWS and _CROSS.search(said[0][: len(said[0]) - len(tail) + 3]):
        return None
    if value in _GOOD_NEWS and re.search(r"\b(so|hence|therefore)\W+verifier.failed", tail):
        return None
    others = {other for other in values if other != value}
    rival, after_rival = _opening_value(_JOINERS.sub("", tail).replace("<", " "), others)
    if rival and (_EXPLANATION.match(after_rival) or _JOINERS.search(tail[:12])):
        return None
    for line in said[1:]:
        rival, after_rival = _opening_value(line, others)
        if rival and (not words(after_rival) or (words(tail) and after_rival[:2] == tail[:2])):
            return None
    return value


def _opening_value(text: str, values: Collection[V]) -> tuple[V | None, str]:
    opening = _OPENING.match(text)
    assert opening
    body = text[opening.end() :]
    spaced = re.sub(r"[\s_\u2010-\u2013-]", " ", body[:40])
    for value in values:
        if spaced.startswith(words(value)) and not body[len(value) : len(value) + 1].isalnum():
            return value, body[len(value) :].lstrip('_*"”')
    return None, ""


def agreed(readings: Collection[V | None]) -> V | None:
    """The value that every reading gives."""
    return next(iter(readings)) if len(set(readings)) == 1 else None
