"""The lines of a handoff's Measurements section."""

import re
from collections.abc import Iterator, Sequence

from baton.formats.markup import plain, table_cells, without_bullet, words
from baton.model.replies import Claim

# In order of trust: a bare `<` or `>` may also be part of a value.
_OPERATORS = [re.compile(p) for p in ("→|⟶|➜|-{1,2}>|=>", "<=|>=|==|≤|≥", "[<>]")]
_SPELLINGS = {"⟶": "→", "➜": "→", "-->": "->", "=>": "->", "≤": "<=", "≥": ">="}
_COLON = re.compile(r":\s|：")
_QUOTED_NAME = re.compile(r"\**`([^`]++)`\**\s*+[:：]")
_REMARK = re.compile(r"\([^()]*+\)")


def read_claims(lines: Sequence[str]) -> Iterator[Claim]:
    """A claim for each line of the form `name: before OP after`, or each row of a table."""
    columns: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        cells = [plain(cell) for cell in table_cells(without_bullet(line))]
        if not cells:
            claim = _from_line(without_bullet(line))
        elif table_cells(following) and not words(following):
            columns, claim = [words(cell) for cell in cells], None
        else:
            claim = _from_row(cells, columns)
        if claim and words(claim.name) and claim.after:
            yield claim


def _from_row(cells: list[str], columns: list[str]) -> Claim | None:
    row = dict(zip(columns, cells, strict=False))
    if "after" in row:
        before = row.get("before") or None
        return Claim(cells[0], before, "→" if before else None, row["after"])
    if len(cells) == 3 and not columns:
        return Claim(cells[0], cells[1], "→", cells[2])
    return _claim(cells[0], cells[1]) if len(cells) == 2 else None


def _from_line(line: str) -> Claim | None:
    if quoted := _QUOTED_NAME.match(line):
        return _claim(quoted[1].strip(), plain(line[quoted.end() :]))
    line = plain(line)
    colon = _COLON.search(line) or re.search(r":|\s[–—]\s", line)
    if not colon:
        return None
    # A name may hold colons of its own, so it runs to the last one before the operator.
    if operator := _operator(line, colon.end()):
        colon = [colon, *_COLON.finditer(_masked(line), colon.end(), operator.start())][-1]
    return _claim(line[: colon.start()].strip(), line[colon.end() :].strip())


def _claim(name: str, value: str) -> Claim:
    operator = _operator(value, 1)
    if not operator:
        return Claim(name, None, None, value)
    # In a chain such as `3 → 5 → 8`, the last value is the claim.
    *_, last = operator.re.finditer(_masked(value))
    sign = _SPELLINGS.get(operator[0], operator[0])
    return Claim(name, value[: operator.start()].strip(), sign, value[last.end() :].strip())


def _operator(text: str, start: int) -> re.Match[str] | None:
    masked = _masked(text)
    return next(filter(None, (pattern.search(masked, start) for pattern in _OPERATORS)), None)


def _masked(text: str) -> str:
    """The text with its remarks blanked out, since they may hold operators."""
    return _REMARK.sub(lambda remark: "_" * len(remark[0]), text)
