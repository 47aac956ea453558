"""Where a run's pull requests go."""

import re
from typing import NamedTuple

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.state import State
from baton.team.forges import Hosting, locate


class Target(NamedTuple):
    hosting: Hosting
    base: str


def find(repo: Repository, state: State) -> Target:
    """Raises `BatonError`, with the cause, if no pull request can be opened."""
    plan = state.root.plan
    hosting = locate(repo, plan.repo_url)
    prefix = rf"^(refs/heads/|{re.escape(hosting.remote)}/)"
    base = re.sub(prefix, "", plan.pr_base or state.run.base_ref)
    if re.fullmatch(r"HEAD|[0-9a-f]{40,64}", base):
        raise BatonError(f"the base {base} is not a branch; start from one, or set prBase")
    return Target(hosting, base)
