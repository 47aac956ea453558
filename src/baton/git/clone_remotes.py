"""The remotes of a checkout: it can fetch from anywhere, and push only to a dummy origin.

The rules are in the checkout's own git config, so they need no sandbox, and do not touch the
scratch repositories that a project's tests make. A repository inside the checkout has looser ones,
and one anywhere else is kept only from the user's own remotes.
"""

import os
import re
import string
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from baton.git.repository import Repository

# Git refuses a URL of this scheme with "transport 'baton-does-all-pushing' not allowed".
_REFUSED = "baton-does-all-pushing"
# With this file, every `git push` dies of a "bad argument: Baton does all pushing".
NO_PUSHING = "[push]\n\trecurseSubmodules = Baton does all pushing\n"
# These match any URL that does not end in a dot, as those of the remotes made here all do.
_FOREIGN_URLS = ("**/*[!.]", "**/")
_NETWORK = ("git://", "git+ssh://", "git@", "http://", "https://", "ssh://")
_LOOPBACK = ("http://127.0.0.1:", "http://localhost:", "git://127.0.0.1:", "git://localhost:")
NESTED_FILE = "nested-config"
EVERYWHERE_FILE = "everywhere-config"
_RELEVANT = r"^(url\..*insteadof|remote\..*\.((push)?url|promisor)|extensions\.partialclone)$"
_HOSTED = re.compile(r"([\w+]+://)?([^/@]*@)?(?P<host>[^/:]+)(:\d+(?=/))?[:/]/?(?P<path>[^/].*)")
_SPELLINGS = ("https://{}/{}", "http://{}/{}", "ssh://git@{}/{}", "git@{}:{}")


def settings(repo: Repository, origin: Path) -> Iterator[tuple[str, str]]:
    """The entries for the config of a checkout whose dummy is the bare repository `origin`."""
    yield "remote.origin.url", f"{origin}/."
    yield "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"
    yield "push.autoSetupRemote", "true"
    # A project's .lfsconfig may name a server, which would get the files of a push to the dummy.
    yield "lfs.pushurl", origin.as_uri()
    yield from _promisors(repo)

    # Every URL that is pushed to is rewritten into one that git refuses.
    yield from _refusing(repo, [""])
    # Git does not rewrite a remote's `pushurl`, which is what lets origin work. Origin has it
    # twice, so that `git remote set-url --push` declines to replace it.
    yield from [("remote.origin.pushurl", str(origin))] * 2
    # Another remote could have a `pushurl` too, so adding one turns pushing off altogether.
    for pattern in _FOREIGN_URLS:
        yield f"includeIf.hasconfig:remote.*.url:{pattern}.path", "no-pushing"


def nested_settings(repo: Repository) -> Iterator[tuple[str, str]]:
    """The entries for a clone or a submodule that a program makes inside the checkout.

    It may be a test's, so it can push to a folder or to loopback, but not to the user's remotes.
    """
    urls = (value for key, value in users_settings(repo) if key.endswith(".url"))
    # A relative path means another place here. An https URL is covered, and may hold a token.
    others = [url for url in urls if not url.startswith((".", "https://"))]
    yield from _refusing(repo, [*_NETWORK, *others])
    yield from ((f"url.{each}.pushInsteadOf", each) for each in _LOOPBACK)


def everywhere_settings(repo: Repository) -> Iterator[tuple[str, str]]:
    """The entries for every repository that a job uses: no push to a remote of the user's."""
    found = users_settings(repo)
    urls = [value for key, value in found if key.endswith((".url", ".pushurl"))]
    aliases = [(value, key[4:].rpartition(".")[0]) for key, value in found if key[:4] == "url."]
    urls += [
        full + url.removeprefix(short)
        for url in urls
        for short, full in aliases
        if url.startswith(short)
    ]
    prefixes = dict.fromkeys(prefix for url in urls for prefix in _spellings(repo, url))
    yield from ((f"url.{_REFUSED}://.pushInsteadOf", each) for each in prefixes)
    if prefixes:
        yield f"protocol.{_REFUSED}.allow", "never"


def _spellings(repo: Repository, url: str) -> list[str]:
    """How the addresses of this remote begin."""
    url = url.rstrip("/").removesuffix(".git").rstrip("/")
    if ":" not in url or url.startswith("file://"):
        path = os.path.normpath(repo.worktree / url.removeprefix("file://"))
        return [path, f"file://{path}"]
    hosted = _HOSTED.fullmatch(url)
    others = [each.format(*hosted.group("host", "path")) for each in _SPELLINGS] if hosted else []
    # Its login may be a token, of which no more than the start is written down.
    return [re.sub(r"^(https?://[^/@]{1,4})[^/@]*@.*", r"\1", url), *others]


def nested_includes(work: Path) -> dict[str, str]:
    """Settings for the environment, which make other repositories read those two files."""
    folder = re.sub(r"[\\*?[\n]", "?", str(work.resolve()))
    file = str(work / ".git" / NESTED_FILE)
    places = ("*/**/.git", ".git/modules/")
    nested = {f"includeIf.gitdir:{folder}/{place}.path": file for place in places}
    return nested | {"include.path": str(work / ".git" / EVERYWHERE_FILE)}


@cache
def users_settings(repo: Repository) -> list[tuple[str, str]]:
    """What the user's own git config says of remotes and of rewriting URLs."""
    listing = repo.user_git.call("config", "-z", "--get-regexp", _RELEVANT, ok=(0, 1))[1]
    entries = (entry.partition("\n") for entry in listing.split("\0")[:-1])
    return [(key, value) for key, _, value in entries]


def _refusing(repo: Repository, prefixes: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Entries that refuse a push to any URL with one of these prefixes, or one of the user's.

    Git obeys the longest prefix that matches, so each one that the user has is outdone by all the
    prefixes that are one character longer.
    """
    theirs = [value for key, value in users_settings(repo) if key.endswith(".pushinsteadof")]
    characters = string.ascii_letters + string.digits + "/:._~-"
    longer = (prefix + character for prefix in theirs for character in characters)
    yield f"protocol.{_REFUSED}.allow", "never"
    yield from ((f"url.{_REFUSED}://.pushInsteadOf", each) for each in (*prefixes, *longer))


def _promisors(repo: Repository) -> Iterator[tuple[str, str]]:
    """Where a partial clone gets the objects that it lacks, as `git blame` needs it to."""
    found = dict(users_settings(repo))
    for key in found:
        name = key.removeprefix("remote.").removesuffix(".url")
        promises = found.get(f"remote.{name}.promisor") == "true"
        if promises or found.get("extensions.partialclone") == name:
            remote = f"remote.objects-of-{name}"
            alias, address = f"{remote}.", _address(repo, name)
            yield f"url.{address}.insteadOf", alias
            yield f"{remote}.url", alias
            yield f"{remote}.promisor", "true"
            yield f"{remote}.partialclonefilter", "blob:none"
            yield f"{remote}.skipDefaultUpdate", "true"


@cache
def _address(repo: Repository, remote: str) -> str:
    """The remote's URL with the user's aliases expanded, in a form that works from any folder."""
    url = repo.user_git("remote", "get-url", "--", remote)
    return url if ":" in url else str(repo.worktree / url)
