"""Path patterns: a file, a folder, or a glob with `**`, braces and extglob.

Agents write both the patterns and the file names, so nothing here backtracks. A glob is matched
from its end to its start, carrying every position at which the rest of it fits, as the bits of one
integer. A part costs one step, and a repeated group at most one for each character of the name.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

_MAX_LENGTH = 2000
_MAX_NESTING = 8
_MAX_ALTERNATIVES = 10_000
# The most that one list may come to, in characters, once its braces are written out.
_MAX_SIZE = 100_000
_TOO_MANY = "has too many alternatives to check; use a * for some of them"
# A repeated group is gone through many times, so its glob counts for more.
_REPEAT_WEIGHT = 20

_ROOT = re.compile(r"^(?:\.?/)++")
# A folder such as `[slug]` or `[[...rest]]` is a web route, not a choice of one letter.
_ROUTE = re.compile(r"(?:^|/)\[++(?:\.\.\.\w++|id|\w\w[\w-]++)\]++(?:/|$)")
_TOKEN = re.compile(r"(?s)\\.|[?*+@!]\(|\[[!^]?+\]?+(?:\[:\w++:\]|\\.|[^\]]){0,200}+\]|.")
_WILD = re.compile(r"[*?[\\]|[+@!]\(")


class PatternError(ValueError):
    """A pattern is past a limit. The message goes after the pattern, or after its place."""


class _Group(NamedTuple):
    """An extglob such as `+(a|b)`. Any other part of a glob is one token."""

    sign: str
    options: tuple["_Parts", ...]


_Parts = tuple[str | _Group, ...]
# One glob for each name in a path, where None stands for `**`.
_Glob = tuple[_Parts | None, ...]


class _Compiled(NamedTuple):
    literals: set[str]  # With a final slash, one names only a folder.
    globs: list[_Glob]
    size: int


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A test for the files that any pattern names, and those in the folders that it names.

    It raises PatternError for a list in which `problems` finds one.
    """
    for index, problem in problems(patterns):
        pattern = patterns[index]
        raise PatternError(f"The pattern {pattern[:60]}{'...' * (len(pattern) > 60)} {problem}.")
    compiled = [_compile(pattern) for pattern in patterns]
    literals = {literal for each in compiled for literal in each.literals}
    globs = [glob for each in compiled for glob in each.globs]

    def matches(path: str) -> bool:
        folders = (path[: slash.end()] for slash in re.finditer("/", path))
        if any(each in literals or each[:-1] in literals for each in ("./", *folders)):
            return True
        names = path.split("/")
        return path in literals or any(_fits_path(glob, names) for glob in globs)

    return matches


