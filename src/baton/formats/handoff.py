"""The handoff: a planner's, worker's or verifier's final message."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, get_args

from baton.formats.claims import read_claims
from baton.formats.markup import ITEM, LABEL, Mark, Outline, Section, agreed, choice, plain
from baton.model.replies import Handoff, Status, Verification

_STATUSES: tuple[Status, ...] = get_args(Status)
_VERIFICATIONS: tuple[Verification, ...] = get_args(Verification)
_VERDICTS: dict[str, Verification] = {
    "pass": "type-check-only",
    "passed": "type-check-only",
    "fail": "verifier-failed",
    "failed": "verifier-failed",
    "inconclusive": "verifier-blocked",
}
_TITLES = {
    "status": "status",
    "branch": "branch",
    "verification": "verification",
    "verdict": "verdict",
    "measurements": "measurements",
    "measurement": "measurements",
    "what i did": "work",
    "what my subtree did": "work",
    "target": "target",
    "execution": "execution",
    "findings": "findings",
    "notes": "notes",
    "suggested follow ups": "follow-ups",
}
_REF = re.compile(r"\w[\w./+@#-]{0,254}")
_NO_BRANCH = re.compile(r"\W*+(?:none|no|not|n/a|null|nil|unknown|tbd|无)(?![\w/-])", re.IGNORECASE)

V = TypeVar("V", bound=str)


def read_handoff(text: str) -> Handoff:
    """What a handoff says. A value that is missing, denied or contradicted is None."""
    outline = Outline(text, _title)
    found: defaultdict[str, list[Section]] = defaultdict(list)
    for section in outline.sections(list(_openers(_own_marks(outline.marks)))):
        found[section.mark.title].append(section)

    verification = _readings(found["verification"], lambda lines: choice(lines, _VERIFICATIONS))
    verdicts = _readings(found["verdict"], _verdict)
    # The old form of verdict counts where there is no other, and a failing one always counts.
    verification += [v for v in verdicts if not verification or v == "verifier-failed"]
    claims = [claim for section in found["measurements"] for claim in read_claims(section.filled)]
    return Handoff(
        status=agreed(_readings(found["status"], lambda lines: choice(lines, _STATUSES))),
        branch=agreed(_readings(found["branch"], lambda lines: branch_name(lines[0]))),
        verification=agreed(verification),
        measurements=claims if found["measurements"] else None,
    )


def branch_name(text: str) -> str | None:
    """The branch that a field names, whatever prose is around it. None unless there is just one."""
    text = text.strip()[:1000]
    if _NO_BRANCH.match(text):
        return None
    main = re.split(r"(?:^|[\s`*])[(（]|（|\s[-–—]\s|[;；\n]", text.lstrip("-*+ ("))[0]
    # A parenthesis or dash opens a remark, which may name commits and other branches.
    main = re.sub(r"\]\([^)]*+\)", "", text[: text.find(main) + len(main) + 1].rstrip("(（"))
    tokens = [token.strip("*_\"'“”[]():：,.;；。") for token in plain(main).split()]
    names = [token for token in tokens if _is_ref(token)]
    quoted = [name for name in names if f"`{name}`" in main]
    if not names or {"<", "{"} & set(main) or {"no", "not", "never"} & set(tokens):
        return None
    candidates = [name for name in names if "/" in name] or quoted or names
    if names[0] in quoted and names[0] in candidates and not {"or", "|"} & set(tokens):
        candidates = names[:1]
    return agreed([name.removeprefix("origin/") for name in candidates])


def _is_ref(token: str) -> bool:
    return bool(_REF.fullmatch(token)) and ".." not in token and not token.endswith(("/", ".lock"))


def _title(words: str) -> str | None:
    return "notes" if words.startswith("notes concerns") else _TITLES.get(words)


def _own_marks(marks: Sequence[Mark]) -> list[Mark]:
    """The marks of the reply itself, not of what it quotes. The reply may be in a fence too."""
    titled = [mark for mark in marks if mark.title]
    # Talk such as "Status: all done" beside a fenced handoff is no handoff.
    firm = [mark for mark in titled if mark.level < LABEL or _says_a_value(mark)] or titled
    if not firm:
        return []
    depths = {min(mark.depth for mark in firm)}
    # If a fuller handoff comes first, a stray fence may have turned the quoting inside out.
    first = {mark.title for mark in titled if mark.depth == firm[0].depth}
    if len(first) > len({mark.title for mark in titled if mark.depth in depths}):
        depths.add(firm[0].depth)
    return [mark for mark in marks if mark.depth in depths]


def _says_a_value(mark: Mark) -> bool:
    mentions = any(value in mark.rest.lower() for value in (*_STATUSES, *_VERIFICATIONS))
    return not mark.rest or mentions or choice([mark.rest], _VERDICTS) is not None


def _openers(marks: Sequence[Mark]) -> Iterator[Mark]:
    """The marks, without those labels that are only lines of a section, like `- Status: 200`."""
    best: dict[tuple[str, int], int] = {}
    for mark in marks:
        best[mark.title, mark.depth] = min(mark.level, best.get((mark.title, mark.depth), ITEM))
    inside: Mark | None = None
    for mark in marks:
        if inside and inside.title != mark.title and inside.level < mark.level:
            outranked = best[mark.title, mark.depth] < LABEL <= mark.level
            is_claim = inside.title == "measurements" and re.search("[→<>]|==", mark.rest)
            if mark.level == ITEM or outranked or is_claim:
                continue
        if mark.title:
            inside = mark
        yield mark


def _readings(sections: list[Section], read: Callable[[list[str]], V | None]) -> list[V | None]:
    """What each section says. Beside a heading, an unreadable label is only talk."""
    readings = [
        (read(section.filled), section.mark.level) for section in sections if section.filled
    ]
    has_heading = any(level < LABEL for _, level in readings)
    return [value for value, level in readings if value or level < LABEL or not has_heading]


def _verdict(lines: list[str]) -> Verification | None:
    old = choice(lines, _VERDICTS)
    return _VERDICTS[old] if old else choice(lines, _VERIFICATIONS)
