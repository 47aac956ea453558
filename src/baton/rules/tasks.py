"""The moves that every kind of task makes: added, queued, stuck, retried, stopped."""

from typing import Literal

from msgspec.structs import replace

from baton.model.effects import Check, Move, Note, Stop, Turn
from baton.model.plan import TaskSpec
from baton.model.records import LineFault
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import (
    IN_GATES,
    CandidatePart,
    GroupPart,
    Part,
    Phase,
    Stuck,
    Task,
    VerifierPart,
    Work,
    part_for,
    task_key,
)
from baton.rules import attempts, gates, holds, inbox
from baton.rules.inbox import gist
from baton.rules.transitions import TASK_MOVES, TaskMove, after


def add(state: State, scope: Scope, spec: TaskSpec, *, key: str | None = None) -> Task:
    task = Task(
        key=key or task_key(scope.key, spec.name),
        number=state.run.tasks,
        spec=spec,
        role=spec.type,
        branch=_branch(state, scope, spec),
        scope=scope.key,
        part=part_for(spec),
        slack_ts=spec.slack_ts,
    )
    return enter(state, task)


def merges(spec: TaskSpec) -> str | None:
    """The slice that a `merge-<slice>` worker puts together."""
    gathers = spec.type == "worker" and spec.depends_on and spec.name.startswith("merge-")
    return spec.name.removeprefix("merge-") if gathers else None


def _branch(state: State, scope: Scope, spec: TaskSpec) -> str:
    """Name a task's branch. `merge-x` and `x` share one only if one depends on the other."""
    branch = f"orch/{scope.slug}/{merges(spec) or spec.name}"
    other = state.tasks.get(task_key(scope.key, merges(spec) or f"merge-{spec.name}"))
    if other is None or other.branch != branch:
        return branch
    in_turn = other.spec.name in spec.depends_on or spec.name in other.spec.depends_on
    return branch if in_turn else f"orch/{scope.slug}/{spec.name}.{state.run.tasks}"


def enter(state: State, task: Task) -> Task:
    task.arrival, task.specified_at = state.run.effects, state.now
    state.run.tasks += 1
    state.index(task)
    state.touch(task)
    return task


def add_ad_hoc(state: State, scope: Scope, stem: str, goal: str, part: Part) -> Task:
    """Add a worker of Baton's own, under the first free name."""
    number = 1
    while task_key(scope.key, f"{stem}-{number}") in state.tasks:
        number += 1
    task = add(state, scope, TaskSpec(f"{stem}-{number}", "worker", goal))
    task.ad_hoc, task.part = True, part
    return task


def continue_pull_request(task: Task, earlier: Task) -> None:
    """Have a new task add to the pull request of one that has landed."""
    task.spec = replace(task.spec, open_pr=True)
    task.branch, task.pr_number = earlier.branch, earlier.pr_number
    task.attempt.work = Work(start=earlier.work.start, commit=earlier.commit)


def add_verifier(state: State, target: Task, stem: str, like: TaskSpec, part: VerifierPart) -> Task:
    """Add a verifier of Baton's own, with the goal, agent and model of an entry."""
    verifier = add_ad_hoc(state, state.scope_of(target), stem, like.scoped_goal, part)
    verifier.spec = replace(
        like, name=verifier.spec.name, type="verifier", verifies=target.spec.name, depends_on=[]
    )
    verifier.role = "verifier"
    state.index(verifier)
    return verifier


def respecify(state: State, task: Task, spec: TaskSpec) -> None:
    for needed in state.needs(task):
        del state.dependents[needed.key][task.key]
        state.agenda[needed.key] = None
    state.agenda |= {each.key: None for each in state.group_of(task)}
    if task.role == task.spec.type:
        task.role = spec.type
    if spec.type != task.spec.type:
        task.part = part_for(spec)
    task.spec, task.specified_at = spec, state.now
    state.index(task)
    state.touch(task)


def move(state: State, task: Task, how: TaskMove, *notes: Note) -> None:
    """Make a declared move, with notes for the task's next turn."""
    phase = after(TASK_MOVES[how], task.phase, task.key, how)
    task.notes.extend(notes)
    _enter_phase(state, task, phase)


def import_at(state: State, task: Task, phase: Phase) -> None:
    """Have a new task begin in the phase where another tool left it."""
    assert task.phase == "pending"
    _enter_phase(state, task, phase)


