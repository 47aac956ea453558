"""The return: five header lines and a report, which end a line's round."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, get_args

from baton.formats.markup import (
    ITEM,
    LABEL,
    Mark,
    Outline,
    agreed,
    choice,
    plain,
    without_bullet,
    words,
)
from baton.formats.problems import show
from baton.model.replies import GoalStatus, Return, Tag

_TAGS: tuple[Tag, ...] = get_args(Tag)
_GOAL_STATUSES: tuple[GoalStatus, ...] = get_args(GoalStatus)
_REQUIRED = ("tag", "line", "node", "goal_status", "next_role")
_PROOF = ("proof_target", "proof_id", "proof_location")
_HEADERS = (*_REQUIRED, "waiting_on", *_PROOF)
_SECTIONS = {
    "goal": "goals|目标|本轮目标|任务目标|目標",
    "completed": "已完成|完成|完成内容|完成情况|已完成内容|完成事项|本轮完成|完成內容",
    "changed files": "files changed|changed file|修改文件|修改的文件|改动文件|改动的文件|变更文件"
    "|变更的文件|更改的文件|已修改文件|文件变更|變更檔案|修改檔案",
    "current status": "当前状态|目前状态|现状|當前狀態|目前狀態",
    "next": "next step|next steps|下一步|下一步计划|后续|后续步骤",
    "risk": "risks|风险|风险点|風險",
    "remember": "记住|请记住|需要记住|记忆|长期记忆|备忘|記住",
}
_TITLES = {
    spelling.replace(" ", "").replace("_", ""): title
    for title in (*_HEADERS, *_SECTIONS)
    for spelling in (title, *_SECTIONS.get(title, "").split("|"))
    if spelling
}
_RUN_ON = re.compile(
    r"[,;|，；]?\s(?=[*`\"]{0,3}(?:line|node|goal_status|next_role)[*`\"]{0,3}[:：])"
)
_TAG_LABEL = re.compile(r"\W{0,8}tag\W{0,3}[:：]", re.IGNORECASE)
_GLUED_TAG = re.compile(rf"(?<=\D[.!。！]) ?(?=\**tag\W{{1,5}}(?:{'|'.join(_TAGS)})\b)")
_NAME_END = re.compile(r"[(（;；，。]|,\s(?!or\b)|\s[-–—#]\s|—|\.\s")
_FIXED_ROLES = {"user": "user", "用户": "user", "none": "none", "无": "none"}
_NOTHING = {"", "none", "n a", "null", "nil", "tbd", "todo", "unknown", "pending", "无"}

V = TypeVar("V", bound=str)


def read_return(text: str) -> Return:
    """What a return says. `problems` tells the agent why each required header is None."""
    outline = Outline("\n".join(map(_one_header_a_line, text.splitlines())), _title)
    header = _header(outline)
    said: defaultdict[str, list[list[str]]] = defaultdict(list)
    for section in outline.sections(header):
        said[section.mark.title].append(section.filled[:1])
    problems: list[str] = []

    def optional(key: str, read: Callable[[str], V | None]) -> V | None:
        return agreed([read(lines[0]) if lines else None for lines in said[key]])

    def required(key: str, read: Callable[[str], V | None], wanted: str) -> V | None:
        value = optional(key, read)
        if value is None:
            given = list(dict.fromkeys(plain(lines[0]) for lines in said[key] if lines))
            fault = f"is {' and also '.join(map(show, given[:3]))}" if given else "is missing"
            problems.append(f"`{key}` {fault}; it must be {wanted}.")
        return value

    return Return(
        tag=required("tag", lambda v: choice([v], _TAGS), f"one of {', '.join(_TAGS)}"),
        line=required("line", _identifier, "the name of your line"),
        node=required("node", _identifier, "the name of your node"),
        goal_status=required(
            "goal_status",
            lambda v: choice([v], _GOAL_STATUSES),
            f"one of {', '.join(_GOAL_STATUSES)}",
        ),
        next_role=required("next_role", _role, "one role, or user, or none"),
        waiting_on=optional("waiting_on", _wait),
        proof_target=optional("proof_target", _free_text),
        proof_id=optional("proof_id", _free_text),
        proof_location=optional("proof_location", _free_text),
        sections=_report(outline, header),
        problems=problems,
    )


def _title(key: str) -> str | None:
    if title := _TITLES.get(key.replace(" ", "")):
        return title
    # In both languages, as in "Goal / 目标".
    halves = re.sub("[a-z ]", "", key), re.sub("[^a-z]", "", key)
    return agreed([_TITLES.get(half) for half in halves]) if not key.isascii() else None


def _one_header_a_line(line: str) -> str:
    talk = ""
    if glued := _GLUED_TAG.search(line):
        talk, line = f"{line[: glued.start()]}\n", line[glued.end() :]
    return talk + (_RUN_ON.sub("\n", line) if _TAG_LABEL.match(line) else line)


def _blocks(outline: Outline) -> Iterator[list[Mark]]:
    """Runs of header lines. A report's `Node: v22` or `Line: 40` is a run of its own."""
    block: list[Mark] = []
    for mark in outline.marks:
        if block and mark.title:
            between = outline.lines[block[-1].row + 1 : mark.row]
            talk = sum(bool(words(line.text)) for line in between if not line.is_fence)
            again = between and any(mark.title == other.title for other in block[:9])
            if mark.title in _SECTIONS or mark.depth != block[-1].depth or talk > 1 or again:
                yield block
                block = []
        if mark.title in _HEADERS:
            block.append(mark)
    if block:
        yield block


