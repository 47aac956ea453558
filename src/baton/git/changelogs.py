"""Settling the conflict that arises when both sides only add entries to a changelog.

Git's own `union` driver is not used, because it also joins edits, and it drops the lines that two
entries have in common.
"""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from baton.git.blobs import BlobReader
from baton.git.command import Git

# "changes", "history" and "news" are everyday words, so they need capitals or a telling place.
_NAME = re.compile(
    r"(.*/)?((?i:change-?log|release[-_]?notes)|CHANGES|HISTORY|NEWS)(\.(md|rst|txt|adoc))?"
    r"|(docs?/)?(?i:changes|history|news)\.(md|rst)"
)
_UNDERLINE = re.compile(r"([=~^-])\1{2,}\s*")
_BULLET = re.compile(r"\s*[-*+] ")
_PLAIN_FILE = "100644"

Lines = list[str]
# The lines under each heading, itself included. The key also has the headings above that one.
Sections = dict[tuple[str, ...], Lines]


def is_changelog(path: str) -> bool:
    return _NAME.fullmatch(path) is not None


def settle(git: Git, tree: str, first: str, second: str) -> tuple[str, list[str]]:
    """The merged `tree` with the changelogs of two commits joined, and the paths of those."""
    output = git.call("merge-tree", "--write-tree", "-z", first, second, ok=(0, 1))[1]
    listing, _, messages = output.partition("\0\0")
    stages: dict[str, dict[str, str]] = defaultdict(dict)
    for row in listing.split("\0")[1:]:
        entry, path = row.split("\t", 1)
        mode, blob, stage = entry.split()
        stages[path][stage] = blob if mode == _PLAIN_FILE else ""
    # A conflict between folders names no file, so it would vanish with the changelog's.
    if "\0CONFLICT (directory rename" in messages or "\0CONFLICT(directory rename" in messages:
        return tree, []
    joined = {}
    with BlobReader(git) as blobs:
        for path, found in stages.items():
            if is_changelog(path) and all(found.values()) and {"2", "3"} <= found.keys():
                base, one, other = (blobs.text(found[n]) if n in found else "" for n in "123")
                if base is not None and one and other and (text := join(base, one, other)):
                    joined[path] = git("hash-object", "-w", "--no-filters", "--stdin", stdin=text)
    return (_with_files(git, tree, joined) if joined else tree), list(joined)


def _with_files(git: Git, tree: str, blobs: dict[str, str]) -> str:
    with TemporaryDirectory() as folder:
        staging = Git(git.cwd, git.extra | {"GIT_INDEX_FILE": str(Path(folder, "index"))})
        staging("read-tree", tree)
        rows = "".join(f"{_PLAIN_FILE} {blob}\t{path}\0" for path, blob in blobs.items())
        staging("update-index", "-z", "--index-info", stdin=rows)
        return staging("write-tree")


def join(base: str, first: str, second: str) -> str | None:
    """Both sides' entries, with those of `first` first. None if a side does more than add."""
    old = _lines(base)
    ours, theirs = _additions(old, _lines(first)), _additions(old, _lines(second))
    if ours is None or theirs is None:
        return None
    joined: Lines = []
    for at, line in enumerate([*old, ""]):
        one, other = ours.get(at, []), theirs.get(at, [])
        added = _join_sections(one, other) if one and other else one or other
        if added is None:
            return None
        joined += [*added, line]
    return "".join(joined)


def _lines(text: str) -> Lines:
    """Adding to a file that lacks its last line break does not count as editing that line."""
    ending = "\r\n" if "\r\n" in text else "\n"
    return [line if line[-1] == "\n" else line + ending for line in re.findall(r".*\n|.+", text)]


def _additions(old: Lines, new: Lines) -> dict[int, Lines] | None:
    """The lines added before each line of `old`. None if one of its lines is changed or gone."""
    # Matching the ends first keeps an entry in one piece, even if it has lines like the old ones.
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    added: dict[int, Lines] = defaultdict(list)
    at, end = head, len(old) - tail
    middle = new[head : len(new) - tail]
    for line, following in pairwise([*middle, ""]):
        # A blank line inside a new entry is not the old blank line that comes after the entry.
        is_inner = not line.strip() and at + 1 < end and following.startswith((" ", "\t"))
        if at < end and line == old[at] and not (is_inner and following != old[at + 1]):
            at += 1
        else:
            added[at].append(line)
    return added if at == end else None


def _shared_start(one: Lines, other: Lines) -> int:
    most = min(len(one), len(other))
    return next((at for at in range(most) if one[at] != other[at]), most)


def _join_sections(one: Lines, other: Lines) -> Lines | None:
    """Two additions at one place. Each entry stays under its heading, which appears once."""
    ours, theirs = _sections(one), _sections(other)
    if ours is None or theirs is None:
        return None
    order = list(ours)
    for key, lines in theirs.items():
        if key in ours:
            ours[key] = _join_entries(ours[key], lines, has_heading=bool(key))
        else:
            family = [at for at, each in enumerate(order) if each[: len(key) - 1] == key[:-1]]
            order.insert(family[-1] + 1, key)
            ours[key] = lines
    return [line for key in order for line in ours[key]]


def _sections(lines: Lines) -> Sections | None:
    """None if a heading is repeated, or is the last thing and so is about the old entries."""
    key: tuple[str, ...] = ()
    sections: Sections = {key: []}
    for line, following in pairwise([*lines, ""]):
        if _level(line) or (line.strip() and _UNDERLINE.fullmatch(following)):
            title = line.strip() if _level(line) else f"{_underlined(following)} {line.strip()}"
            key = (*(each for each in key if _level(each) < _level(title)), title)
            if key in sections:
                return None
        sections.setdefault(key, []).append(line)
    return sections if not key or "".join(_below_heading(sections[key])).strip() else None


def _level(line: str) -> int:
    found = re.match(r"(#+|=+) ", line)
    return len(found[1]) if found else 0


def _underlined(underline: str) -> str:
    """The marks that a heading with this underline would have in Markdown."""
    return "#" * ("=-~^".index(underline[0]) + 1)


def _below_heading(section: Lines) -> Lines:
    return section[1 if _level(section[0]) else 2 :]


def _join_entries(one: Lines, other: Lines, *, has_heading: bool) -> Lines:
    other = _below_heading(other) if has_heading else other
    text = "".join(other).strip("\r\n")
    if not text:
        return one or other
    if text == "".join(_below_heading(one) if has_heading else one).strip("\r\n"):
        return one
    # One blank line parts two paragraphs, and none parts the items of a new section's list.
    is_list = has_heading and _BULLET.match(text)
    while one and not one[-1].strip() and (is_list or not other[0].strip()):
        one = one[:-1]
    while is_list and not other[0].strip():
        other = other[1:]
    return one + other