def _enter_phase(state: State, task: Task, phase: Phase) -> None:
    """Keep the indexes right, and have everyone who waits on the task look again."""
    if task.phase == "stuck":
        task.stuck = None
        inbox.withdraw(state, "decision", task.key)
    if task.ended and not task.line:
        # This task is coming back, and may make a verifier wait for its own target to land.
        state.agenda.update(state.in_phase["verifying"])
    del state.in_phase[task.phase][task.key]
    state.unfinished[task.scope].pop(task.key, None)
    task.phase = phase
    task.finished_at = state.now if task.ended or phase in ("stuck", "judged") else None
    planner = state.planner_of(task)
    task.told = not (planner and phase in ("done", "stuck", "cancelled"))
    state.untold[task.scope].pop(task.key, None)
    if phase == "done" and not task.line and any(note.kind == "nudge" for note in task.notes):
        state.attention("ended with no further turn, so its agent never saw a nudge", task)
    if task.ended and task.attempt.effect is None:
        attempts.release(state, task.attempt)
    state.index(task)
    state.touch(task)
    state.watching.pop(task.key, None)
    for key in state.dependents.get(task.key, ()):
        if phase in ("cancelled", "dropped") or state.watching.get(key, task.key) == task.key:
            state.agenda[key] = None
    if task.spec.verifies:
        state.agenda[task.sibling(task.spec.verifies)] = None
    if planner:
        state.agenda[planner.key] = None
    state.agenda |= dict.fromkeys(state.scope_of(task).contenders)
    if task.plans and task.ended:
        state.agenda.update(state.unfinished[task.leads])


def another_turn(state: State, task: Task, *notes: Note) -> None:
    """Queue a task whose turn has just ended, or a planner that sleeps."""
    move(state, task, "wake" if task.phase == "asleep" else "again", *notes)


def steer(state: State, task: Task, note: Note) -> None:
    """Leave a note for the task's next turn. Work that has not landed goes back to hear it."""
    # A request to restate says to change nothing, which the new note may contradict.
    task.attempt.notes = [*(each for each in task.notes if each.kind != "restate"), note]
    task.gating.failed = None
    state.touch(task)
    handed_off = task.phase in (*IN_GATES, "judged")
    # A line's ordinary round is not sent back, because the line's next round will get the note.
    if handed_off and (task.plans or not task.line) and not is_landing_now(state, task):
        interrupt(state, task)
        move(state, task, "send back")


def stick(state: State, task: Task, reason: str, text: str) -> None:
    """The task needs a decision: from its planner, else from the inbox. A candidate just loses."""
    was = task.phase
    if task.competes_for:
        if isinstance(task.part, CandidatePart):
            task.part.setback = Stuck(reason, text, was)
        task.remark = gist(text)
        move(state, task, "carry")
        return
    move(state, task, "stick")
    task.stuck = Stuck(reason, text, was, escalated=task.gating.rechecked)
    if task.gating.rechecked:
        task.told = True
        state.untold[task.scope].pop(task.key, None)
    state.attention(f"needs a decision: {gist(text)}", task)
    note_fault(state, task, text, "Answer its question in `baton inbox`.")


def note_fault(state: State, task: Task, cause: str, advice: str) -> None:
    if task.line:
        node = state.lines[task.line].node
        state.record(
            LineFault(task=task.key, line=task.line, node=node, cause=cause, advice=advice)
        )


def out_of_attempts(task: Task, spec: TaskSpec | None = None) -> bool:
    """`spec` is an entry that is about to replace the task's own."""
    return task.attempt.number >= ((spec or task.spec).max_attempts or float("inf"))


def retry(state: State, task: Task, guidance: str = "", *, edit: bool = False) -> None:
    """Start afresh, with a new session and new allowances, from the work saved so far."""
    if task.turns:
        why = task.stuck.text if task.stuck else ""
        task.notes.append(Note("retry", guidance, about=why, reply=task.reply.turn_id, edit=edit))
        task.retries += 1
        attempts.add(state, task)
    elif guidance:
        task.notes.append(Note("nudge", guidance))
    attempts.forgive(task)
    move(state, task, "retry")


def revive(state: State, task: Task) -> None:
    """Retry a task, and with a planner the tasks that were stopped with it."""
    task.remark, task.dismissed = None, False
    retry(state, task)
    for below in state.members_of(task.leads) if task.plans else ():
        if below.phase == "cancelled" and below.stopped_with_planner:
            revive(state, below)


def is_landing_now(state: State, task: Task) -> bool:
    """Whether the branch is being moved to include this task, which cannot be taken back."""
    scope = state.scope_of(task)
    whole = holds.group_task(state, task) if task.spec.group else None
    if whole and isinstance(whole.part, GroupPart) and task.key in whole.part.members:
        task = whole
    return task.key in scope.batch and isinstance(state.outbox.get(scope.effect or ""), Move)


