"""The little that is read from a test's own text. Running it has to show the rest.

There is no end to the ways of weakening a test, so this knows the additions that leave one as it
was: imports and definitions of new names, tests, assertions and rows of a table. Any other change
is an edit. That is cheap to get wrong, since an edit that the old tests survive lands.
"""

import operator
import re
from collections.abc import Sequence

from baton.guards.statements import CodeStatement, parse, without_remarks, without_strings

_SHARED_FILE = re.compile(r"(^|/)(conftest\.py\Z|__mocks__/)")
_SHARED_LINE = re.compile(
    r"(?m)^(func (TestMain|init)\(|def load_tests|sys\.modules\["
    r"|(sys|os|pytest|process)\._?exit\(0?\))"
)
_FOCUSES = re.compile(r"""(?m)^[ \t]*((describe|it|test|suite)\.only\b|f(describe|it)\(['"`])""")

_IMPORT = re.compile(r"(import|from|use|using|require|require_relative|#include)\b(?!\.)")
_ROW = re.compile(r"(?!\w+ ?[=:])")
_CHECKS = re.compile(
    r"(await )?(\w+\.)?(it|@?test|describe|context|suite|Run|(RUN_)?TEST\w*|(Error|Fatal)f?"
    r"|(?i:assert|expect|require|check|verify)\w*|raises)[ (.!<]"
    r"|\[\[? |grep |cmp |diff |[\"'`]"
)
_CONTROLS = re.compile(r"(async )?(if|for|with|else|elif|while|try|except|return|exit|defer)\b")
_DEFINES = re.compile(
    r"(func \(.*?\) |([\w*<>\[\]]++ \**)++|(?=\w+ ?\(\) ?\{))(?P<name>\w+) ?([(<:{]|$)"
    r"|(\w+ )*(?P<names>[\w, ]+?|[{\[][\w, ]+[}\]])(: [^=]+?)? ?:?=(?!=)"
)
# What a test runner calls or obeys for the tests around it.
_HOOK = re.compile(
    r"(?i:(async_?)?(set_?up|tear_?down)\w*)|TestMain|init|load_tests|run|pytest(_\w+|mark)"
    r"|collect_ignore\w*|__\w+__|assert[A-Z]\w*"
)
_ACTS_ON_OTHERS = re.compile(
    r"autouse|@(Before|After)|\b(before|after)(Each|All)\b|import \*$|^TEST_(IGNORE|PASS|ABORT)"
)
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


def is_shared(path: str, text: str) -> bool:
    """Whether a new file takes part in tests that do not ask for it."""
    return bool(_SHARED_FILE.search(path) or _SHARED_LINE.search(text))


def gains_focus(old: str, new: str) -> bool:
    """One focused test turns the others off, and the run still passes."""
    return len(_FOCUSES.findall(new)) > len(_FOCUSES.findall(old))


def loses_lines(old: str, new: str) -> bool:
    """For fixtures and snapshots, which grow with each new test."""
    remaining = iter(new.splitlines())
    return not all(line in remaining for line in old.splitlines() if line.strip())


def may_weaken(old: str, new: str) -> bool:
    return not _only_grows(parse(old), parse(new))


def _only_grows(old: Sequence[CodeStatement], new: Sequence[CodeStatement]) -> bool:
    added: list[CodeStatement] = []
    start, present = 0, set(new)
    for was in old:
        # Rows of a table often open alike, so one that is still there whole is looked for whole.
        matches = operator.eq if was in present else _is_like
        at = next((n for n in range(start, len(new)) if matches(was, new[n])), -1)
        if at < 0:
            return False
        if _IMPORT.match(was.head):
            added.append(CodeStatement(("import", *(_imported(new[at]) - _imported(was))), ()))
        elif not (was == new[at] or _only_grows(was.body, new[at].body)):
            return False
        added += new[start:at]
        start = at + 1
    taken = set(_NAME.findall(without_strings("\n".join(each.text for each in old))))
    return all(_is_harmless(each, taken) for each in (*added, *new[start:]))


def _is_like(was: CodeStatement, now: CodeStatement) -> bool:
    if imports := _IMPORT.match(was.head):
        return now.head.startswith(imports[0]) and _imported(was) <= _imported(now)
    return was.lines == now.lines


def _imported(statement: CodeStatement) -> set[str]:
    """An import's source, and each thing that it takes from there."""
    parts = re.split(r"[,(){};\n]|\bimport\b", without_remarks(statement.text))
    return {part.strip() for part in parts} - {""}


def _is_harmless(new: CodeStatement, taken: set[str]) -> bool:
    """Whether it leaves alone the statements beside it, which use the names in `taken`."""
    head = without_strings(new.head)
    if any(map(_ACTS_ON_OTHERS.search, new.lines)):
        return False
    if _IMPORT.match(head):
        parts = (each for each in _imported(new) if not each.startswith("from "))
        words = (without_strings(each).split() for each in parts if not each.endswith("::"))
        return taken.isdisjoint(each[-1] for each in words if each)
    if _CONTROLS.match(head):
        return bool(new.body) and all(_is_harmless(each, taken) for each in new.body)
    if without_strings(new.lines[-1]).endswith(","):
        return bool(_ROW.match(head))
    if _CHECKS.match(head) and not re.match(r"[\w.]+ ?=", head):
        return True
    defined = _DEFINES.match(head[:300])
    if not defined:
        return False
    names = set(_NAME.findall(defined["name"] or defined["names"])) - {"_", "err"}
    return taken.isdisjoint(names) and not any(map(_HOOK.fullmatch, names))
