"""Showing a run to a team: Slack, state in git, pull requests and the `notify` command."""

from baton.engine.follower import Follower
from baton.git.repository import Repository
from baton.model.state import State
from baton.store.home import Home


def announce(repo: Repository, state: State) -> list[str]:
    """Everything that the run will push, open or post. Raises if it is asked to and cannot."""
    return []


def followers(home: Home, repo: Repository, state: State) -> list[Follower]:
    return []