def stop(state: State, task: Task, how: Literal["cancel", "drop", "carry"], remark: str) -> None:
    """End a task, and all below it, wherever it is. Its work stays on its branch."""
    if task.ended or is_landing_now(state, task):
        return
    interrupt(state, task)
    task.remark, task.stopped_with_planner = remark, False
    move(state, task, how)
    if not task.plans:
        return
    for question in inbox.from_planner(state, task.key):
        inbox.close(state, question)
        own = state.scopes[task.leads]
        own.asked = [each for each in own.asked if each != question.text]
        state.touch_scope(own)
    for below in state.unfinished_in(task.leads):
        stop(state, below, "drop" if how == "carry" else how, f"stopped with {task.key}")
        if below.phase == "cancelled":  # One that is landing now has not been stopped.
            below.stopped_with_planner = True


def drop(state: State, task: Task, remark: str) -> None:
    if task.phase == "cancelled":
        move(state, task, "drop")
    elif not task.ended:
        stop(state, task, "drop", remark)
        state.attention(f"dropped: {remark}", task)


def interrupt(state: State, task: Task) -> None:
    """Take the task out of whatever it is in the middle of."""
    for attempt in task.attempts:
        if attempt.effect:
            abort(state, attempt.effect)
            # A turn's result is still wanted, for its commit and its cost.
            if not isinstance(state.outbox.get(attempt.effect), Turn):
                attempt.effect = None
    scope = state.scope_of(task)
    if task.key in scope.batch and scope.effect:
        abort(state, scope.effect)
        scope.effect, scope.batch = None, []
    if task.key in scope.queue:
        scope.queue.remove(task.key)
        scope.suspects = 0
        state.touch_scope(scope)


def abort(state: State, effect_id: str) -> None:
    effect = state.outbox[effect_id]
    if isinstance(effect, Check) and effect.checkout is None:
        state.outbox.remove(effect_id)
    elif isinstance(effect, Turn | Check):
        state.emit(Stop(target=effect_id))


def reopen(state: State, planner: Task | None) -> None:
    """A tree's planner that has signed off will sign off again, on the work that is added."""
    if planner and planner.phase == "done" and state.run.shape == "tree":
        move(state, planner, "replan")


def lost_need(state: State, task: Task) -> Task | None:
    """A task that this one waits for, and that will never land."""
    if holds.awaits_verdicts(task):
        # A verifier that has been dropped is no longer wanted.
        return next((each for each in state.verifiers(task) if each.phase == "cancelled"), None)
    return next((t for t in state.needs(task) if t.phase in ("cancelled", "dropped")), None)


def stick_on_lost_need(state: State, task: Task) -> bool:
    lost = lost_need(state, task)
    if lost:
        stick(state, task, "dependency", f"It waits for {lost.spec.name}, which was {lost.phase}.")
    return lost is not None


def settle_pending(state: State, task: Task) -> None:
    state.watching.pop(task.key, None)
    if task.effect or stick_on_lost_need(state, task):
        return
    if unmet := holds.unmet(state, task):
        if not task.spec.verifies:
            state.watching[task.key] = unmet[-1].key
    elif not (task.integrates or holds.rivals_at_work(state, task) or holds.ahead(state, task)):
        move(state, task, "unblock")


def resume(state: State, task: Task) -> None:
    """Put a task that had lost a need back where it was."""
    assert task.stuck
    back: dict[Phase, TaskMove] = {"pending": "wait", "verifying": "resume", "judged": "judge"}
    move(state, task, back[task.stuck.was])


def settle_stuck(state: State, task: Task) -> None:
    stuck = task.stuck
    assert stuck
    if stuck.reason == "dependency" and not lost_need(state, task):
        resume(state, task)
    elif stuck.escalated or not state.planner_of(task):
        choices = "Answer with guidance to try again"
        if can_accept(state, task):
            choices += ", `accept` to take its work as it is"
        choices += ", or `drop`." if can_drop(task) else "."
        if stuck.reason == "dependency" and stuck.was == "pending":
            choices = "Answer with `drop`, or bring that task back with `baton respawn`."
        if can_drop(task) and not task.spec.verifies and stuck.was != "pending":
            names = f"{state.run.slug} {task.key}"
            choices += f" To mend it yourself: `baton open {names}`, then `baton recheck {names}`."
        said = task.reply.last_words if stuck.reason in ("status", "handoff", "verifier") else ""
        parts = (f"{task.key}: {stuck.text}", said, choices)
        inbox.ask(state, "decision", task.key, "\n\n".join(filter(None, parts)))


def can_drop(task: Task) -> bool:
    """A run cannot do without its root planner, nor a line without its round."""
    return task.scope is not None and not task.line


def can_accept(state: State, task: Task) -> bool:
    """Whether there is work to accept, held by something that may be overruled."""
    if task.scope is None or gates.waivers_of(task) is gates.NOBODY:
        return False
    if task.spec.verifies:
        return task.turns > 0
    if task.line and not task.plans and task.reply.returned is None and task.turns:
        return False
    return task.commit is not None and not (task.plans and state.unfinished[task.leads])
