"""Asking Slack who is starting a run."""

import threading
from contextlib import suppress

from baton.team.slack.client import NotYetError, Slack, SlackError
from baton.team.slack.thread import Thread

_PATIENCE = 1.5


def first_name(email: str) -> str:
    """Empty unless Slack answers promptly. The engine asks again, and reports any trouble."""
    found = Thread()

    def ask() -> None:
        with suppress(NotYetError, SlackError):
            Slack(found, remark=lambda _: None).identify(email)

    # A socket's timeout would bound neither the name's resolution nor an answer that trickles.
    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(_PATIENCE)
    return found.first_name
