"""Feedback: who is to answer each comment, and when it has been answered.

A comment on unfinished work goes to its author, and one on the run as a whole to the root planner.
Any other goes to a worker that Baton adds, or to the planner until its plan is approved. A comment
stays open until work that was done with knowledge of it has landed, or its holder is given up.
"""

from msgspec.structs import replace

from baton.errors import BatonError
from baton.model.effects import Note
from baton.model.events import Revise
from baton.model.feedback import Feedback
from baton.model.state import State
from baton.model.task import RevisionPart, Task, VerifierPart
from baton.rules import approval, holds, tasks

# A turn waits this long for more comments.
GATHER_SECONDS = 3.0


def receive(state: State, command: Revise) -> None:
    new = {each.id: each for each in command.comments if each.id not in state.feedback}
    for comment in new.values():
        _check(state, comment)
    for comment in new.values():
        comment = replace(comment, at=state.now, since=state.root.tip)
        comment.about = comment.about or _only_task(state)
        state.feedback.put(comment.id, comment)
        state.open_feedback[comment.id] = None
        state.attention(f"feedback from {comment.author}: {comment}")
        _assign(state, comment)


def _check(state: State, comment: Feedback) -> None:
    if not comment.text.strip():
        raise BatonError("The feedback is empty. Say what you want changed.")
    task = state.tasks.get(comment.about or "")
    if comment.about and task is None:
        raise BatonError(f"There is no task {comment.about}.")
    if task and task.is_auxiliary and not (task.integrates and task.phase != "pending"):
        raise BatonError(f"Baton added {task.key} for other tasks. Give the feedback to those.")
    last, planner = _holding_up(state, task) if task else None, state.root_planner
    if not last and planner and planner.phase == "cancelled" and approval.is_needed(state, planner):
        raise BatonError(
            f"{state.run.slug} was stopped before you approved a plan, so no worker may start. "
            f"`baton respawn {state.run.slug} {planner.key}` brings its planner back."
        )
    if last and last.ended:
        raise BatonError(
            f"{last.key} was {last.phase}, so its work is not in the result. "
            f"`baton respawn {state.run.slug} {last.key}` brings it back."
        )


def _only_task(state: State) -> str | None:
    """With no planner and one task, as in a solo run, all feedback is about that task."""
    own = [t for t in state.members_of("") if not (t.ad_hoc or t.line or t.spec.verifies)]
    is_wanted = len(own) == 1 and own[0].phase not in ("cancelled", "dropped")
    return own[0].key if is_wanted and not state.root.planner else None


def _holding_up(state: State, task: Task) -> Task | None:
    # A line's rounds share one task, so feedback is about those that have landed.
    return None if task.line else holds.first_unlanded(state, task)


def advance(state: State) -> None:
    """Close the comments whose holder has ended, and find a holder for those that have none."""
    for comment in [state.feedback[key] for key in state.open_feedback]:
        if comment.holder:
            _follow(state, comment, state.tasks[comment.holder])
        if not (comment.holder or comment.outcome or state.run.cancelled):
            _assign(state, comment)


def _follow(state: State, comment: Feedback, holder: Task) -> None:
    last = _holding_up(state, holder)
    if last is None and holder.turns > comment.turns_before:
        comment.outcome, comment.reply = "answered", holder.reply.turn_id
    elif last is None:
        comment.holder = None  # Its work was accepted as it was, so no agent has seen the comment.
    elif last.phase == "dropped":
        _hand_up(state, comment, last)
    else:
        return
    if comment.outcome:
        comment.until = state.root.tip
        del state.open_feedback[comment.id]
        state.attention(f"feedback {comment.outcome}: {comment}", holder)
    state.feedback.put(comment.id, comment)


def _hand_up(state: State, comment: Feedback, dropped: Task) -> None:
    """A planner that drops a task must still answer for the comment. The user need not."""
    planner = state.root_planner
    if planner and not planner.ended and not dropped.dismissed:
        _give(state, comment, planner)
    else:
        comment.outcome = "dropped"


