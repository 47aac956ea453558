"""The little that is read from a test's own text. Running it has to show the rest."""

import re
from difflib import SequenceMatcher

_SHARED_FILE = re.compile(r"(^|/)(conftest\.py\Z|__mocks__/)")
_SHARED_LINE = re.compile(
    r"(?m)^(func (TestMain|init)\(|def load_tests|sys\.modules\["
    r"|(sys|os|pytest|process)\._?exit\(0?\))"
)
_SKIPS = re.compile(
    r"(?im)\b(skip(if|f|now|test)?|xfail|test_ignore\w*)\b|#\[(ignore|should_panic)|//go:build"
    r"|^[ \t]*(return;?|exit 0|#if 0)$"
)
_DEFINES_FUNCTION = re.compile(r"\b(def|func|fn|function|void|class)\b|=>")
_FOCUSES = re.compile(r"""(?m)^[ \t]*((describe|it|test|suite)\.only\b|f(describe|it)\(['"`])""")


def is_shared(path: str, text: str) -> bool:
    """Whether a new file takes part in tests that do not ask for it."""
    return bool(_SHARED_FILE.search(path) or _SHARED_LINE.search(text))


def gains_focus(old: str, new: str) -> bool:
    """One focused test turns the others off, and the run still passes."""
    return len(_FOCUSES.findall(new)) > len(_FOCUSES.findall(old))


def may_weaken(old: str, new: str) -> bool:
    """Whether a line was changed or removed, or a skip was added to what was there."""
    before, after = old.splitlines(), new.splitlines()
    remaining = iter(after)
    if not all(line in remaining for line in before if line.strip()):
        return True
    if len(_SKIPS.findall(new)) == len(_SKIPS.findall(old)):
        return False
    opcodes = SequenceMatcher(None, before, after).get_opcodes()
    added = ("\n".join(after[start:end]) for tag, _, _, start, end in opcodes if tag != "equal")
    # A skip that arrives together with a function belongs to that new function.
    return any(_SKIPS.search(text) and not _DEFINES_FUNCTION.search(text) for text in added)
