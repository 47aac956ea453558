"""The return: five header lines and a report, which end a line's round."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import TypeVar, get_args

from baton.formats.choices import agreed, choice
from baton.formats.markup import ITEM, Mark, Outline, bare, free_text, own, plain, words
from baton.formats.problems import show
from baton.model.replies import MAX_TESTS_CHANGED, GoalStatus, Return, Tag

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
    for title in (*_HEADERS, *_SECTIONS, "tests changed", "commit message")
    for spelling in (title, *_SECTIONS.get(title, "").split("|"))
    if spelling
}
_NAME_END = re.compile(r"[(（;；，。]|,\s(?!or\b)|\s[-–—#]\s|—|\.\s")
_FIXED_ROLES = {"user": "user", "用户": "user", "none": "none", "无": "none"}
_NOTHING = {"", "none", "n a", "null", "nil", "tbd", "todo", "unknown", "pending", "无"}

V = TypeVar("V", bound=str)


def read_return(text: str) -> Return:
    """What a return says. `problems` tells the agent why each required header is None."""
    outline = Outline(text, _title)
    header = _header(outline)
    report = own([mark for mark in outline.marks if mark.title not in _HEADERS])
    fields = list(outline.fields(sorted([*header, *report])))
    said: defaultdict[str, list[list[str]]] = defaultdict(list)
    for field in fields:
        if field.mark.title in _HEADERS and (value := field.value):
            said[field.mark.title].append(value)
    problems: list[str] = []

    def optional(key: str, read: Callable[[list[str]], V | None]) -> V | None:
        return agreed(map(read, said[key]))

    def required(key: str, read: Callable[[list[str]], V | None], wanted: str) -> V | None:
        if (value := optional(key, read)) is None:
            given = list(dict.fromkeys(plain(" ".join(lines)) for lines in said[key]))
            fault = f"is {' and also '.join(map(show, given[:3]))}" if given else "is missing"
            problems.append(f"`{key}` {fault}; it must be {wanted}.")
        return value

    def one_of(key: str, values: tuple[V, ...]) -> V | None:
        wanted = f"one of {', '.join(values)}, and nothing more"
        return required(key, lambda lines: choice(lines, values), wanted)

    sections: defaultdict[str, list[str]] = defaultdict(list)
    for field in fields:
        if field.mark.title in _SECTIONS:
            sections[field.mark.title].append(field.text)
    return Return(
        tag=one_of("tag", _TAGS),
        line=required("line", _identifier, "the name of your line"),
        node=required("node", _identifier, "the name of your node"),
        goal_status=one_of("goal_status", _GOAL_STATUSES),
        next_role=required("next_role", _role, "one role, or user, or none"),
        waiting_on=optional("waiting_on", _wait),
        proof_target=optional("proof_target", _proof),
        proof_id=optional("proof_id", _proof),
        proof_location=optional("proof_location", _proof),
        sections={title: "\n".join(texts).strip() for title, texts in sections.items()},
        problems=problems,
        tests_changed=free_text(fields, "tests changed")[:MAX_TESTS_CHANGED],
    )


def _title(key: str) -> str | None:
    if title := _TITLES.get(key.replace(" ", "")):
        return title
    # In both languages, as in "Goal / 目标".
    halves = re.sub("[a-z ]", "", key), re.sub("[^a-z]", "", key)
    return agreed([_TITLES.get(half) for half in halves]) if not key.isascii() else None


def _header(outline: Outline) -> list[Mark]:
    """The reply's own header lines. A report's `Node: v22` or `Line: 40` is not one of them."""
    titled = [mark for mark in outline.marks if mark.title]
    runs = groupby(titled, lambda mark: (mark.title in _HEADERS, mark.depth, mark.level == ITEM))
    blocks = [list(run) for (is_header, *_), run in runs if is_header]
    # A report may well speak of a tag, a line and a node, but not of these two.
    whole = [b for b in blocks if any(mark.title in ("goal_status", "next_role") for mark in b)]
    header = {mark for block in whole or blocks[:1] for mark in block}
    depth = min(header).depth if header else 0

    def counts_anywhere(mark: Mark) -> bool:
        if mark.title == "waiting_on":  # "Waiting on: CI" is only prose.
            return "waiting_on" in outline.lines[mark.row]
        return mark.title in _PROOF or (mark.title == "tag" and bool(choice([mark.rest], _TAGS)))

    return [m for m in titled if m.depth <= depth and (m in header or counts_anywhere(m))]


def _name(lines: list[str]) -> str | None:
    """The name that a value opens with, unless it is a placeholder or a list of options."""
    name = _NAME_END.split(bare(lines[0][:1000]).lstrip("(（"))[0]
    name = name.strip(" \t*\"'“”.,|@)）")
    if name.startswith("_") and name.endswith("_"):
        name = name.strip("_")
    usable = re.fullmatch(r"\w[\w /.-]{0,200}", name) and not re.search(r"\bor\b ", name)
    return name if usable else None


def _identifier(lines: list[str]) -> str | None:
    name = _name(lines)
    return name if name and " " not in name else None


def _role(lines: list[str]) -> str | None:
    name = _name(lines)
    if name is None or "/" in name or re.match(r"any role|not? ", name, re.IGNORECASE):
        return None
    return _FIXED_ROLES.get(name.lower(), name)


def _wait(lines: list[str]) -> str | None:
    name = _identifier([lines[0].replace(" / ", "/")])
    return name if name and words(name) not in _NOTHING else None


def _proof(lines: list[str]) -> str | None:
    text = plain(lines[0]).rstrip(",").strip('"')
    if text.startswith("<") and text.endswith(">"):
        text = text[1:-1] if "://" in text else ""
    return text if words(text) not in _NOTHING else None
