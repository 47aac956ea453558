"""Gate 1: which changed files lie outside a task's paths."""

import re
from collections.abc import Callable, Sequence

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
_ROUTE = re.compile(r"(?:^|/)\[+(?:\.\.\.\w+|id|\w{3,})\]+(?:/|$)")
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
        elif permits and file.rpartition("/")[2] not in LOCK_FILES:
            if not any(matches(file) for matches in permits):
                found.append(f"{file} is outside the allowed paths.")
    return found


def _matcher(pattern: str) -> Callable[[str], bool]:
    """A test for the files that a pattern names, and those in the folders that it names."""
    path = _ROOT.sub("", pattern.strip()).rstrip("/")
    if path in ("", "."):
        return lambda _: True
    folder = f"{path}/"
    if not any(char in path for char in "*?[{(\\"):
        return lambda file: file == path or file.startswith(folder)

    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    readings = {path.replace("[", r"\[").replace("]", r"\]")}
    if not _ROUTE.search(path):
        readings.add(path)
    # As in any glob, a final `*` stays in its folder, and a final slash asks for a folder.
    is_folder = pattern.rstrip().endswith("/")
    globs = [] if is_folder else list(readings)
    if is_folder or not re.search(r"\*|!\(", path.rpartition("/")[2]):
        globs += [f"{reading}/**" for reading in readings]
    flags = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.DOTGLOB | glob.FORCEUNIX
    try:
        compiled = glob.compile(globs, flags=flags, limit=4000)
    except PatternLimitException:
        raise ValueError(f"The pattern {pattern} has too many alternatives to check.") from None
    return lambda file: compiled.match(file) or file == path or file.startswith(folder)
