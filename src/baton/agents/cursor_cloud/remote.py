"""Which remote the code travels through, and the address that Cursor knows it by."""

import json
from pathlib import Path
from typing import NamedTuple

from baton.errors import BatonError
from baton.git import remotes
from baton.git.remotes import web_address
from baton.git.repository import Repository

BRANCHES = "baton-cloud"


class CloudRemote(NamedTuple):
    name: str
    # As git has it, which may be with a password. Only git is given it.
    url: str
    address: str


def find_remote(repo: Repository, repo_url: str | None) -> CloudRemote:
    """The remote that `repo_url` names, else origin, else the only one.

    Code goes only to a remote that the user has configured, whatever a plan says.
    """
    urls = remotes.urls(repo, to_push=True)
    if not urls:
        raise BatonError(
            "Cursor's cloud agents get their code through a remote, and this repository has none: "
            "run `git remote add origin URL`."
        )
    address = web_address(repo_url or "")
    if repo_url and not address:
        raise BatonError("The plan's `repoUrl` has no web address: write it as https://HOST/PATH.")
    named = [n for n, url in urls.items() if address and _same(web_address(url), address)]
    choices = named or list(urls)
    if "origin" not in choices and not named and len(choices) > 1:
        raise BatonError(
            f"Cursor's cloud agents need one remote, and none of {', '.join(urls)} is origin: "
            "set `repoUrl` in the plan, or run `git remote rename NAME origin`."
        )
    name = "origin" if "origin" in choices else choices[0]
    # An `insteadOf` alias, such as gh:acme/shop, has an address only once it is expanded.
    if not (address := address or web_address(_expanded(repo, name, urls[name]))):
        raise BatonError(
            f"Cursor cannot reach the remote {name}, which has no web address: point it at a "
            "hosted repository, or set `repoUrl` in the plan."
        )
    return CloudRemote(name, urls[name], address)


def planned_url(workspace: Path) -> str | None:
    """The plan's `repoUrl`. A board has none."""
    plan = workspace / "plan.json"
    try:
        return json.loads(plan.read_bytes()).get("repoUrl") if plan.exists() else None
    except (ValueError, AttributeError):
        raise BatonError(f"{plan} is not valid, so its `repoUrl` is unknown.") from None


def _expanded(repo: Repository, name: str, url: str) -> str:
    return url if "://" in url else repo.user_git("remote", "get-url", "--push", "--", name)


def _same(one: str | None, other: str) -> bool:
    return (one or "").lower() == other.lower()
