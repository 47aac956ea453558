"""Checks on single values that their types cannot express."""

from collections.abc import Iterator
from math import inf

from baton.formats.problems import Problem, Where, show
from baton.model.config import seconds

# Names go into file and ref names, which hold 255 bytes.
MAX_NAME = 100


def check_name(where: Where, name: str, limit: int = MAX_NAME) -> Iterator[Problem]:
    """A name must fit in a git ref. The `$` of its pattern lets one final newline through."""
    if name.endswith("\n"):
        yield Problem(where, f"{show(name)} ends in a line break; remove it")
    elif len(name) > limit:
        yield Problem(where, f"has {len(name)} characters; shorten it to {limit} or fewer")


def check_duration(where: Where, duration: str | float | None) -> Iterator[Problem]:
    """A duration must be a real length of time."""
    try:
        usable = duration is None or 0 < seconds(duration) < inf
    except (ValueError, LookupError):
        usable = False
    if not usable:
        yield Problem(where, f'must be a duration above zero, such as "30m", not {show(duration)}')
