"""The handoff: a planner's, worker's or verifier's final message."""

import re
from collections import defaultdict
from itertools import dropwhile, takewhile
from typing import get_args

from baton.formats.choices import agreed, choice
from baton.formats.claims import read_claims
from baton.formats.markup import LABEL, Field, Outline, free_text, own, plain, words
from baton.model.plan import MAX_CANDIDATES
from baton.model.replies import BAD_NEWS, MAX_TESTS_CHANGED, Handoff, Status, Verification

_STATUSES: tuple[Status, ...] = get_args(Status)
_VERIFICATIONS: tuple[Verification, ...] = get_args(Verification)
# An older form of verdict. Its "pass" does not say how the work was verified.
_VERDICTS: dict[str, Verification] = {
    "pass": "type-check-only",
    "passed": "type-check-only",
    "fail": "verifier-failed",
    "failed": "verifier-failed",
    "inconclusive": "verifier-blocked",
}
_TITLES = {
    *("status", "branch", "verification", "verdict", "measurements"),
    *("tests changed", "commit message", "winner"),
    # Nothing is read from these, but each ends the field before it.
    *("what i did", "what my subtree did", "target", "execution", "findings", "notes"),
    *("suggested follow ups", "goal status"),
}
_WINNERS = {f"candidate-{number}": number for number in range(1, MAX_CANDIDATES + 1)}
_EVIDENCE_LINES = 200
_REF = re.compile(r"\w[\w./+@#-]{0,254}")
_NO_BRANCH = re.compile(r"\W*+(?:none|no|not|n/a|null|nil|unknown|tbd|无)(?![\w/-])", re.IGNORECASE)


def read_handoff(text: str) -> Handoff:
    """What a handoff says. A value that is missing, unclear or contradicted is None."""
    fields = _fields(text)
    said: defaultdict[str, list[list[str]]] = defaultdict(list)
    for field in fields:
        if value := _without_evidence(field) if field.mark.title == "verification" else field.value:
            said[field.mark.title].append(value)
    status = agreed(choice(lines, _STATUSES) for lines in said["status"])
    verifications = _verifications(said["verification"], said["verdict"])
    measured = [field.filled for field in fields if field.mark.title == "measurements"]
    return Handoff(
        status=None if status == "success" and "verifier-failed" in verifications else status,
        branch=agreed(branch_name(lines[0]) for lines in said["branch"]),
        verification=agreed(verifications),
        measurements=[c for lines in measured for c in read_claims(lines)] if measured else None,
        winner=_WINNERS.get(agreed(choice(lines, _WINNERS) for lines in said["winner"]) or ""),
        tests_changed=free_text(fields, "tests changed")[:MAX_TESTS_CHANGED],
    )


def commit_message(reply: str) -> str:
    """The text under `## Commit message` in a handoff or a return. Empty if there is none."""
    headed = [field for field in _fields(reply) if field.mark.level < LABEL or not field.mark.rest]
    return free_text(headed, "commit message")


def _fields(text: str) -> list[Field]:
    outline = Outline(text, title_of)
    fields = list(outline.fields(list(own(outline.marks))))
    # One fenced field amid other talk is a quotation. A handoff in a fence has several.
    is_wrapped = all(outline.lines[end].startswith(("```", "~~~")) for end in (0, -1))
    return [] if len(fields) == 1 and fields[0].mark.depth and not is_wrapped else fields


def title_of(key: str) -> str | None:
    key = "notes" if key.startswith("notes concerns") else key
    return next((title for title in (key, f"{key}s") if title in _TITLES), None)


def _without_evidence(field: Field) -> list[str]:
    """The lines of a verification. Agents often put their evidence under it, after a blank line."""
    paragraph = takewhile(str.strip, dropwhile(lambda line: not words(line), field.lines))
    lines, count = field.value, len(Field(field.mark, list(paragraph)).filled)
    later = (
        choice([line], values)
        for line in lines[count:][:_EVIDENCE_LINES]
        for values in (_VERIFICATIONS, _VERDICTS)
    )
    return lines if BAD_NEWS.intersection(later) else lines[:count]


def _verifications(stated: list[list[str]], verdicts: list[list[str]]) -> list[Verification | None]:
    readings = [choice(lines, _VERIFICATIONS) for lines in stated]
    for lines in verdicts:
        verdict = choice(lines, _VERDICTS)
        reading = _VERDICTS[verdict] if verdict else choice(lines, _VERIFICATIONS)
        # A bare "pass" agrees with any verification that is stated beside it.
        if not (stated and verdict in ("pass", "passed")):
            readings.append(reading)
    return readings


def branch_name(text: str) -> str | None:
    """The branch that a field names, whatever prose is around it. None unless there is just one."""
    text = text.strip().lstrip("> ")[:1000]
    if _NO_BRANCH.match(text):
        return None
    main = re.split(r"(?:^|[\s`*])[(（]|（|\s[-–—]\s|[;；\n]", text.lstrip("-*+ ("))[0]
    # A parenthesis or dash opens a remark, which may name commits and other branches.
    main = re.sub(r"\]\([^)]*+\)", "", text[: text.find(main) + len(main) + 1].rstrip("(（"))
    tokens = [token.strip("*_\"'“”[]():：,.;；。!！") for token in plain(main).split()]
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
