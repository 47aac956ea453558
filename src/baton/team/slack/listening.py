"""What people do in the thread: the Andon's reaction, and replies that answer questions."""

import html
import re
import time
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from baton.errors import BatonError
from baton.model.events import Answer, Command, SetAndon
from baton.model.plan import SlackRef
from baton.model.run import Andon
from baton.model.state import State
from baton.secrets import clip, redact
from baton.team.slack.client import NotYetError, Slack, SlackError
from baton.team.slack.messages import ANDON, FROM_SLACK, quoted
from baton.team.slack.thread import Thread
from baton.views import consequences

SIREN = "rotating_light"
_REASON = re.compile(rf"(?:🚨|:{SIREN}:)\s*{ANDON}(?: by [^:\n]*)?[\s:—-]*(.*)", re.DOTALL)
_ADDRESSED = re.compile(r"[`*]?(q\d+)\b[`*]?[\s:,.]*(.*)", re.DOTALL | re.IGNORECASE)
# Several runs may share an app's 50 calls a minute, so a quiet thread is read less often.
_BRISK, _SLOW, _BRISK_FOR = 3.0, 15.0, 600.0


def _typed(text: str) -> str:
    """A message as its author typed it."""
    text = re.sub(r"<((?:https?|mailto):[^|<>]*+)(?:\|([^<>]*+))?>", _link, text)
    return html.unescape(text).strip()


def _link(found: re.Match[str]) -> str:
    url, label = found.groups()
    return url if not label else label if url.endswith(label) else f"{label} ({url})"


class Listener:
    def __init__(self, slack: Slack, thread: Thread, send: Callable[[Command], None]) -> None:
        self._slack, self._thread, self._send = slack, thread, send
        self._due = 0.0
        self._lively = (0, time.monotonic())
        # Where a reading of several pages has got to, and the newest reply that it has seen.
        self._cursor: str | None = None
        self._newest = thread.heard
        #: Whether the thread has been read once, or has had no question in it to answer.
        self.caught_up = False

    def poll(self, state: State, ref: SlackRef, andon: Andon | None) -> None:
        now = time.monotonic()
        if self._lively[0] != state.run.questions:
            self._lively = state.run.questions, now
        asked = any(f"question:{each.id}" in self._thread.sent for each in state.inbox.values())
        self.caught_up |= not asked
        if asked and (now >= self._due or self._cursor or not self.caught_up):
            self._read(state, ref)
        if now >= self._due:
            self._due = now + (_BRISK if now - self._lively[1] < _BRISK_FOR else _SLOW)
            with suppress(NotYetError, SlackError):
                self._watch_siren(state, ref, andon)

    def _watch_siren(self, state: State, ref: SlackRef, andon: Andon | None) -> None:
        """Follow the Andon's reaction. Only a change counts, so `andon clear` is not undone."""
        thread = self._thread
        found = self._slack.call("reactions_get", channel=ref.channel, timestamp=ref.ts, full=True)
        reactions = (found.get("message") or {}).get("reactions") or []
        users = [user for each in reactions if each["name"] == SIREN for user in each["users"]]
        new = [user for user in users if user not in thread.sirens]
        if new and andon is None and not thread.own_siren:
            self._read(state, ref)
            reason = thread.reason or f"someone put :{SIREN}: on the kickoff message"
            with suppress(BatonError):  # The run has ended meanwhile.
                self._send(SetAndon(True, reason, f"{FROM_SLACK}{new[0]}"))
            thread.reason = ""
        elif andon and thread.sirens and not users and andon.raised_by.startswith(FROM_SLACK):
            self._send(SetAndon(False, "The reaction was removed.", "Slack"))
            thread.reason = ""
        thread.sirens = users

    def _read(self, state: State, ref: SlackRef) -> None:
        thread = self._thread
        try:
            page = self._slack.call(
                "conversations_replies",
                channel=ref.channel,
                ts=ref.ts,
                oldest=thread.heard,
                cursor=self._cursor,
                limit=1000,
            )
        except NotYetError:
            return
        except SlackError:
            self._cursor, self.caught_up = None, True
            return
        own = {ref.ts, *(sent.ts for sent in thread.sent.values())}
        for message in page["messages"]:
            if Decimal(message["ts"]) > Decimal(thread.heard):
                self._newest = max(self._newest, message["ts"], key=Decimal)
                if message["ts"] not in own:
                    self._hear(state, message)
        self._cursor = (page.get("response_metadata") or {}).get("next_cursor") or None
        if self._cursor is None:
            thread.heard, self.caught_up = self._newest, True

    def _hear(self, state: State, message: Any) -> None:
        text = _typed(message.get("text") or "")
        if reason := _REASON.match(text):
            self._thread.reason = clip(reason[1].strip(), 500)
        elif not message.get("bot_id") and (reply := self._answer(state, message, text)):
            self._thread.replies[message["ts"]] = reply

    def _answer(self, state: State, message: Any, text: str) -> str | None:
        """Take a reply as an answer if it is one, and return what to say to its author."""
        addressed = _ADDRESSED.fullmatch(text)
        if message.get("user") not in self._thread.answerers:
            return (
                "Only the dispatcher, or those in BATON_SLACK_USERS, may answer."
                if addressed
                else None
            )
        if addressed:
            question, text = addressed[1].lower(), addressed[2]
        else:
            sent = ((q.id, self._thread.sent.get(f"question:{q.id}")) for q in state.inbox.values())
            earlier = [name for name, at in sent if at and Decimal(at.ts) < Decimal(message["ts"])]
            # A reply that mentions someone is meant for them.
            if not earlier or "<@" in text:
                return None
            if len(earlier) > 1:
                return f"Several questions are open. Begin with one of: {', '.join(earlier[:20])}."
            question = earlier[0]
        if not text:
            return None
        answer = Answer(question, redact(text))
        try:
            follows = consequences.of(state, answer)
            self._send(answer)
        except BatonError as refusal:
            return quoted(f"That did not answer {question}. {refusal}")
        return f"👍 {question} is answered. {quoted(follows)}".rstrip()
