"""Bringing the thread into line with the run, a call at a time.

Nothing is queued but comments. What is sent is the difference between what the thread should say
and what it says, so any number of changes to a task between two calls cost one.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from baton.git.command import GitError
from baton.git.repository import Repository
from baton.model.events import Command, Remark
from baton.model.plan import SlackRef
from baton.model.records import Commented
from baton.model.run import Andon
from baton.model.state import State
from baton.model.team import Posted
from baton.secrets import clip, redact
from baton.store.home import Home
from baton.store.pulls import links
from baton.team.reader import Reader
from baton.team.slack import channel, messages
from baton.team.slack.client import POST, UPDATE, UPLOAD, NotYetError, Slack, SlackError
from baton.team.slack.listening import SIREN, Listener
from baton.team.slack.messages import FROM_SLACK, Message, inert, quoted
from baton.team.slack.thread import Queued, Sent, ledger_of, read_upload, upload_of
from baton.views.links import task_url

RETRIES = (1, 5, 30, 300, 1800)
_KICKOFF = "kickoff"
_GONE = ("message_not_found", "cant_update_message", "edit_window_closed")
_LITERAL: dict[str, Any] = {"parse": "none", "link_names": False}
_RECORD_EVERY = 10.0
# If more messages than this are waiting, the run's ending is posted ahead of them.
_SHORT_QUEUE = 5


class SlackMirror:
    """Use it under `posting_lock`. If it `listens`, it also takes answers and the Andon."""

    def __init__(
        self, home: Home, repo: Repository, send: Callable[[Command], None], *, listens: bool
    ) -> None:
        self._home, self._repo, self._send = home, repo, send
        self._ledger = ledger_of(home)
        self._thread = self._ledger.data
        self.slack = Slack(self._thread, self._remark)
        self._listener = Listener(self.slack, self._thread, send) if listens else None
        self._planned: object = None
        self._posts: dict[str, Message] = {}
        self._edits: dict[str, Message] = {}
        self._unrecorded: dict[str, str] = {}
        self._record_at = 0.0
        self._siren_differs = False

    @property
    def backlog(self) -> int:
        """About how many seconds of calls are left, of those that Slack does not refuse."""
        thread, refuses = self._thread, self.slack.refuses
        if refuses(POST):
            return 0
        new = len(self._posts) + len(thread.replies) + sum(not q.failures for q in thread.comments)
        unread = bool(self._listener and thread.ref and not self._listener.caught_up)
        edits = 0 if refuses(UPDATE) else len(self._edits)
        return max(new, edits, unread, self._siren_differs, bool(self._unrecorded))

    @property
    def is_refused(self) -> bool:
        """Whether Slack will not let the run have a thread at all."""
        return self._thread.ref is None and self.slack.refuses(POST)

    @property
    def owes_comments(self) -> bool:
        return any(queued.record.comment.required for queued in self._thread.comments)

    def _remark(self, message: str, task: str | None = None) -> None:
        self._send(Remark(clip(message, 1000), task))

    def plan(self, reader: Reader, *, now: bool) -> State:
        """Work out which messages are missing or stale."""
        thread, state = self._thread, reader.state(now=now)
        thread.ref = thread.ref or state.root.plan.slack_kickoff_ref
        for seq, record in reader.store.records(Commented, after=thread.last_comment):
            thread.comments.append(Queued(seq, record))
            thread.last_comment = seq
        if self._planned != (state, thread.user):
            self._planned = state, thread.user
            with reader.charged():
                self._compare(state, reader)
        return state

    def _compare(self, state: State, reader: Reader) -> None:
        thread, pulls = self._thread, links(self._home)
        # A thread that another tool began is not Baton's to retitle.
        ours = thread.ref is None or _KICKOFF in thread.sent
        wanted = {_KICKOFF: messages.kickoff(state)} if ours else {}
        wanted.update(messages.for_people(state, thread.answerers))
        statuses, ending = (
            dict(messages.statuses(state, pulls)),
            dict(messages.ending(state, reader.store, pulls)),
        )
        crowded = len(statuses.keys() - thread.sent.keys()) > _SHORT_QUEUE
        wanted |= ending | statuses if crowded else statuses | ending
        for task in state.tasks.values():
            if sent := thread.sent.get(f"task:{task.key}"):
                if sent.ts != task.slack_ts:
                    self._unrecorded[task.key] = sent.ts
            elif task.slack_ts:
                thread.sent[f"task:{task.key}"] = Sent(task.slack_ts, 0)
        self._posts = {key: each for key, each in wanted.items() if key not in thread.sent}
        stale = {
            k for k, m in wanted.items() if k in thread.sent and thread.sent[k].digest != m.digest
        }
        # Those that were waiting already keep their place.
        self._edits = {key: wanted[key] for key in (*self._edits, *wanted) if key in stale}

    def step(self, reader: Reader, *, now: bool) -> float:
        """Make the calls that are due. Returns the seconds until more may be."""
        state = self.plan(reader, now=now)
        andon = reader.store.run().raised_andon
        if self._thread.user is None:
            with suppress(NotYetError, SlackError):
                self.slack.identify(self._repo.settings["user.email"])
        state = self.plan(reader, now=False)
        for act in (self._post_next, self._edit_next):
            with suppress(NotYetError, SlackError):
                act(state)
            self._ledger.save()
        if ref := self._thread.ref:
            if self._listener:
                self._listener.poll(state, ref, andon)
            with suppress(NotYetError, SlackError):
                self._show_siren(ref, andon)
            self._record(state, ref)
        self._ledger.save()
        return min(1.0, max(0.02, self.slack.wait(POST if self._posts else UPDATE) or 1.0))

    def _post(self, state: State, text: str, thread_ts: str | None = None, **options: Any) -> Any:
        ref, dispatcher = self._thread.ref, state.root.plan.dispatcher
        name = dispatcher.first_name if dispatcher else self._thread.first_name
        return self.slack.call(
            POST,
            channel=ref.channel if ref else channel(state),
            thread_ts=thread_ts or (ref and ref.ts),
            text=text,
            username=f"{name[:60]}'s bot" if name else None,
            unfurl_links=False,
            unfurl_media=False,
            **_LITERAL | options,
        )

    def _post_next(self, state: State) -> None:
        thread = self._thread
        due = [queued for queued in thread.comments if queued.not_before <= time.time()]
        key = next(iter(self._posts), None)
        # Questions go before comments, and comments before the routine news.
        if thread.ref and not (key or "").startswith(("question:", "andon:")):
            for ts, text in thread.replies.items():
                thread.sent[f"reply:{ts}"] = Sent(self._post(state, text)["ts"], 0)
                del thread.replies[ts]
                return
            if due:
                self._deliver(state, due[0], thread.ref)
        if key and not self.slack.wait(POST):
            response = self._post(state, self._text(self._posts[key]))
            thread.ref = thread.ref or SlackRef(response["channel"], response["ts"])
            thread.sent[key] = Sent(response["ts"], self._posts.pop(key).digest)
            if key.startswith("task:"):
                self._unrecorded[key.removeprefix("task:")] = response["ts"]

    def _edit_next(self, state: State) -> None:
        thread, key = self._thread, next(iter(self._edits), None)
        if key is None or thread.ref is None or self.slack.wait(UPDATE):
            return
        message, sent = self._edits[key], thread.sent[key]
        text, place = self._text(message), thread.ref.channel
        try:
            self.slack.call(UPDATE, expect=_GONE, channel=place, ts=sent.ts, text=text, **_LITERAL)
        except SlackError as error:
            if error.code not in _GONE:
                raise
            if key != _KICKOFF:
                sent.ts, self._planned = self._post(state, text)["ts"], None
        sent.digest = self._edits.pop(key).digest

    def _text(self, message: Message) -> str:
        size, footer = "", message.footer
        if message.span:
            with suppress(GitError):
                size = self._repo.git("diff", "--no-ext-diff", "--shortstat", *message.span).strip()
        if message.task:
            footer = f"<{task_url(self._home.git_dir, self._home.slug, message.task)}|{footer}>"
        return "\n".join(filter(None, [message.text, size, footer]))

    def _deliver(self, state: State, queued: Queued, ref: SlackRef) -> None:
        """Try once to post a comment. A rate limit does not count as a failure."""
        comment, thread_ts = queued.record.comment, queued.record.thread or ref.ts
        about = f" on {quoted(comment.task, 500)}" if comment.task else ""
        text = f"💬 *{quoted(comment.sender, 200)}*{about}: {inert(comment.body)}"
        upload = upload_of(self._home, comment)
        try:
            if comment.filename:
                # A file is a message too, and counts against the channel's limit.
                if self.slack.wait(POST, insist=True) or self.slack.wait(UPLOAD, insist=True):
                    raise NotYetError
                content = redact(read_upload(upload).decode(errors="surrogateescape"))
                self.slack.call(
                    UPLOAD,
                    insist=True,
                    channel=ref.channel,
                    thread_ts=thread_ts,
                    initial_comment=text,
                    filename=comment.filename,
                    file=content.encode(errors="surrogateescape"),
                )
                self._thread.holds[POST] = time.time() + 1
            else:
                response = self._post(state, text, thread_ts, insist=True)
                self._thread.sent[f"comment:{queued.seq}"] = Sent(response["ts"], 0)
        except (SlackError, OSError) as error:
            if (
                comment.required
                and isinstance(error, SlackError)
                and queued.failures < len(RETRIES)
            ):
                queued.not_before = time.time() + RETRIES[queued.failures]
                queued.failures += 1
                return
            self._thread.lost = [*self._thread.lost[-100:], comment.id]
            self._remark(f"A comment from {comment.sender} did not reach Slack: {error}.")
        self._thread.comments.remove(queued)
        with suppress(OSError):
            upload.unlink()

    def _show_siren(self, ref: SlackRef, andon: Andon | None) -> None:
        thread = self._thread
        wanted = andon is not None and not andon.raised_by.startswith(FROM_SLACK)
        method = "reactions_add" if wanted else "reactions_remove"
        self._siren_differs = wanted != thread.own_siren and not self.slack.refuses(method)
        if self._siren_differs:
            already = ("already_reacted", "no_reaction")
            try:
                self.slack.call(
                    method, channel=ref.channel, timestamp=ref.ts, name=SIREN, expect=already
                )
            except SlackError as error:
                if error.code not in already:
                    raise
            thread.own_siren, self._siren_differs = wanted, False

    def _record(self, state: State, ref: SlackRef) -> None:
        """Tell the run where its messages are, in batches: each costs the engine a step."""
        due = self._unrecorded and (not self._posts or time.monotonic() >= self._record_at)
        if due or state.root.plan.slack_kickoff_ref != ref:
            self._send(Posted(ref, self._unrecorded))
            state.root.plan.slack_kickoff_ref = ref
            self._unrecorded, self._record_at = {}, time.monotonic() + _RECORD_EVERY
