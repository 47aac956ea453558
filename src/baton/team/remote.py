"""The remote that Baton pushes to. It is always one of the user's, never a URL from a plan."""

from baton.git.command import GitError
from baton.git.repository import Repository

_PUSH_SECONDS = 120


def remotes(repo: Repository) -> dict[str, str]:
    """Each remote's URL, as the user wrote it."""
    listing = repo.user_git.call("config", "-z", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1))[1]
    entries = (entry.partition("\n") for entry in listing.split("\0")[:-1])
    return {key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in entries}


def default(repo: Repository) -> str | None:
    """origin, or else the only one."""
    names = list(remotes(repo))
    return "origin" if "origin" in names else names[0] if len(names) == 1 else None


def push(repo: Repository, remote: str, commit: str, branch: str) -> None:
    """Push one commit, with the user's own credentials and never by force."""
    git = repo.user_git
    # Baton runs no hooks, and it is a hook that would send these.
    if "filter.lfs.clean" in repo.settings and (repo.git_dir / "lfs" / "objects").is_dir():
        git("lfs", "push", remote, commit, timeout=_PUSH_SECONDS)
    alone = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
    try:
        git("push", *alone, "--", remote, f"{commit}:refs/heads/{branch}", timeout=_PUSH_SECONDS)
    except GitError as error:
        cause = (line for line in str(error).splitlines() if not line.startswith("hint:"))
        raise GitError(" ".join(cause)) from None
