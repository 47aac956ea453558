"""The moves that every kind of task makes: added, queued, stuck, retried, stopped."""

from baton.model.effects import Check, Move, Note, Stop, Turn
from baton.model.plan import TaskSpec
from baton.model.records import LineFault
from baton.model.run import IN_GATES, Phase, Scope, Stuck, Task, task_key
from baton.model.state import State
from baton.rules import holds, inbox
from baton.rules.inbox import gist


def add(state: State, scope: Scope, spec: TaskSpec, *, key: str | None = None) -> Task:
    task = Task(
        key=key or task_key(scope.key, spec.name),
        number=state.run.tasks,
        spec=spec,
        role=spec.type,
        branch=_branch(state, scope, spec),
        scope=scope.key,
        slack_ts=spec.slack_ts,
    )
    return enter(state, task)


def merges(spec: TaskSpec) -> str | None:
    """The slice that a `merge-<slice>` worker puts together."""
    gathers = spec.type == "worker" and spec.depends_on and spec.name.startswith("merge-")
    return spec.name.removeprefix("merge-") if gathers else None


def _branch(state: State, scope: Scope, spec: TaskSpec) -> str:
    """`merge-x` and `x` would share one, which is safe only if one carries on from the other."""
    branch = f"orch/{scope.slug}/{merges(spec) or spec.name}"
    other = state.tasks.get(task_key(scope.key, merges(spec) or f"merge-{spec.name}"))
    if other is None or other.branch != branch:
        return branch
    in_turn = other.spec.name in spec.depends_on or spec.name in other.spec.depends_on
    return branch if in_turn else f"orch/{scope.slug}/{spec.name}.{state.run.tasks}"


def enter(state: State, task: Task) -> Task:
    task.arrival = state.run.effects
    state.run.tasks += 1
    state.index(task)
    state.touch(task)
    return task


def add_ad_hoc(state: State, scope: Scope, stem: str, goal: str) -> Task:
    """Add a worker of Baton's own, under the first free name."""
    number = 1
    while task_key(scope.key, f"{stem}-{number}") in state.tasks:
        number += 1
    task = add(state, scope, TaskSpec(f"{stem}-{number}", "worker", goal))
    task.ad_hoc = True
    return task


def respecify(state: State, task: Task, spec: TaskSpec) -> None:
    for needed in state.needs(task):
        del state.dependents[needed.key][task.key]
        state.agenda[needed.key] = None
    if task.role == task.spec.type:
        task.role = spec.type
    task.spec = spec
    state.index(task)
    state.touch(task)


def move(state: State, task: Task, phase: Phase) -> None:
    """Change a task's phase, and have everyone who waits on it look again."""
    if task.phase == "stuck":
        task.stuck = None
        inbox.withdraw(state, "decision", task.key)
    del state.in_phase[task.phase][task.key]
    state.unfinished[task.scope].pop(task.key, None)
    task.phase = phase
    task.finished_at = state.now if task.ended or phase in ("stuck", "judged") else None
    planner = state.planner_of(task)
    task.told = not (planner and phase in ("done", "stuck", "cancelled"))
    state.untold[task.scope].pop(task.key, None)
    if phase == "done" and not task.line and any(note.kind == "nudge" for note in task.notes):
        state.attention("ended with no further turn, so its agent never saw a nudge", task)
    if task.ended and task.effect is None:
        release(state, task)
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
    if task.plans and task.ended:
        state.agenda.update(state.unfinished[task.leads])


def release(state: State, task: Task) -> None:
    """Give up the checkout, and the session whose paths point into it."""
    if task.checkout is not None:
        state.checkouts.discard(task.checkout)
    task.checkout = task.session = None


def queue(state: State, task: Task, *notes: Note) -> None:
    task.notes = [*task.notes, *notes]
    move(state, task, "queued")


def steer(state: State, task: Task, note: Note) -> None:
    """Leave a note for the task's next turn. Work that has not landed goes back to hear it."""
    # A request to restate says to do no more work.
    task.notes = [*(each for each in task.notes if each.kind != "restate"), note]
    state.touch(task)
    handed_off = task.phase in (*IN_GATES, "judged")
    # An ordinary round leaves it for the line's next.
    if handed_off and (task.plans or not task.line) and not is_landing_now(state, task):
        interrupt(state, task)
        queue(state, task)


def stick(state: State, task: Task, reason: str, text: str) -> None:
    """The task needs a decision: from its planner, else from the inbox."""
    was = task.phase
    move(state, task, "stuck")
    task.stuck = Stuck(reason, text, was)
    state.attention(f"needs a decision: {gist(text)}", task)
    note_fault(state, task, text, "Answer its question in `baton inbox`.")


def note_fault(state: State, task: Task, cause: str, advice: str) -> None:
    if task.line:
        node = state.lines[task.line].node
        state.record(
            LineFault(task=task.key, line=task.line, node=node, cause=cause, advice=advice)
        )


def out_of_attempts(task: Task) -> bool:
    return task.attempts >= (task.spec.max_attempts or float("inf"))


