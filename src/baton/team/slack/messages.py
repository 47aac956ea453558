"""What the thread should say, given the state of the run."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from zlib import crc32

from baton.model.run import Line
from baton.model.state import State
from baton.model.task import Task
from baton.rules.phrases import shortened
from baton.secrets import redact
from baton.store.database import Store
from baton.views import assurance, report, review, states, words
from baton.views.summary import summary

ANDON = "ANDON RAISED"
# The sender of an Andon that was raised from Slack begins with this.
FROM_SLACK = "Slack user "
# chat.update takes 4,000 characters. This leaves room for the words around a quotation.
_ROOM = 3000
_LINE_EMOJI = {"active": "▶️", "idle": "💤", "paused": "⏸️", "done": "✅"}


class Message(NamedTuple):
    text: str
    footer: str = ""
    # Two commits. The size of their diff follows the text, and is measured only when it is sent.
    span: tuple[str, str] | None = None
    # The task whose page in the dashboard the footer links to.
    task: str | None = None

    @property
    def digest(self) -> int:
        return crc32(repr(tuple(self)).encode())


def inert(text: str) -> str:
    """Text that has no secret in it, and that Slack cannot read as a mention or a link."""
    text = redact(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"@(?=(here|channel|everyone)\b)", "@\u200b", text, flags=re.IGNORECASE)


def quoted(text: str, room: int = _ROOM) -> str:
    """`inert`, and cut to `room` bytes once it is escaped."""
    escaped = inert(text[: 4 * room]).encode(errors="replace")
    if len(escaped) <= room:
        return escaped.decode()
    return re.sub(r"&\w*$", "", escaped[:room].decode(errors="ignore")) + "…"


def kickoff(state: State) -> Message:
    plan, slug = state.root.plan, state.run.slug
    first_line = redact(plan.goal.strip().partition("\n")[0]).removeprefix(f"{slug}:").strip()
    return Message(f"{slug}: {quoted(plan.summary or shortened(first_line, 200))}")


def for_people(state: State, answerers: list[str]) -> Iterator[tuple[str, Message]]:
    """The messages that a person has to act on: questions and Andons."""
    mentions = " ".join(f"<@{inert(user)}>" for user in answerers[:10])
    for question in state.inbox.values():
        how = f"{mentions} Reply here with `{question.id}` and your answer."
        if not answerers:
            how = "Use `baton answer`. To answer here, set BATON_SLACK_USERS."
        yield f"question:{question.id}", Message(f"❓ *{question.id}* {quoted(question.text)}", how)
    if andon := state.run.andon:
        if not andon.raised_by.startswith(FROM_SLACK):
            said = f"by {quoted(andon.raised_by, 200)}: {quoted(andon.reason)}"
            yield f"andon:{andon.raised_at}", Message(f"🚨 {ANDON} {said}")
        if andon.cleared_at:
            said = f"by {quoted(andon.cleared_by or '', 200)}. {quoted(andon.clear_note or '')}"
            yield f"cleared:{andon.raised_at}", Message(f"✅ ANDON CLEARED {said}".strip())


def statuses(state: State, pulls: Mapping[str, str]) -> Iterator[tuple[str, Message]]:
    """One for each line, and one for each task that has begun. `pulls` has links, by branch."""
    for line in state.lines.values():
        yield f"line:{line.name}", _of_line(state, line)
    for task in state.tasks.values():
        if task.scope is not None and not task.line and (task.started_at or task.slack_ts):
            yield f"task:{task.key}", _of_task(state, task, pulls.get(task.branch))


def ending(state: State, store: Store, pulls: Mapping[str, str]) -> Iterator[tuple[str, Message]]:
    if state.run.status in ("done", "cancelled"):
        found = review.brief(state, store, report.of_run(state, live=True, workspace=""))
        link = pulls.get(state.root.branch)
        footer = f"<{inert(link)}|Pull request>" if link else ""
        yield f"end:{state.run.finished_at}", Message(f"🏁 {quoted(summary(found))}", footer)


def _signed(
    state: State, task: Task | None, text: str, span: tuple[str, str] | None = None
) -> Message:
    """The text, over a footer that names the task's agent."""
    if task is None:
        return Message(text)
    agent = " · ".join(filter(None, [task.attempt.agent, task.attempt.model, state.agent_id(task)]))
    return Message(text, quoted(agent, 200), span, task.key)


def _of_task(state: State, task: Task, link: str | None) -> Message:
    """A task's status. It leaves out passing details, because each edit costs a call."""
    span = None
    if task.phase in ("done", "judged"):
        notes = [
            "no change" if task.gating.no_change else None,
            str(assurance.of_task(state, task)),
            task.overruled,
        ]
        emoji, status = "✅", ", ".join([states.of_task(state, task), *filter(None, notes)])
        span = (task.gating.trial.onto, task.gating.trial.commit) if task.gating.trial else None
    elif task.stuck:
        failed = task.stuck.reason in ("failure", "error")
        cause = task.stuck.text.partition("\n")[0]
        emoji, status = "❌" if failed else "⚠️", f"{states.of_task(state, task)}: {cause}"
    elif task.ended:
        emoji, status = "🚫", f"{states.of_task(state, task)}: {report.why(state, task)}"
    else:
        emoji, status = (
            "▶️",
            f"working on repair {task.strikes.repairs}" if task.strikes.repairs else "working",
        )
    text = f"{emoji} *{task.key[-500:]}* {quoted(status, 1000)}"
    if task.pr_number:
        text += f" · <{inert(link)}|PR #{task.pr_number}>" if link else f" · PR #{task.pr_number}"
    return _signed(state, task, text, span)


def _of_line(state: State, line: Line) -> Message:
    found = report.of_line(state, line)
    word = "working" if found.status == "active" else found.state
    status = f"{word} at {words.place(found)}"
    text = f"{_LINE_EMOJI.get(found.status, '⚠️')} *{quoted(line.name, 500)}* {quoted(status, 1000)}"
    return _signed(state, state.tasks.get(line.task or ""), text)
