"""Checks on single values that their types cannot express."""

from collections.abc import Iterable, Iterator

from baton import patterns
from baton.formats.problems import Problem, Where, show
from baton.model.config import seconds

# Names go into file and ref names, which hold 255 bytes.
MAX_NAME = 100
# A century. Clocks and timers overflow not far beyond it.
_MAX_SECONDS = 36_500 * 86_400
# What all the path patterns of one file may come to, in the units of `patterns.size`.
_MAX_PATTERNS = 2_000_000


def check_name(where: Where, name: str, limit: int = MAX_NAME) -> Iterator[Problem]:
    """A name must fit in a git ref. The `$` of its pattern lets one final newline through."""
    if name.endswith("\n"):
        yield Problem(where, f"{show(name)} ends in a line break; remove it")
    elif len(name) > limit:
        yield Problem(where, f"has {len(name)} characters; shorten it to {limit} or fewer")


def check_duration(where: Where, duration: str | float | None) -> Iterator[Problem]:
    """A duration must be a real length of time."""
    try:
        usable = duration is None or 0 < seconds(duration) < _MAX_SECONDS
    except (ValueError, LookupError):
        usable = False
    if not usable:
        wanted = 'a duration above zero and under a century, such as "30m"'
        yield Problem(where, f"must be {wanted}, not {show(duration)}")


def check_patterns(lists: Iterable[tuple[Where, list[str]]]) -> Iterator[Problem]:
    """A file's lists of path patterns must be ones that the gate can use."""
    sound: set[tuple[str, ...]] = set()
    total = 0
    for where, each in lists:
        if tuple(each) in sound:
            continue
        faulty = False
        for index, problem in patterns.problems(each):
            faulty = True
            yield Problem((*where, index), f"{show(each[index])} {problem}")
        if not faulty:
            sound.add(tuple(each))
            total += patterns.size(each)
        if total > _MAX_PATTERNS:
            yield Problem(where, "this file has too many path patterns to check; name folders")
            return
