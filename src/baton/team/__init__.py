"""Showing a run to a team: Slack, state in git, pull requests and the `notify` command.

Each part is imported only by a run that uses it.
"""

from contextlib import closing, suppress
from importlib import import_module
from importlib.util import find_spec

from baton.engine.follower import Follower
from baton.errors import BatonError
from baton.git import remotes
from baton.git.command import GitError
from baton.git.repository import Repository
from baton.model.plan import Dispatcher
from baton.model.state import State
from baton.store.database import Store
from baton.store.home import Home
from baton.team import slack
from baton.team.lazy_follower import LazyFollower


def announce(repo: Repository, state: State) -> list[str]:
    """Everything that the run will push, open or post. Raises if it is asked to and cannot."""
    return [*_announce_slack(state), *_announce_state(repo, state), *_announce_pulls(repo, state)]


def _announce_slack(state: State) -> list[str]:
    channel = slack.channel(state)
    if not slack.token():
        return ["SLACK_BOT_TOKEN is not set, so nothing goes to Slack."] if channel else []
    if channel is None:
        if state.root.planner and not state.run.turns:
            raise BatonError(
                "SLACK_BOT_TOKEN is set, but no channel is. Pass --slack-channel, set "
                "SLACK_CHANNEL_ID, or unset the token."
            )
        return ["No --slack-channel or SLACK_CHANNEL_ID is set, so nothing goes to Slack."]
    if find_spec("slack_sdk") is None:
        raise BatonError("Slack needs an extra: install Baton again with [slack] or [all].")
    return [f"Will post to the Slack channel {channel}."]


def _announce_state(repo: Repository, state: State) -> list[str]:
    if not state.root.plan.sync_state_to_git:
        return []
    branch, name = f"baton-state/{state.run.slug}", remotes.default(repo)
    if name is None:
        return [f"syncStateToGit is set, but there is no remote to push {branch} to."]
    return [f"Will push {branch} to {name} (syncStateToGit)."]


def _announce_pulls(repo: Repository, state: State) -> list[str]:
    asked = state.run.options.pull_request
    branches = [t.branch for t in state.tasks.values() if t.spec.open_pr and not t.spec.verifies]
    branches += [state.root.branch] * asked
    if not branches:
        return []
    from baton.team.github import target

    try:
        found = target.find(repo, state)
    except BatonError as error:
        if asked and not state.run.turns:
            raise BatonError(f"--pr cannot open a pull request: {error}.") from None
        return [f"No pull request will be opened: {error}."]
    planned = asked and state.run.shape == "tree" and any(t.plans for t in state.tasks.values())
    branches += ["the branch of any task that a planner marks openPR"] * planned
    return [
        f"Will push to {found.remote}, and open a draft pull request against {found.base} in "
        f"{found.repository}, for: {', '.join(branches)}."
    ]


def dispatcher(repo: Repository, state: State) -> Dispatcher | None:
    """Whoever has git's email in Slack, if the run goes there."""
    if not slack.is_on(state):
        return None
    from baton.team.slack.dispatcher import first_name

    name = first_name(repo.settings["user.email"])
    return Dispatcher(name) if name else None


def _wants_pulls(state: State) -> bool:
    return state.run.options.pull_request or any(t.spec.open_pr for t in state.tasks.values())


def _keeps_state(state: State) -> bool:
    return state.root.plan.sync_state_to_git is not False


def followers(home: Home, repo: Repository, state: State) -> list[Follower]:
    """They are closed last to first, so the final snapshot has what the others recorded."""

    def make(module: str, name: str) -> Follower:
        follower: Follower = getattr(import_module(f"baton.team.{module}"), name)(home, repo, state)
        return follower

    return [
        LazyFollower(state, _keeps_state, lambda: make("snapshots", "Snapshots")),
        LazyFollower(state, slack.is_on, lambda: make("slack.follower", "SlackFollower")),
        LazyFollower(state, _wants_pulls, lambda: make("github.pulls", "PullRequests")),
        LazyFollower(
            state, lambda live: live.run.config.notify, lambda: make("notify", "Notifier")
        ),
    ]


def catch_up(home: Home, repo: Repository, state: State) -> None:
    """Show the team what a command has changed while no engine ran. Waits for no network."""
    from baton.team import courier
    from baton.team.snapshots import StateBranch

    if _keeps_state(state):
        # The next engine meets the same trouble, and reports it.
        with suppress(GitError), closing(Store.open(home.database)) as store:
            StateBranch(home, repo).take(state, store, store.last_sequence())
    if slack.is_on(state) or state.root.plan.sync_state_to_git:
        courier.start(home)