def retry(state: State, task: Task, guidance: str = "", *, edit: bool = False) -> None:
    """Start afresh, with a new session and new allowances, from the work saved so far."""
    if task.turns:
        why = task.stuck.text if task.stuck else ""
        task.notes = [*task.notes, Note("retry", guidance, about=why, reply=task.reply, edit=edit)]
        task.attempts += 1
        task.retries += 1
    elif guidance:
        task.notes = [*task.notes, Note("nudge", guidance, edit=edit)]
    if task.effect is None:
        release(state, task)
    reset(task)
    move(state, task, "pending")


def revive(state: State, task: Task) -> None:
    """Retry a task, and with a planner the tasks that were stopped with it."""
    task.remark, task.dismissed = None, False
    retry(state, task)
    for below in [state.tasks[key] for key in state.members[task.leads]] if task.plans else ():
        if below.phase == "cancelled" and below.remark == stopped_with(task):
            revive(state, below)


def reset(task: Task) -> None:
    task.repairs, task.avoided = 0, []
    task.not_before = 0.0
    task.strikes, task.waived = {}, []
    task.failure = task.overruled = task.subject = None
    task.refresh = True


def is_landing_now(state: State, task: Task) -> bool:
    """Whether the branch is being moved to include this task, which cannot be taken back."""
    scope = state.scope_of(task)
    return task.key in scope.batch and isinstance(state.outbox.get(scope.effect or ""), Move)


def stop(state: State, task: Task, phase: Phase, remark: str) -> None:
    """End a task, and all below it, wherever it is. Its work stays on its branch."""
    if task.ended or is_landing_now(state, task):
        return
    interrupt(state, task)
    task.remark = remark
    move(state, task, phase)
    if task.plans:
        for question in inbox.from_planner(state, task.key):
            inbox.withdraw(state, "planner", question.subject)
            own = state.scopes[task.leads]
            own.asked = [each for each in own.asked if each != question.text]
            state.scopes.put(own.key, own)
        for key in list(state.unfinished[task.leads]):
            below: Phase = "dropped" if phase == "carried" else phase
            stop(state, state.tasks[key], below, stopped_with(task))


def stopped_with(planner: Task) -> str:
    return f"stopped with {planner.key}"


def interrupt(state: State, task: Task) -> None:
    """Take the task out of whatever it is in the middle of."""
    if task.effect:
        abort(state, task.effect)
        # A turn's result is still wanted, for its commit and its cost.
        if not isinstance(state.outbox.get(task.effect), Turn):
            task.effect = None
    scope = state.scope_of(task)
    if task.key in scope.batch and scope.effect:
        abort(state, scope.effect)
        scope.effect, scope.batch = None, []
    if task.key in scope.queue:
        scope.queue.remove(task.key)
        scope.suspects = 0
        state.scopes.put(scope.key, scope)


def abort(state: State, effect_id: str) -> None:
    effect = state.outbox[effect_id]
    if isinstance(effect, Check) and effect.checkout is None:
        state.outbox.remove(effect_id)
    elif isinstance(effect, Turn | Check):
        state.emit(Stop(target=effect_id))


def lost_need(state: State, task: Task) -> Task | None:
    """A task that this one waits for, and that will never land."""
    waited = state.needs(task) if task.phase != "verifying" else []
    if "verifying" in (task.phase, task.stuck and task.stuck.was):
        waited = [each for each in state.verifiers(task) if each.phase == "cancelled"]
    return next((each for each in waited if each.phase in ("cancelled", "dropped")), None)


def stick_on_lost_need(state: State, task: Task) -> bool:
    lost = lost_need(state, task)
    if lost:
        stick(state, task, "dependency", f"It waits for {lost.spec.name}, which was {lost.phase}.")
    return lost is not None


def settle_pending(state: State, task: Task) -> None:
    state.watching.pop(task.key, None)
    if task.effect or stick_on_lost_need(state, task):
        return
    if not (unmet := holds.unmet(state, task)):
        queue(state, task)
    elif not task.spec.verifies:
        state.watching[task.key] = unmet[-1].key


def settle_stuck(state: State, task: Task) -> None:
    stuck = task.stuck
    assert stuck
    if stuck.reason == "dependency" and not lost_need(state, task):
        move(state, task, stuck.was)
    elif stuck.escalated or not state.planner_of(task):
        choices = "Answer with guidance to try again"
        if can_accept(state, task):
            choices += ", `accept` to take its work as it is"
        choices += "." if task.line or task.scope is None else ", or `drop`."
        said = task.said if stuck.reason in ("status", "handoff", "verifier") else ""
        parts = (f"{task.key}: {stuck.text}", said, choices)
        inbox.ask(state, "decision", task.key, "\n\n".join(filter(None, parts)))


def can_accept(state: State, task: Task) -> bool:
    """Whether there is work to accept, held by something that may be overruled."""
    if task.scope is None or (task.stuck and task.stuck.reason in ("landing", "conflict")):
        return False
    if task.spec.verifies:
        return task.turns > 0
    if task.line and not task.plans and task.returned is None and task.turns:
        return False
    return task.commit is not None and not (task.plans and state.unfinished[task.leads])
