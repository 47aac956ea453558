"""Code of any common language as a tree of statements, going by its indentation alone."""

import re
from typing import NamedTuple

# A string or a comment. One that is not closed goes on to the end of its line or of the text.
_QUOTED = re.compile(
    r"""(?sm) ^[ \t]*+(?P<comment> (?:\#(?![\[a-z])|//(?!go:build))[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<remark> [ \t](?:\#|//)\ [^\n]* )
    | \"\"\".*?(?:\"\"\"|\Z) | '''.*?(?:'''|\Z) | `[^`]*+`?
    | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?""",
    re.VERBOSE,
)
_CLOSES = re.compile(r"[)\]}]|(end|fi|done|esac)\b")
_DECORATES = re.compile(r"@(?!test\b)|#\[|\[[A-Z].*\]\Z")
_DEEPEST = 40


class CodeStatement(NamedTuple):
    # Its lines at its own depth: any decorators, the line that opens it, and those that close it.
    lines: tuple[str, ...]
    # What is indented under those.
    body: tuple["CodeStatement", ...]

    @property
    def head(self) -> str:
        """The line that says what it is."""
        return next((line for line in self.lines if not _continues(line)), self.lines[0])

    @property
    def text(self) -> str:
        return "\n".join([*self.lines, *(each.text for each in self.body)])


def parse(text: str) -> tuple[CodeStatement, ...]:
    """Lines of comment are left out, and a string of many lines is made one line."""
    plain = _QUOTED.sub(lambda m: "" if m["comment"] else " ".join(m[0].splitlines()), text)
    lines = [line.rstrip() for line in plain.removeprefix("\ufeff").splitlines() if line.strip()]
    return _block([(len(line) - len(line.lstrip()), line.lstrip()) for line in lines], _DEEPEST)


def without_strings(text: str) -> str:
    return _QUOTED.sub(lambda found: "" if found.lastgroup else '""', text).rstrip()


def without_remarks(text: str) -> str:
    return _QUOTED.sub(lambda found: "" if found.lastgroup else found[0], text)


def _continues(line: str) -> bool:
    return bool(_DECORATES.match(line) or _CLOSES.match(line))


def _block(lines: list[tuple[int, str]], room: int) -> tuple[CodeStatement, ...]:
    found: list[tuple[list[str], list[tuple[int, str]]]] = []
    depth, decorated = 0, False
    for indent, line in lines:
        if found and indent > depth and room:
            found[-1][1].append((indent, line))
            continue
        opens_last = found and line == "{" and not found[-1][0][-1].endswith((",", ";", "}"))
        if not found or not (decorated or opens_last or _CLOSES.match(line)):
            found.append(([], []))
        found[-1][0].append(line)
        depth = indent
        decorated = bool(_DECORATES.match(line) or (decorated and _CLOSES.match(line)))
    return tuple(CodeStatement(tuple(own), _block(below, room - 1)) for own, below in found)
