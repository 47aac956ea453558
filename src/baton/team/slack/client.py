"""Slack's Web API, within its rate limits. Nothing here sleeps: a call that is early is put off."""

import logging
import os
import time
from collections.abc import Callable, Container
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError

from baton.team.slack import token
from baton.team.slack.thread import Thread

POST, UPDATE, UPLOAD = "chat_postMessage", "chat_update", "files_upload_v2"
# Seconds from the end of one call to the next: 1 a second, 20 a minute, or else 50 a minute.
_PACE = {POST: 1.0, UPLOAD: 3.0, "reactions_remove": 3.0}
_USUAL_PACE = 1.2
_PASSING = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_AFTER_REFUSAL = 60.0
_ADVICE = {
    "invalid_auth": "Check SLACK_BOT_TOKEN.",
    "channel_not_found": "Check the channel's id, and invite the app to the channel.",
    "not_in_channel": "Invite the app to the channel.",
}


class NotYetError(Exception):
    """The call has not been made, or Slack has asked for it later."""


class SlackError(Exception):
    """The call failed. `code` is Slack's, or "outage"."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class Slack:
    def __init__(self, thread: Thread, remark: Callable[[str], None]) -> None:
        self._thread, self._remark = thread, remark
        # The SDK's log would have whole responses in it.
        silent = logging.Logger("slack", logging.CRITICAL)
        url = os.environ.get("SLACK_API_URL") or WebClient.BASE_URL
        self._web = WebClient(token(), f"{url.rstrip('/')}/", 15, retry_handlers=[], logger=silent)
        #: Failures to reach Slack in a row.
        self.outages = 0
        self._down_until = 0.0
        self._refused_until: dict[str, float] = {}
        #: When the call in flight began.
        self.calling_since: float | None = None

    def refuses(self, method: str) -> bool:
        return time.time() < self._refused_until.get(method, 0)

    def wait(self, method: str, *, insist: bool = False) -> float:
        """The seconds until `method` may be called. With `insist`, only rate limits count."""
        troubles = () if insist else (self._down_until, self._refused_until.get(method, 0))
        return max(0.0, max((self._thread.holds.get(method, 0), *troubles)) - time.time())

    def call(
        self, method: str, *, insist: bool = False, expect: Container[str] = (), **arguments: Any
    ) -> Any:
        """An error that is not among `expect` is reported, once, and holds later calls back."""
        if self.wait(method, insist=insist):
            raise NotYetError
        pause, self.calling_since = _PACE.get(method, _USUAL_PACE), time.monotonic()
        try:
            response = getattr(self._web, method)(**arguments)
        except SlackApiError as error:
            # The SDK gives a plain dict for a response that is not JSON.
            status = getattr(error.response, "status_code", 500)
            if status == 429:
                headers = {name.lower(): value for name, value in error.response.headers.items()}
                pause = max(pause, float(headers.get("retry-after", 60)))
                raise NotYetError from None
            code = error.response.get("error") if status < 500 else None
            if code is None or code in _PASSING:
                raise self._outage(code or f"HTTP {status}") from None
            if code not in expect:
                self._refusal(method, code, error.response.get("needed"))
            raise SlackError(code) from None
        except (OSError, HTTPException, SlackClientError, ValueError) as error:
            raise self._outage(str(error)) from None
        finally:
            self._thread.holds[method], self.calling_since = time.time() + pause, None
        self.outages, self._down_until = 0, 0.0
        return response

    def identify(self, email: str) -> None:
        """Note in the thread who has this address, or that Slack knows of nobody."""
        thread, unknown = self._thread, ("users_not_found", "missing_scope")
        try:
            user = self.call("users_lookupByEmail", email=email, expect=unknown)["user"]
        except SlackError as error:
            thread.user = "" if error.code in unknown else None
            raise
        profile = user.get("profile") or {}
        name = profile.get("first_name") or user.get("real_name") or profile.get("real_name")
        thread.user, thread.first_name = user["id"], (name or "").partition(" ")[0]

    def _outage(self, cause: str) -> SlackError:
        self._tell("outage", f"Slack cannot be reached ({cause}). Baton will try again.")
        self._down_until = time.time() + min(60, 2**self.outages)
        self.outages += 1
        return SlackError("outage")

    def _refusal(self, method: str, code: str, scope: str | None) -> None:
        advice = f"Give the app the scope {scope}." if scope else _ADVICE.get(code, "")
        self._tell(f"{code} {scope}", f"Slack refused {method.replace('_', '.')}: {code}. {advice}")
        self._refused_until[method] = time.time() + _AFTER_REFUSAL

    def _tell(self, trouble: str, message: str) -> None:
        if trouble not in self._thread.told:
            self._thread.told.add(trouble)
            self._remark(f"{message.strip()} The run goes on.")