def _assign(state: State, comment: Feedback) -> None:
    """Leaves the comment with no holder for as long as the work that it is about is in transit."""
    about, planner = state.tasks.get(comment.about or ""), state.root_planner
    last = _holding_up(state, about) if about else None
    if last and last.phase == "dropped":
        comment.holder = last.key
        _follow(state, comment, last)
    elif last and last.scope is not None:
        if last is about and not last.ended and _can_listen(state, last):
            _give(state, comment, last)
    elif (
        planner
        and _can_replan(state, planner)
        and (about is planner or not (about or comment.path) or approval.is_needed(state, planner))
    ):
        _give(state, comment, planner)
    else:
        _revise(state, comment, about)


def _can_listen(state: State, task: Task) -> bool:
    return not (tasks.is_landing_now(state, task) or holds.rivals_at_work(state, task))


def _can_replan(state: State, planner: Task) -> bool:
    return not planner.ended or (planner.phase == "done" and state.run.shape == "tree")


def _give(state: State, comment: Feedback, task: Task) -> None:
    _hold(state, comment, task)
    if task.phase == "done":
        tasks.move(state, task, "replan")
    tasks.steer(state, task, Note("nudge", comment.text, about=comment.id))
    if task.stuck and task.stuck.reason != "dependency" and not tasks.out_of_attempts(task):
        tasks.retry(state, task)
    task.attempt.not_before = max(task.attempt.not_before, state.now + GATHER_SECONDS)


def _hold(state: State, comment: Feedback, task: Task) -> None:
    comment.holder, comment.turns_before = task.key, task.turns
    state.feedback.put(comment.id, comment)


def _revise(state: State, comment: Feedback, about: Task | None) -> None:
    """One worker takes all the comments that come before it has landed."""
    pulled = about if about and about.spec.open_pr else None
    revisers = (
        each
        for each in state.unfinished_in("")
        if isinstance(each.part, RevisionPart)
        and (each.branch == pulled.branch if pulled else not each.spec.open_pr)
    )
    worker = next(revisers, None) or _add_worker(state, pulled)
    if not _can_listen(state, worker):
        return
    assert isinstance(worker.part, RevisionPart)
    worker.part.feedback = [*worker.part.feedback, comment.id]
    goal = "\n\n".join(str(state.feedback[key]) for key in worker.part.feedback)
    worker.spec = replace(worker.spec, scoped_goal=goal)
    if about and not (about.line or state.is_reverted(about)):
        _inherit_gates(state, worker, about)
    if worker.turns:
        _give(state, comment, worker)
    else:
        _hold(state, comment, worker)
        worker.attempt.not_before = state.now + GATHER_SECONDS
        state.touch(worker)


def _add_worker(state: State, pulled: Task | None) -> Task:
    """Feedback on a task that has a pull request of its own is answered on that branch."""
    worker = tasks.add_ad_hoc(state, state.root, "revise", "", RevisionPart())
    if pulled:
        landed = (state.tasks[key] for key in state.in_phase["done"])
        last = max((t for t in landed if t.branch == pulled.branch), key=lambda t: t.number)
        tasks.continue_pull_request(worker, last)
    return worker


def _inherit_gates(state: State, worker: Task, earlier: Task) -> None:
    """A revision has to pass what the earlier work had to, but may go outside its paths."""
    checks = list(dict.fromkeys(worker.spec.checks + earlier.spec.checks))
    worker.spec = replace(
        worker.spec, checks=checks, verify=worker.spec.verify or earlier.spec.verify
    )
    present = {each.spec.scoped_goal for each in state.verifiers(worker)}
    for old in state.verifiers(earlier):
        if old.phase == "done" and not old.is_auxiliary and old.spec.scoped_goal not in present:
            tasks.add_verifier(
                state, worker, f"verify-{worker.spec.name}", old.spec, VerifierPart()
            )