def _header(outline: Outline) -> list[Mark]:
    """The reply's own header lines, and not those that it quotes."""
    blocks = list(_blocks(outline))
    # A report may well speak of a tag, a line and a node, but not of these two.
    full = [b for b in blocks if any(mark.title in ("goal_status", "next_role") for mark in b)]
    full = full or blocks[:1]
    if not full:
        return []
    # Between a header and the end, what is fenced more deeply than the report is a quotation.
    report = next(
        (m for m in outline.marks if m.title in _SECTIONS and m.row > full[0][0].row), None
    )
    if report:
        full = [b for b in full if b[0].row < report.row or b[0].depth <= report.depth]
    depth = min(block[0].depth for block in full)
    own = {mark for block in full if block[0].depth == depth for mark in block}

    def is_stray(mark: Mark) -> bool:
        """An optional header that stands in the report. "Waiting on: ..." there is only prose."""
        exact = mark.title == "waiting_on" and "waiting_on" in outline.lines[mark.row].text
        return (exact or mark.title in _PROOF) and mark.depth <= depth

    return [mark for mark in outline.marks if mark in own or is_stray(mark)]


def _report(outline: Outline, header: Sequence[Mark]) -> dict[str, str]:
    titled = [mark for mark in outline.marks if mark.title in _SECTIONS]
    depth = min((mark.depth for mark in titled), default=0)
    stops = set(header)
    marks: list[Mark] = []
    inside = ITEM
    headed = {mark.title for mark in titled if mark.depth == depth and mark.level < LABEL}
    for mark in outline.marks:
        if mark in stops or (mark.depth == depth and not mark.title):
            marks.append(mark)
        elif mark.depth == depth and mark.title in _SECTIONS:
            # Under a heading, `- Next: ...` is a line of that section.
            nested = mark.level == ITEM or (mark.level == LABEL and mark.title in headed)
            if not (nested and inside < mark.level):
                marks.append(mark)
                inside = mark.level
    parts: defaultdict[str, list[str]] = defaultdict(list)
    for section in outline.sections(marks):
        if section.mark.title in _SECTIONS:
            parts[section.mark.title].append(section.body)
    return {title: "\n".join(texts).strip() for title, texts in parts.items()}


def _name(value: str) -> str | None:
    """The name that a value opens with, unless it is a placeholder or a list of options."""
    name = _NAME_END.split(plain(without_bullet(value)).lstrip("(（"))[0]
    name = name.strip(" \t*\"'“”.,|@)）")
    if name.startswith("_") and name.endswith("_"):
        name = name.strip("_")
    usable = re.fullmatch(r"\w[\w /.-]{0,200}", name) and not re.search(r"\bor\b ", name)
    return name if usable else None


def _identifier(value: str) -> str | None:
    name = _name(value)
    return name if name and " " not in name else None


def _role(value: str) -> str | None:
    name = _name(value)
    if name is None or "/" in name or re.match(r"any role|not? ", name, re.IGNORECASE):
        return None
    return _FIXED_ROLES.get(name.lower(), name)


def _wait(value: str) -> str | None:
    name = _identifier(value.replace(" / ", "/"))
    return name if name and words(name) not in _NOTHING else None


def _free_text(value: str) -> str | None:
    text = plain(value).rstrip(",").strip('"')
    if text.startswith("<") and text.endswith(">"):
        text = text[1:-1] if "://" in text else ""
    return text if words(text) not in _NOTHING else None