def problems(patterns: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The index of each pattern that `matcher` would refuse, and why."""
    total = 0
    for index, pattern in enumerate(patterns):
        try:
            total += _compile(pattern).size
        except PatternError as error:
            yield index, str(error)
        if total > _MAX_SIZE:
            yield index, "makes its list too long to check; name folders, or use a *"
            return


def size(patterns: Sequence[str]) -> int:
    """A measure of the work that compiling a sound list takes."""
    return sum(_compile(pattern).size for pattern in patterns)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> _Compiled:
    if len(pattern) > _MAX_LENGTH:
        raise PatternError(f"has {len(pattern):,} characters, and the limit is {_MAX_LENGTH:,}")
    path = _ROOT.sub("", pattern.strip())
    options = [_ROOT.sub("", option) for option in _expand_braces(path)]
    weights = (_REPEAT_WEIGHT if "*(" in each or "+(" in each else 1 for each in options)
    total = sum((len(each) + 1) * weight for each, weight in zip(options, weights, strict=True))
    if total > _MAX_SIZE:
        raise PatternError(_TOO_MANY)
    literals = {path.rstrip("/") or ".", *(each for each in options if not _WILD.search(each))}
    globs = [glob for each in options if _WILD.search(each) for glob in _readings(each)]
    return _Compiled(literals, globs, total)


def _expand_braces(path: str) -> list[str]:
    if "{" not in path:
        return [path]
    import bracex

    depth = 0
    for brace in re.findall(r"\\.|[{}]", path):
        depth = max(0, depth + (brace == "{") - (brace == "}"))
        if depth > _MAX_NESTING:
            raise PatternError(f"has braces nested more than {_MAX_NESTING} deep")
    try:
        return bracex.expand(path, keep_escapes=True, limit=_MAX_ALTERNATIVES)
    except (bracex.ExpansionLimitException, OverflowError):
        raise PatternError(_TOO_MANY) from None


def _readings(path: str) -> Iterator[_Glob]:
    """The globs that a path can mean: with brackets as text or as a set, as a file or a folder."""
    bare = path.rstrip("/")
    as_text = bare.replace("[", r"\[").replace("]", r"\]")
    for reading in {as_text} if _ROUTE.search(bare) else {as_text, bare}:
        names = filter(None, reading.split("/"))
        glob = tuple(None if name == "**" else _parse(name) for name in names)
        if path == bare:
            yield (*glob, ("*",)) if glob[-1] is None else glob
        # As in any glob, a final `*` stays in its folder.
        if path != bare or not re.search(r"\*|!\(", bare.rpartition("/")[2]):
            yield (*glob, None, ("*",))


def _parse(name: str) -> _Parts:
    parts: list[str | _Group] = []
    openings: list[int] = []
    for token in _TOKEN.findall(name):
        if token == ")" and openings:
            start = openings.pop()
            parts[start:] = [_group(str(parts[start]), parts[start + 2 :])]
        elif token[1:] == "(" and token[0] != "\\":
            # Until it is closed, a group's opening is two ordinary tokens.
            openings.append(len(parts))
            parts += token
            if len(openings) > _MAX_NESTING:
                raise PatternError(f"has groups nested more than {_MAX_NESTING} deep")
        else:
            parts.append(token)
    return tuple(parts)


def _group(sign: str, inside: list[str | _Group]) -> _Group:
    if sign in "*+" and _repeats(inside):
        raise PatternError("has a *(...) or +(...) inside another; use only one")
    bars = [-1, *(index for index, part in enumerate(inside) if part == "|"), len(inside)]
    return _Group(sign, tuple(tuple(inside[a + 1 : b]) for a, b in pairwise(bars)))


def _repeats(parts: Sequence[str | _Group]) -> bool:
    groups = (part for part in parts if isinstance(part, _Group))
    return any(group.sign in "*+" or any(map(_repeats, group.options)) for group in groups)


def _fits_path(glob: _Glob, names: list[str]) -> bool:
    starts = {len(names)}
    for parts in reversed(glob):
        if parts is None:
            starts = set(range(max(starts) + 1))
        elif not (starts := {at - 1 for at in starts if at and _fits_name(parts, names[at - 1])}):
            return False
    return 0 in starts


def _fits_name(parts: _Parts, name: str) -> bool:
    return bool(_starts(parts, name, 1 << len(name)) & 1)


def _starts(parts: _Parts, name: str, ends: int) -> int:
    """The positions in the name from which these parts reach one of the `ends`."""
    for part in reversed(parts):
        if not ends:
            break
        if isinstance(part, _Group):
            ends = _group_starts(part, name, ends)
        else:
            ends = _up_to_last(ends) if part == "*" else ends >> 1 & _places(part, name)
    return ends


def _group_starts(group: _Group, name: str, ends: int) -> int:
    def once(ends: int) -> int:
        return reduce(or_, (_starts(option, name, ends) for option in group.options))

    starts = once(ends)
    if group.sign == "!":
        return _up_to_last(ends) & ~starts
    while group.sign in "*+" and (more := once(starts) & ~starts):
        starts |= more
    return starts | ends if group.sign in "?*" else starts


def _up_to_last(positions: int) -> int:
    return (1 << positions.bit_length()) - 1


@lru_cache(maxsize=4096)
def _places(token: str, name: str) -> int:
    """The positions of the characters in the name that the token stands for."""
    fits: Callable[[str], object] = token[-1].__eq__
    if token == "?":
        return (1 << len(name)) - 1
    if token.startswith("[") and len(token) > 1:
        from wcmatch import fnmatch

        fits = fnmatch.compile(token, flags=fnmatch.FORCEUNIX | fnmatch.DOTMATCH).match
    return sum(1 << at for at, char in enumerate(name) if fits(char))
