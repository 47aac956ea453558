"""A run's thread in Slack. This module is light; the others load `slack_sdk`."""

import os

from baton.model.state import State


def token() -> str:
    return os.environ.get("SLACK_BOT_TOKEN", "").strip()


def channel(state: State) -> str | None:
    """A run stays in the thread that it has. Until then, the flag overrides the plan."""
    plan = state.root.plan
    if plan.slack_kickoff_ref:
        return plan.slack_kickoff_ref.channel
    return state.run.options.slack_channel or plan.slack_channel


def is_on(state: State) -> bool:
    return bool(token() and channel(state))
