"""What a person can do now to a run, a task, a line or a question. The rules have the last word."""

from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from baton.model import events
from baton.model.run import Line, Question
from baton.model.state import State
from baton.model.task import PatchPart, Task
from baton.rules import boards, controls, holds, tasks
from baton.rules.phrases import listed
from baton.views import consequences


class NodeOption(Struct):
    value: str
    consequence: str


class Control(Struct, kw_only=True):
    """A button, and all that its dialog needs."""

    action: str
    label: str
    # Where the dashboard posts it, below its run.
    path: str
    # The dialog's heading, its text and its button.
    title: str
    consequence: str
    verb: str
    confirm: bool
    danger: bool
    # What the user must give with it.
    field: Literal["text", "reason", "node"] | None
    options: list[NodeOption] = []
    # What `cascade` would add, if anything.
    cascade: str | None = None
    # Where the dashboard gets the consequences that are too slow to work out unasked.
    preview: str | None = None
    # For an answer: its word.
    text: str | None = None


_FIELDS: dict[str, Literal["text", "reason", "node"]] = {
    "nudge": "text",
    "revise": "text",
    "andon/raise": "reason",
    "goto": "node",
}
_AT_ONCE = ("resume", "pause", "retry", "dismiss", "andon/clear")
_DANGEROUS = ("kill", "andon/raise", "accept", "drop", "cancel", "stop", "revert", "archive")


def _control(label: str, subject: str, consequence: str, action: str, *place: str) -> Control:
    verb = f"{label} {subject}".strip()
    return Control(
        action=action,
        label=label,
        path="/".join([*(quote(part, safe="") for part in place), action]),
        title=verb if action in _FIELDS else f"{verb}?",
        consequence=consequence,
        verb=verb if len(verb) < 40 else label,
        confirm=action not in _AT_ONCE,
        danger=action in _DANGEROUS,
        field=_FIELDS.get(action),
    )


def resume(state: State) -> Control:
    return _control("Resume", state.run.slug, consequences.RESUME, "resume")


def andon(state: State, *, raised: bool) -> Control:
    how = "raise" if raised else "clear"
    consequence = consequences.of(state, events.SetAndon(raised))
    return _control(f"{how.capitalize()} the Andon", "", consequence, f"andon/{how}")


def for_run(state: State) -> list[Control]:
    run = state.run
    if run.status in ("done", "cancelled"):
        return [_control("Archive", run.slug, consequences.ARCHIVE, "archive")]
    stop = _control("Stop", run.slug, consequences.of(state, events.Cancel()), "kill")
    return [stop] if run.raised_andon else [andon(state, raised=True), stop]


def for_task(state: State, task: Task) -> list[Control]:
    """For a line's round, only what the line's own controls lack."""
    key, found = task.key, []

    def offer(label: str, consequence: str, also: str | None = None) -> None:
        found.append(_control(label, key, consequence, label.lower(), "tasks", key))
        found[-1].cascade = also

    is_open = not (task.ended or task.line or tasks.is_landing_now(state, task))
    if is_open:
        offer("Nudge", consequences.of(state, events.Nudge(key, "")))
    if task.phase in ("stuck", "gating", "verifying") and tasks.can_accept(state, task):
        offer("Accept", consequences.of(state, events.Accept(key)))
    is_lost = task.phase == "stuck" or (task.ended and not task.line)
    if is_lost and not controls.why_no_retry(state, task):
        others = controls.with_dependents(state, [task])[1:]
        cancelled = [each.key for each in others if each.phase == "cancelled"]
        also = f"Also bring back {listed(cancelled)}" if cancelled else None
        offer("Respawn", consequences.of(state, events.Respawn(key)), also)
    if task.phase == "stuck" and task.commit and not task.spec.verifies:
        offer("Recheck", consequences.recheck(state, task))
    if is_open:
        waiting = consequences.waiting_for(state, task)
        also = f"Also cancel {listed(waiting)}" if waiting else None
        offer("Cancel", consequences.of(state, events.Cancel([key])), also)
    if _can_be_changed(state, task):
        offer("Revise", consequences.REVISE)
    return found + revert(state, task)


def revert(state: State, task: Task) -> list[Control]:
    if not _can_be_changed(state, task):
        return []
    consequence = consequences.revert(state, task)
    found = _control("Revert", task.key, consequence, "revert", "tasks", task.key)
    found.preview = f"dependents?task={quote(task.key, safe='')}"
    return [found]


def for_result(state: State) -> list[Control]:
    return [_control("Recheck", "your changes", consequences.recheck_result(state), "recheck")]


def _can_be_changed(state: State, task: Task) -> bool:
    """Whether it has put work of its own on the result, which is still there."""
    is_work = task.scope is not None and not (task.spec.verifies or task.syncs or task.line)
    undoes = isinstance(task.part, PatchPart) and task.part.reverts
    gone = task.gating.no_change or task.is_auxiliary or undoes or state.is_reverted(task)
    return is_work and not gone and holds.reached_result(state, task)


def for_line(state: State, line: Line) -> list[Control]:
    name, found = line.name, []
    if line.phase != "done":
        nudged = consequences.of(state, events.Nudge(name, ""))
        found.append(_control("Nudge", name, nudged, "nudge", "tasks", name))
    labels: dict[Literal["pause", "resume", "goto", "stop"], str]
    labels = {"pause": "Pause", "resume": "Resume", "goto": "Move", "stop": "Close"}
    for action, label in labels.items():
        if not boards.refusal(state, line, action):
            consequence = consequences.of(state, events.SteerLine(name, action))
            found.append(control := _control(label, name, consequence, action, "lines", name))
            control.options = [
                NodeOption(node, consequences.of(state, events.SteerLine(name, action, node)))
                for node in (line.spec.nodes if action == "goto" else ())
            ]
    return found


def for_question(state: State, question: Question) -> list[Control]:
    """The words that are answers in themselves."""
    offered = {
        "retry": question.kind in ("agent", "branch", "pause", "setup", "red"),
        "approve": question.kind == "plan",
        "dismiss": question.kind == "base",
    }
    subject = "the plan" if question.kind == "plan" else question.subject
    if question.kind == "decision":
        task = state.tasks[question.subject]
        offered = {
            "retry": not controls.why_no_retry(state, task),
            "accept": tasks.can_accept(state, task),
            "drop": tasks.can_drop(task),
        }
    found = []
    for word in (word for word, possible in offered.items() if possible):
        consequence = consequences.of(state, events.Answer(question.id, word))
        control = _control(word.capitalize(), subject, consequence, word)
        control.path, control.text = f"inbox/{question.id}/answer", word
        found.append(control)
    return found
