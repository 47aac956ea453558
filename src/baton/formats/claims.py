"""The lines of a handoff's Measurements section."""

import re
from collections.abc import Iterator, Sequence

from baton.formats.markup import bare, words
from baton.model.replies import Claim

_MAX_LINE = 1000
# In order of trust: a bare `<` or `>` may also be part of a name or a value.
_OPERATORS = [re.compile(p) for p in ("→|⟶|➜|-{1,2}>|=>", "<=|>=|==|≤|≥", "[<>]")]
_SPELLINGS = {"⟶": "→", "➜": "→", "-->": "->", "=>": "->", "≤": "<=", "≥": ">="}
_COLONS = [re.compile(p) for p in (r":\s|：", r":|\s[–—]\s")]
_REMARK = re.compile(r"\([^()]*+\)")


def read_claims(lines: Sequence[str]) -> Iterator[Claim]:
    """A claim for each line of the form `name: before OP after`, or each row of a table."""
    columns: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        text = bare(line[:_MAX_LINE])
        if text.startswith("|"):
            cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", text.strip("|"))]
            if "|" in following and not words(following):
                columns = [words(cell) for cell in cells]
                continue
            row = dict(zip(columns, cells, strict=False))
            values = [row.get("before"), row["after"]] if "after" in row else cells[1:]
            if len(values) > 2:
                continue
            text = f"{cells[0]}: {' → '.join(filter(None, values))}".replace("\\|", "|")
        if (claim := _claim(text)) and words(claim.name) and claim.after:
            yield claim


def _claim(text: str) -> Claim | None:
    masked = _REMARK.sub(lambda remark: "_" * len(remark[0]), text)
    if not (colons := _find(_COLONS, masked, 0)):
        return None
    operators = _find(_OPERATORS, masked, colons[0].end() + 1)
    if not operators:
        return Claim(text[: colons[0].start()].strip(), None, None, text[colons[0].end() :].strip())
    # A name may hold colons, so it runs to the last one before the operator. In a chain such as
    # `3 → 5 → 8`, the last value is the claim.
    first, last = operators[0], operators[-1]
    colon = [each for each in colons if each.end() <= first.start()][-1]
    name, before = text[: colon.start()], text[colon.end() : first.start()]
    sign = _SPELLINGS.get(first[0], first[0])
    return Claim(name.strip(), before.strip(), sign, text[last.end() :].strip())


def _find(patterns: list[re.Pattern[str]], text: str, start: int) -> list[re.Match[str]]:
    """The matches of the first pattern that has any."""
    return next(filter(None, (list(each.finditer(text, start)) for each in patterns)), [])
