"""The difference between two commits, as data.

Names and counts come from the NUL-separated output of plumbing, which no setting of the user's
changes. Only the lines come from the patch, whose sections are in the same order.
"""

import re
from collections.abc import Iterable, Iterator
from typing import IO, Literal

from msgspec import Struct

from baton.git.command import Git, printable

DIFF = ("diff-tree", "-r", "-M", "-l2000", "--no-ext-diff", "--no-textconv", "--no-color")

_MOST_FILES = 3000
# For each file of a whole diff, for all of them together, and for one that is asked for alone.
_FILE_LINES, _ALL_LINES, _LONE_FILE_LINES = 1500, 10_000, 20_000
_LINE_BYTES = 2000
_PATCH_BYTES = 16 << 20
_HUNK = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)")
_ABSENT = "000000"
_MODES = {
    "100644": "a plain file",
    "100755": "an executable file",
    "120000": "a symbolic link",
    "160000": "a submodule",
}

Change = Literal["added", "deleted", "modified", "renamed", "retyped"]
_CHANGES: dict[str, Change] = {"A": "added", "D": "deleted", "R": "renamed", "T": "retyped"}


class PatchLine(Struct):
    kind: Literal["same", "added", "removed"]
    text: str
    # Its number in the old file and in the new.
    old: int | None
    new: int | None
    ending: Literal["", "CRLF", "no newline"] = ""


class Hunk(Struct):
    heading: str
    lines: list[PatchLine]


class FilePatch(Struct, rename="camel", kw_only=True):
    path: str
    old_path: str | None
    change: Change
    added: int
    removed: int
    binary: bool
    # What its lines do not show.
    notes: list[str]
    # None if they were left out, to keep the whole small. Ask for this file alone.
    hunks: list[Hunk] | None = None
    # Its hunks stop early.
    cut: bool = False


class Diff(Struct, rename="camel"):
    old: str
    new: str
    added: int
    removed: int
    # More than `files` has, if there are thousands.
    file_count: int
    files: list[FilePatch]


def between(git: Git, old: str, new: str, path: str | None = None) -> Diff:
    """What `new` changes, or what it changes in one file. Its size is bounded."""
    listed, only = _list(git, old, new), []
    if path is not None:
        names = next((names for names, file in listed if file.path == path), None)
        only = [f":(top,literal){name}" for name in names or ()]
        listed = _list(git, old, new, *only) if only else []
    files = [file for _, file in listed]
    wanted = [file for file in files if path in (None, file.path)]
    if files:
        with git.start(*DIFF, "-p", "-U3", old, new, "--", *only) as patch:
            assert patch.stdout
            _fill(files[:_MOST_FILES], _lines(patch.stdout), lone=path)
            patch.kill()
    added, removed = sum(f.added for f in wanted), sum(f.removed for f in wanted)
    return Diff(old, new, added, removed, len(wanted), wanted[:_MOST_FILES])


def _list(git: Git, old: str, new: str, *only: str) -> list[tuple[list[str], FilePatch]]:
    """Each file, with its names as git has them."""
    fields = iter(git.fields(*DIFF, "-z", "--raw", "--numstat", old, new, "--", *only))
    entries = []
    found: list[tuple[list[str], FilePatch]] = []
    for field in fields:
        if field.startswith(":"):
            before, after, _, _, status = field[1:].split()
            names = [next(fields) for _ in range(2 if status[0] == "R" else 1)]
            entries.append((before, after, status[0], names))
            continue
        added, removed, name = field.split("\t", 2)
        if not name:
            next(fields), next(fields)  # A rename's two names, again.
        before, after, status, names = entries[len(found)]
        binary = added == "-"
        file = FilePatch(
            path=printable(names[-1]),
            old_path=printable(names[0]) if status == "R" else None,
            change=_CHANGES.get(status, "modified"),
            added=0 if binary else int(added),
            removed=0 if binary else int(removed),
            binary=binary,
            notes=[*_mode_notes(before, after), *["It is a binary file."] * binary],
        )
        found.append((names, file))
    return found


def _mode_notes(before: str, after: str) -> list[str]:
    if _ABSENT in (before, after):
        mode = after if before == _ABSENT else before
        return [] if mode == "100644" else [f"It is {_MODES[mode]}."]
    return [] if before == after else [f"It was {_MODES[before]}, and is now {_MODES[after]}."]


def _lines(patch: IO[bytes]) -> Iterator[bytes]:
    """The patch's lines, each cut if it is huge. A huge patch ends early, with an empty one."""
    left = _PATCH_BYTES
    while line := patch.readline(left):
        left -= len(line)
        if not left:
            yield b""
            return
        ending = b"\r\n" if line.endswith(b"\r\n") else b"\n"
        yield line if len(line) <= _LINE_BYTES else line[:_LINE_BYTES] + "…".encode() + ending


def _fill(files: list[FilePatch], lines: Iterable[bytes], *, lone: str | None) -> None:
    # Git shows a file that changes its type as one that goes and one that comes.
    sections = iter([file for file in files for _ in range(1 + (file.change == "retyped"))])
    room = _ALL_LINES if lone is None else _LONE_FILE_LINES
    file, hunk, old, new = None, None, 0, 0
    for line in lines:
        if line.startswith(b"diff --git "):
            file, hunk = next(sections, None), None
            if file is None:
                break
            fits = file.added + file.removed <= min(room, _FILE_LINES)
            if file.hunks is None and (fits if lone is None else file.path == lone):
                file.hunks = []
        elif file is None or file.hunks is None:
            continue
        elif not line or room <= 0:
            file.hunks, file.cut = (None, False) if lone is None else (file.hunks, True)
            break
        elif start := _HUNK.match(line):
            old, new = int(start[1]), int(start[2])
            file.hunks.append(hunk := Hunk(_text(line), []))
        elif hunk and line.startswith(b"\\"):
            hunk.lines[-1].ending = "no newline"
        elif hunk:
            hunk.lines.append(found := _line(line, old, new))
            old, new, room = (
                old + (found.kind != "added"),
                new + (found.kind != "removed"),
                room - 1,
            )
    for file in files:
        _explain(file)


def _text(line: bytes) -> str:
    return line.removesuffix(b"\n").removesuffix(b"\r").decode(errors="backslashreplace")


def _line(line: bytes, old: int, new: int) -> PatchLine:
    text, ending = _text(line[1:]), line.endswith(b"\r\n")
    match line[:1]:
        case b"+":
            return PatchLine("added", text, None, new, "CRLF" if ending else "")
        case b"-":
            return PatchLine("removed", text, old, None, "CRLF" if ending else "")
    return PatchLine("same", text, old, new, "CRLF" if ending else "")


def _explain(file: FilePatch) -> None:
    """Say so if lines that look the same differ in how they end."""
    lines = [line for hunk in file.hunks or () for line in hunk.lines]
    went = {line.text: line.ending for line in lines if line.kind == "removed"}
    pairs = {(went.get(line.text), line.ending) for line in lines if line.kind == "added"}
    if ("", "CRLF") in pairs:
        file.notes.append("Line endings change from LF to CRLF.")
    if ("CRLF", "") in pairs:
        file.notes.append("Line endings change from CRLF to LF.")
