"""What the rules do with commands that concern the team."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from baton.model.command import Command
from baton.model.events import Patch
from baton.model.records import Commented
from baton.model.state import State
from baton.model.task import PatchPart, Task, WorkerPart
from baton.model.team import CiFailed, Comment, CommentElsewhere, Posted, PullGrew, PullOpened
from baton.rules import by_hand, menders, syncing, tasks


def comment(state: State, command: Comment, thread: str | None = None) -> None:
    task = state.tasks.get(command.task or "")
    state.record(Commented(task=task.key if task else None, comment=command, thread=thread))
    file = f" [{command.filename}]" if command.filename else ""
    state.attention(f"comment from {command.sender}{file}: {command.body}", task)


def comment_elsewhere(state: State, command: CommentElsewhere) -> None:
    comment(state, command.comment, command.thread)


def posted(state: State, command: Posted) -> None:
    thread = command.thread
    for scope in state.scopes.values():
        if scope.plan.slack_kickoff_ref != thread:
            scope.plan = replace(scope.plan, slack_kickoff_ref=thread, slack_channel=thread.channel)
            state.touch_scope(scope)
    for key, ts in command.messages.items():
        if task := state.tasks.get(key):
            # Not `touch`: Slack must not move the clocks that the rules go by.
            task.slack_ts = ts
            state.tasks.put(key, task)


def pull_opened(state: State, command: PullOpened) -> None:
    task = state.tasks.get(command.task or "")
    if task:
        task.pr_number = command.number
        state.tasks.put(task.key, task)
    elif command.task is None:
        state.run.pull_url = command.url
    state.attention(f"pull request #{command.number}: {command.url}", task)


def pull_grew(state: State, command: PullGrew) -> None:
    """A task's pull request has a history of its own, so only its changes are taken."""
    if state.run.cancelled or bringing_in(state, command.commit):
        return
    source = f"pull request #{command.number}"
    state.attention(f"{source} has commits that Baton did not make; bringing them in")
    if command.task:
        by_hand.patch(state, Patch(PatchPart(command.commit, f"Take the changes made on {source}")))
    else:
        syncing.add(state, state.root, command.commit, source)


def bringing_in(state: State, commit: str) -> Task | None:
    def began_with_it(task: Task) -> bool:
        mended = isinstance(task.part, PatchPart) and commit in task.part.earlier
        return task.given == commit or mended

    return next(filter(began_with_it, state.members_of("")), None)


def ci_failed(state: State, command: CiFailed) -> None:
    """Make a repair of it. A verdict on a commit that has been superseded changes nothing."""
    if state.run.cancelled:
        return
    task = _for_task(state, command) if command.task else _for_result(state, command)
    if task:
        menders.send(state, task, command)


def _for_task(state: State, command: CiFailed) -> Task | None:
    task = state.tasks.get(command.task or "")
    if task is None or task.phase != "done" or task.commit != command.commit:
        return None
    above = state.tasks[task.scope] if task.scope else None
    if above is None or above.phase in ("asleep", "queued", "running"):
        return task
    # Its subplanner's branch takes no more work, so a task of the root plan carries on from it.
    if any(t.branch == task.branch and t.number > task.number for t in state.tasks.values()):
        return None
    heir = tasks.add_ad_hoc(
        state, state.root, f"mend-{task.spec.name}", task.spec.scoped_goal, WorkerPart()
    )
    heir.spec = replace(task.spec, name=heir.spec.name, type="worker", depends_on=[])
    tasks.continue_pull_request(heir, task)
    heir.strikes.repairs = task.strikes.repairs
    return heir


def _for_result(state: State, command: CiFailed) -> Task | None:
    # A board's lines go on landing while CI runs, so its verdicts are seldom on the tip.
    if command.commit != state.root.tip and state.run.shape == "tree":
        return None
    goal = f"Make CI pass on the pull request for {state.root.branch}."
    return menders.for_result(state, "ci", goal)


COMMANDS: dict[type[Command], Callable[[State, Any], None]] = {
    Comment: comment,
    CommentElsewhere: comment_elsewhere,
    Posted: posted,
    PullOpened: pull_opened,
    PullGrew: pull_grew,
    CiFailed: ci_failed,
}
