"""Finding the user's repository, and turning git's errors into Baton's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from baton.errors import BatonError
from baton.git.command import GitError
from baton.git.repository import Repository


@contextmanager
def explained() -> Iterator[None]:
    """Raise a `GitError` as a `BatonError`, so that users of the API catch one kind."""
    try:
        yield
    except GitError as error:
        raise BatonError(str(error)) from None


def find_repository(path: str | os.PathLike[str]) -> Repository:
    folder = Path(path).absolute()
    if not folder.is_dir():
        raise BatonError(f"{folder} is not a folder.")
    try:
        return Repository.discover(folder)
    except GitError as error:
        cause = str(error).removeprefix("git rev-parse: fatal: ")
        if cause.startswith("not a git repository"):
            cause = "it is not a git repository. Go to one, or run `git init` and commit."
        raise BatonError(f"Baton cannot work in {folder}: {cause}") from None
