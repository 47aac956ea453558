"""Reading commits, and making new ones in their likeness."""

from typing import NamedTuple

from baton.git.command import Git, GitError
from baton.git.repository import Repository

_AUTHOR = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")


class Commit(NamedTuple):
    id: str
    tree: str
    parents: list[str]
    message: str
    # As the variables that would give another commit the same author.
    author: dict[str, str]


def read(git: Git, *revisions: str) -> list[Commit]:
    """The commits that `git log` lists for these arguments."""
    shape = "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%B"
    rows = git.fields(
        "log", "-z", "--no-show-signature", "--encoding=UTF-8", shape, *revisions, "--"
    )
    found = []
    for row in rows:
        name, tree, parents, *author, message = row.split("\n", 6)
        found.append(
            Commit(name, tree, parents.split(), message, dict(zip(_AUTHOR, author, strict=True)))
        )
    return found


def make(
    repo: Repository, tree: str, parents: list[str], message: str, author: dict[str, str]
) -> Commit:
    """A commit for others to see, so one that is signed if the repository signs."""
    git = repo.git_in(repo.git_dir, **author)
    try:
        name = git.commit(tree, parents, message, sign=repo.signs)
    except GitError as error:
        if type(error) is GitError and repo.signs:
            raise GitError(f"its work is saved, but could not be signed: {error}") from None
        raise
    return Commit(name, tree, parents, message, author)
