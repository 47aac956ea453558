"""Showing a run to a team: Slack, state in git, pull requests and the `notify` command.

Each part is imported only by a run that uses it.
"""

from importlib.util import find_spec

from baton.engine.follower import Follower
from baton.errors import BatonError
from baton.git import remotes
from baton.git.repository import Repository
from baton.model.plan import Dispatcher
from baton.model.state import State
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
    from baton.team.pulls import target

    try:
        hosting, base = target.find(repo, state)
    except BatonError as error:
        if asked and not state.run.turns:
            raise BatonError(f"--pr cannot open a pull request: {error}.") from None
        return [f"No pull request will be opened: {error}."]
    planned = asked and state.run.shape == "tree" and any(t.plans for t in state.tasks.values())
    branches += ["the branch of any task that a planner marks openPR"] * planned
    return [
        f"Will push to {hosting.remote}, and open a draft pull request against {base} in "
        f"{hosting.repository}, for: {', '.join(branches)}. Will reply to its reviews."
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
    """The followers are closed last to first, so the final snapshot has what the others record."""
    from baton.team import updater

    def snapshots() -> Follower:
        from baton.team.snapshots import Snapshots

        return Snapshots(home, repo, state)

    def slack_thread() -> Follower:
        from baton.team.slack.follower import SlackFollower

        return SlackFollower(home, repo, state, hand_over=updater.start)

    def pull_requests() -> Follower:
        from baton.team.pulls.follower import PullRequests

        return PullRequests(home, repo, state)

    def notifier() -> Follower:
        from baton.team.notify import Notifier

        return Notifier(home, repo, state)

    return [
        LazyFollower(state, _keeps_state, snapshots),
        LazyFollower(state, slack.is_on, slack_thread),
        LazyFollower(state, _wants_pulls, pull_requests),
        LazyFollower(state, lambda live: live.run.config.notify, notifier),
    ]


def catch_up(home: Home, repo: Repository, state: State) -> None:
    """Show the team what a command has changed while no engine ran. Waits for no network."""
    from baton.team import updater
    from baton.team.snapshots import take_snapshot

    take_snapshot(home, repo, state)
    if slack.is_on(state) or state.root.plan.sync_state_to_git:
        updater.start(home)
