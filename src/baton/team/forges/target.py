"""Where pull requests go, and with which token.

The token goes to GITHUB_API_URL, or to github.com when the user's own remote is there. A plan's
`repoUrl` can choose a repository on that server, never the server.
"""

import os
import re
from typing import NamedTuple

from baton.errors import BatonError
from baton.git import remotes
from baton.git.repository import Repository
from baton.model.state import State
from baton.team.forges import token

_ADDRESS = re.compile(r"https://(?P<host>[^/:]+)(:\d+)?/(?P<name>\w[\w.-]*/(?!\.+$)[\w.-]+)")
_GITHUB = ("github.com", "www.github.com", "ssh.github.com")


class Target(NamedTuple):
    api: str
    remote: str
    # As owner/name.
    repository: str
    # Whose repository the branches are pushed to, which differs for a fork.
    owner: str
    base: str


class _Place(NamedTuple):
    host: str
    name: str


def _place(url: str | None) -> _Place | None:
    found = _ADDRESS.fullmatch(remotes.web_address(url or "") or "")
    return _Place(found["host"].lower(), found["name"]) if found else None


def find(repo: Repository, state: State) -> Target:
    """Raises `BatonError`, with the cause, if no pull request can be opened."""
    name, urls, plan = remotes.default(repo), remotes.urls(repo), state.root.plan
    if name is None:
        raise BatonError("this repository has no remote named origin")
    if not token():
        raise BatonError("neither GH_TOKEN nor GITHUB_TOKEN is set")
    own, planned = _place(urls[name]), _place(plan.repo_url)
    api = os.environ.get("GITHUB_API_URL", "").rstrip("/")
    if not api and not (own and own.host in _GITHUB):
        raise BatonError(f"{name} is not on github.com, and GITHUB_API_URL is not set")
    # A plan that was copied from elsewhere must not open pull requests there.
    place = planned if planned and (not own or planned in map(_place, urls.values())) else own
    if place is None:
        raise BatonError(f"the URL of {name} names no owner/repository; set repoUrl in the plan")
    base = re.sub(rf"^(refs/heads/|{re.escape(name)}/)", "", plan.pr_base or state.run.base_ref)
    if re.fullmatch(r"HEAD|[0-9a-f]{40,64}", base):
        raise BatonError(f"the base {base} is not a branch; start from one, or set prBase")
    pushed_to = _place(remotes.urls(repo, to_push=True)[name])
    owner = (pushed_to or own or place).name.partition("/")[0]
    return Target(api or "https://api.github.com", name, place.name, owner, base)
