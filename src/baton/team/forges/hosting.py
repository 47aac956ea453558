"""Which server has the repository, and which token is meant for that server.

Only the user's environment names a server, and each token is read together with its server. A
remote can only choose among those servers, and a plan or an issue's URL only among the remotes.
"""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from baton.errors import BatonError
from baton.git import remotes
from baton.git.repository import Repository
from baton.secrets import Secret, remember

_ADDRESS = re.compile(
    r"https://(?P<host>[^/:]+)(:\d+)?(/[^/]+)*?/(?P<name>\w[\w.-]*/(?!\.+$)[\w.-]+)"
)
_ISSUE = re.compile(r"(?:#|(?P<url>https?://\S+)/issues/)?(?P<number>[1-9][0-9]{0,9})/?([?#]\S*)?")
_GITHUB = ("github.com", "www.github.com", "ssh.github.com")


@dataclass(frozen=True)
class Hosting:
    kind: Literal["GitHub", "Gitea", "Forgejo"]
    api: str
    token: str = field(repr=False)
    # As owner/name.
    repository: str
    # The git remote that branches are pushed to, and whose repository that is.
    remote: str
    owner: str


class _Place(NamedTuple):
    host: str
    name: str


def _place(url: str | None) -> _Place | None:
    found = _ADDRESS.fullmatch(remotes.web_address(url or "") or "")
    if not found:
        return None
    host = found["host"].lower()
    return _Place("github.com" if host in _GITHUB else host, found["name"])


def _is_remote(place: _Place | None, urls: dict[str, str]) -> bool:
    known = {(each.host, each.name.lower()) for url in urls.values() if (each := _place(url))}
    return place is not None and (place.host, place.name.lower()) in known


def locate(repo: Repository, repo_url: str | None = None) -> Hosting:
    """The default remote's repository, or `repo_url` if that is another remote on its server.

    Raises `BatonError`, with the cause, if there is no such server or no token for it.
    """
    name, urls = remotes.default(repo), remotes.urls(repo)
    if name is None:
        raise BatonError("this repository has no remote named origin")
    own, asked = _place(urls[name]), _place(repo_url)
    kind, api, token = _server(name, own.host if own else None)
    if not re.fullmatch(r"[!-~]+", token):
        raise BatonError(f"the token for {kind} has a character that no token has")
    # A plan that was copied from elsewhere must not open pull requests there.
    is_sibling = own and asked and asked.host == own.host and _is_remote(asked, urls)
    place = asked if is_sibling or not own else own
    if place is None:
        raise BatonError(f"the URL of {name} names no owner/repository; set repoUrl in the plan")
    pushed_to = _place(remotes.urls(repo, to_push=True)[name]) or own or place
    return Hosting(kind, api, token, place.name, name, pushed_to.name.partition("/")[0])


def locate_issue(repo: Repository, text: str) -> tuple[Hosting, int]:
    """Where the issue is that `12`, `#12` or a URL stands for, and its number."""
    if not (found := _ISSUE.fullmatch(text.strip())):
        raise BatonError(f"{text} is neither an issue's number nor its URL")
    hosting, asked = locate(repo, found["url"]), _place(found["url"])
    if found["url"]:
        own = _place(remotes.urls(repo)[hosting.remote])
        if not (own and asked and asked.host == own.host and asked.name == hosting.repository):
            raise BatonError(
                f"{text} is not an issue of {hosting.repository}, or of another remote"
            )
    return hosting, int(found["number"])


def _server(
    remote: str, host: str | None
) -> tuple[Literal["GitHub", "Gitea", "Forgejo"], str, str]:
    """The kind, the API and the token of the server for a remote on this host."""
    for kind in ("Gitea", "Forgejo"):
        url = _address(f"{kind.upper()}_URL")
        if url and urlsplit(url).hostname == host:
            if not (token := _variable(f"{kind.upper()}_TOKEN")):
                raise BatonError(f"{kind.upper()}_TOKEN is not set")
            return kind, f"{url.removesuffix('/api/v1')}/api/v1", token
    api = _address("GITHUB_API_URL")
    if not api and host != "github.com":
        raise BatonError(
            f"{remote} is not on github.com, GITHUB_API_URL is not set, and neither GITEA_URL nor "
            f"FORGEJO_URL names {host or 'its host'}"
        )
    api = api or "https://api.github.com"
    if not (token := _variable("GH_TOKEN") or _variable("GITHUB_TOKEN") or _login_of_gh(api)):
        raise BatonError("neither GH_TOKEN nor GITHUB_TOKEN is set, and gh is not logged in there")
    return "GitHub", api, token


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _address(variable: str) -> str:
    url = _variable(variable).rstrip("/")
    if url and not re.fullmatch(r"https?://[\w.-]+(:\d+)?(/[\w./~%-]*)?", url):
        raise BatonError(f"{variable} must be an address such as https://git.example.com")
    return url


def _login_of_gh(api: str) -> str:
    """The token that `gh` has stored for this API's host, and for no other."""
    host = re.sub(r"^api\.(?=github\.com$|[\w-]+\.ghe\.com$)", "", urlsplit(api).netloc)
    # Given one of these variables, gh would answer with it whatever the host.
    env = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
    with suppress(OSError, subprocess.SubprocessError):
        token = subprocess.check_output(
            ["gh", "auth", "token", "--hostname", host],
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=20,
        ).strip()
        remember([Secret("gh's token", token)] if token else [])
        return token
    return ""
