"""Gate 1: which changed files lie outside a task's paths."""

import re
from collections.abc import Callable, Iterator, Sequence

LOCK_FILES = frozenset(
    {
        ".terraform.lock.hcl",
        "Cargo.lock",
        "Gemfile.lock",
        "Package.resolved",
        "Pipfile.lock",
        "Podfile.lock",
        "bun.lock",
        "bun.lockb",
        "composer.lock",
        "deno.lock",
        "flake.lock",
        "go.sum",
        "go.work.sum",
        "gradle.lockfile",
        "mix.lock",
        "npm-shrinkwrap.json",
        "package-lock.json",
        "packages.lock.json",
        "pdm.lock",
        "pixi.lock",
        "pnpm-lock.yaml",
        "poetry.lock",
        "pubspec.lock",
        "pylock.toml",
        "uv.lock",
        "yarn.lock",
    }
)
# A folder such as `[slug]` or `[[...rest]]` is a web route, not a choice of one letter.
_ROUTE = re.compile(r"(?:^|/)\[+(?:\.\.\.\w+|id|\w\w[\w-]+)\]+(?:/|$)")
_ROOT = re.compile(r"^(?:\.?/)+")


def violations(files: Sequence[str], allowed: Sequence[str], forbidden: Sequence[str]) -> list[str]:
    """One sentence for each file that is forbidden, or outside `allowed` when that is given."""
    if not files or not (allowed or forbidden):
        return []
    try:
        permits = [_matcher(pattern) for pattern in allowed]
        bans = [(pattern, _matcher(pattern)) for pattern in forbidden]
    except ValueError as error:
        return [str(error)]
    found = []
    for file in dict.fromkeys(files):
        if ban := next((pattern for pattern, matches in bans if matches(file)), None):
            found.append(f"{file} is forbidden by the pattern {ban}.")
        elif permits and not (_is_lock_file(file) or any(matches(file) for matches in permits)):
            found.append(f"{file} is outside the allowed paths.")
    return found


def _is_lock_file(file: str) -> bool:
    return file.rpartition("/")[2] in LOCK_FILES


def _matcher(pattern: str) -> Callable[[str], bool]:
    """A test for the files that a pattern names, and those in the folders that it names."""
    path = _ROOT.sub("", pattern.strip())
    literal = path.rstrip("/")
    if literal in ("", "."):
        return lambda _: True
    expressions = [f"{re.escape(literal)}(?s:/.*)?"]
    if any(char in path for char in "*?[{(\\"):
        import bracex
        from wcmatch import glob

        try:
            options = bracex.expand(path, keep_escapes=True, limit=1000)
        except bracex.ExpansionLimitException:
            raise ValueError(f"The pattern {pattern} has too many alternatives to check.") from None
        globs = [reading for option in options for reading in _readings(_ROOT.sub("", option))]
        flags = glob.GLOBSTAR | glob.EXTGLOB | glob.DOTGLOB | glob.FORCEUNIX
        expressions += glob.translate(globs, flags=flags, limit=0)[0]
    expression = re.compile("|".join(expressions))
    return lambda file: expression.fullmatch(file) is not None


def _readings(path: str) -> Iterator[str]:
    """The globs that a path can mean: with brackets as text or as a set, as a file or a folder."""
    bare = path.rstrip("/")
    as_text = bare.replace("[", r"\[").replace("]", r"\]")
    for reading in {as_text} if _ROUTE.search(bare) else {as_text, bare}:
        if path == bare:
            yield reading
        # As in any glob, a final `*` stays in its folder.
        if path != bare or not re.search(r"\*|!\(", bare.rpartition("/")[2]):
            yield f"{reading}/**"
