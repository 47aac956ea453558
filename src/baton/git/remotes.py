"""The user's remotes. Baton pushes only to one of these, never to a URL from a plan."""

import re

from baton.git.command import GitError
from baton.git.repository import Repository

# Each moves what it names and nothing else, whatever the user's config adds.
FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
PUSH = ("push", "--quiet", "--no-follow-tags", "--no-recurse-submodules")
_SECONDS = 120
_URL = re.compile(
    r"""https?://([^/]*@)? (?P<site>[^/@]+) /
    | (ssh|git|git\+ssh)://([^/]*@)? (?P<host>[^/@:]+) (:\d+)? /
    | ([^/]*@)? (?P<scp>[^/@:]+) :(?!//)/?""",
    re.VERBOSE,
)


def urls(repo: Repository, *, to_push: bool = False) -> dict[str, str]:
    """Each remote's URL, as the user wrote it."""
    pattern = r"^remote\..*\.(push)?url$" if to_push else r"^remote\..*\.url$"
    listing = repo.user_git.call("config", "-z", "--get-regexp", pattern, ok=(0, 1))[1]
    entries = [entry.partition("\n") for entry in listing.split("\0")[:-1]]
    found: dict[str, str] = {}
    for key, _, url in sorted(entries, key=lambda entry: entry[0].endswith(".url")):
        found.setdefault(key.removeprefix("remote.").rpartition(".")[0], url)
    return found


def web_address(url: str) -> str | None:
    """The https form of a git URL, with no user or password. None for a local path."""
    if not (match := _URL.match(url)):
        return None
    path = url[match.end() :].rstrip("/").removesuffix(".git")
    return f"https://{match['site'] or match['host'] or match['scp']}/{path}"


def default(repo: Repository) -> str | None:
    """origin, or else the only one."""
    names = list(urls(repo))
    return "origin" if "origin" in names else names[0] if len(names) == 1 else None


def fetch(repo: Repository, remote: str, branch: str, ref: str) -> None:
    repo.user_git(*FETCH, "--", remote, f"+refs/heads/{branch}:{ref}", timeout=_SECONDS)


def fetch_pushed(repo: Repository, remote: str, branch: str, ref: str) -> str:
    """Copy a branch to `ref`, from where `push` sends it. Returns its commit."""
    url = urls(repo, to_push=True)[remote]
    fetch(repo, remote if url == urls(repo)[remote] else url, branch, ref)
    return repo.git("rev-parse", ref)


def push(repo: Repository, remote: str, commit: str, branch: str) -> None:
    """Push one commit, with the user's own credentials and never by force."""
    git = repo.user_git
    # Baton runs no hooks, and it is a hook that would send these.
    if "filter.lfs.clean" in repo.settings and (repo.git_dir / "lfs" / "objects").is_dir():
        git("lfs", "push", remote, commit, timeout=_SECONDS)
    try:
        git(*PUSH, "--", remote, f"{commit}:refs/heads/{branch}", timeout=_SECONDS)
    except GitError as error:
        cause = (line for line in str(error).splitlines() if not line.startswith("hint:"))
        raise GitError(" ".join(cause)) from None
