"""Which files commits change, and by how many lines."""

from typing import NamedTuple

from baton.git.command import Git, printable


class FileSize(NamedTuple):
    path: str
    # Git's letter: A, D, M, R or T.
    letter: str
    # Both are 0 for a binary file.
    added: int
    removed: int


_SHAPE = ("diff-tree", "-r", "-z", "-M", "--raw", "--numstat")


def of_commits(git: Git, commits: list[str]) -> dict[str, list[FileSize]]:
    """One git command serves them all. A merge is left out."""
    return _read(git(*_SHAPE, "--stdin", stdin="\n".join(commits) + "\n")) if commits else {}


def paths_of(git: Git, commits: list[str]) -> dict[str, set[str]]:
    """The files that each commit changes, with both names of one that it renames."""
    found = _read(git(*_SHAPE, "--no-renames", "--stdin", stdin="\n".join(commits) + "\n"))
    return {commit: {each.path for each in files} for commit, files in found.items()}


def between(git: Git, old: str, new: str) -> list[FileSize]:
    return _read(git(*_SHAPE, old, new)).get("", [])


def _read(output: str) -> dict[str, list[FileSize]]:
    found: dict[str, list[FileSize]] = {}
    commit, letters, fields = "", {}, iter(output.split("\0")[:-1])
    for field in fields:
        if field.startswith(":"):
            letter, path = field.split()[-1][0], next(fields)
            letters[next(fields) if letter == "R" else path] = letter
        elif "\t" in field:
            added, removed, path = field.split("\t", 2)
            path = path or [next(fields), next(fields)][1]  # A rename has its old name first.
            counts = (int(added), int(removed)) if added != "-" else (0, 0)
            found.setdefault(commit, []).append(FileSize(printable(path), letters[path], *counts))
        else:
            commit = field
    return found
