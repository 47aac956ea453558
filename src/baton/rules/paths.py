"""Which changed files lie outside a task's paths."""

from collections.abc import Sequence

from baton.patterns import PatternError, matcher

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


def violations(files: Sequence[str], allowed: Sequence[str], forbidden: Sequence[str]) -> list[str]:
    """One sentence for each file that is forbidden, or outside `allowed` when that is given."""
    if not files or not (allowed or forbidden):
        return []
    try:
        permitted, banned = matcher(allowed), matcher(forbidden)
        bans = {pattern: matcher([pattern]) for pattern in forbidden}
    except PatternError as error:
        return [str(error)]
    found = []
    for file in dict.fromkeys(files):
        if banned(file):
            ban = next(pattern for pattern, matches in bans.items() if matches(file))
            found.append(f"{file} is forbidden by the pattern {ban}.")
        elif allowed and not (_is_lock_file(file) or permitted(file)):
            found.append(f"{file} is outside the allowed paths.")
    return found


def _is_lock_file(file: str) -> bool:
    return file.rpartition("/")[2] in LOCK_FILES
