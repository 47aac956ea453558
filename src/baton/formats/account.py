"""The prose of a handoff, sorted for a person to read.

Agents head their notes as they please. So nothing is picked out by its title: whatever is not known
to be something else is a note.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from baton.formats.markup import LABEL, Mark, Outline, bare, own, words

Topic = Literal["value", "done", "follow-up", "note", "other"]

RISK = re.compile(r"(?i)\b(risk[sy]?|warnings?|caution|caveats?|concerns?)\b|⚠|风险")
# A line elsewhere counts only if it flags itself, since work is often about warnings and risks.
_FLAG = re.compile(
    r"(?i:\b(risks?|warnings?|caution|caveats?|concerns?)[\s*]{0,3}[:：])"
    r"|\b(RISKS?|WARNING|CAUTION)\b|⚠|风险"
)
_TOPICS: dict[str, Topic] = {
    **dict.fromkeys(("status", "goal status", "branch", "verification", "verdict"), "value"),
    **dict.fromkeys(("what i did", "what my subtree did", "execution", "findings"), "done"),
    "suggested follow ups": "follow-up",
    "notes": "note",
}
_NOTHING = re.compile(r"((notes?|risks?|concerns?) )?(none|nothing|n a|无)?|no (known )?risks?")
_CRITERION = re.compile(r"(?i)(?:acceptance )?criterion #?(\d{1,4})\b(?![,&–-]? ?(?:and )?\d)\W*")
_ITEM = re.compile(r"\s*+([-*+•|]|\d{1,3}[.)])\s")


class Passage(NamedTuple):
    """A list item or a paragraph."""

    topic: Topic
    text: str
    is_risk: bool
    # The heading that its author put above it, if that is not one of a handoff's own.
    heading: str

    @property
    def criterion(self) -> int | None:
        """The number of the one acceptance criterion that it says it is about."""
        found = _CRITERION.match(bare(self.text))
        return int(found[1]) if found else None

    @property
    def said(self) -> str:
        """Its text, without a list's marker or a criterion's number."""
        text = re.sub(r"\A\s*([-*+•]|\d{1,3}[.)])\s+", "", self.text)
        return re.sub(r"(?i)\A(acceptance )?criterion #?\d+[\s:.)—–-]+", "", text)


@lru_cache(maxsize=256)
def read_account(message: str) -> list[Passage]:
    """Every passage but the bare values of fields, such as `success`."""
    from baton.formats.handoff import title_of  # `baton status` seldom reads a handoff

    outline = Outline(message, title_of)
    marks = {mark.row: mark for mark in own(outline.marks)}
    found: list[tuple[Topic, str, list[str]]] = []
    field: Mark | None = None
    heading, is_open = "", False
    for row, line in enumerate(outline.lines):
        line = line.replace("**", "").rstrip()
        if mark := marks.get(row):
            is_open = False
            if mark.title:
                field, heading, line = mark, "", mark.rest.replace("**", "")
            else:
                field = field if field and field.level < mark.level else None
                heading, line = line.strip("#* :"), ""
                # A heading may say a thing itself, as well as head what follows.
                if _CRITERION.match(heading) or ":" in heading:
                    heading, line = "", heading
        topic = _TOPICS.get(field.title, "other") if field else "note"
        if not words(line) or line.lstrip().startswith(("```", "~~~")):
            continue
        if topic == "value" and len(bare(line).split()) == 1:
            field = None if field and field.level >= LABEL else field
            continue
        previous = outline.lines[row - 1] if row else ""
        follows = previous.strip() and not (_ITEM.match(line) or _FLAG.match(line))
        if is_open and (line[0].isspace() or follows):
            found[-1][2].append(line)
        else:
            found.append((topic, heading, [line.strip()]))
            is_open = True
    passages = (_passage(topic, heading, "\n".join(lines)) for topic, heading, lines in found)
    return [each for each in passages if not says_nothing(each.said)]


def says_nothing(text: str) -> bool:
    return bool(_NOTHING.fullmatch(words(text)))


def _passage(topic: Topic, heading: str, text: str) -> Passage:
    is_risk = bool(_FLAG.search(text) or RISK.search(heading))
    is_risk |= topic in ("note", "value") and bool(RISK.search(text))
    return Passage("note" if topic == "value" else topic, text, is_risk, heading)
