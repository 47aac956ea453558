"""Commands from people. Each checks first, so one that is refused has changed nothing."""

from baton.errors import BatonError, InvalidFileError
from baton.model import events
from baton.model.effects import Note
from baton.model.run import Andon, Scope
from baton.model.state import State
from baton.model.task import ROOT, Task, WorkerPart, task_key
from baton.rules import (
    approval,
    baseline,
    boards,
    gates,
    gating,
    holds,
    inbox,
    landing,
    limits,
    pauses,
    plans,
    rounds,
    syncing,
    tasks,
    waits,
)


def configure(state: State, command: events.Configure) -> None:
    run = state.run
    # What the user writes now outranks what they once answered.
    run.raised_limits = {
        name: value
        for name, value in run.raised_limits.items()
        if getattr(command.config, name) == getattr(run.config, name)
    }
    run.config, run.options, run.agents = command.config, command.options, command.agents
    state.ready = None
    for throttle in run.throttles.values():
        throttle.unpriced_models = []
    if command.fresh:
        _recheck_if_red(state)
        if command.branch_moved:
            state.root.published = None
        try_again(state)
        for question in inbox.of_kind(state, "agent"):
            inbox.withdraw(state, "agent", question.subject)
        for agent, throttle in run.throttles.items():
            if throttle.until > state.now + pauses.LONGEST_BACKOFF:
                pauses.end(state, agent)


def try_again(state: State) -> None:
    """Whatever broke set-up or a landing may have been mended since."""
    baseline.try_again(state)
    for scope in state.scopes.values():
        landing.try_again(state, scope)


def _recheck_if_red(state: State) -> None:
    planner = state.root_planner
    if inbox.asked(state, "red", "") or (
        planner and planner.stuck and planner.stuck.reason == "red"
    ):
        state.run.baseline.recheck = True


def edit_plan(state: State, command: events.EditPlan) -> None:
    scope = state.scopes[command.scope]
    if problems := plans.problems(state, scope, command.plan):
        raise InvalidFileError("plan.json", problems)
    planner = None if scope.key else state.root_planner
    if scope.draft_plan or (planner and command.plan.tasks and approval.is_needed(state, planner)):
        approval.edit(state, command.plan)
        return
    if plans.adds_work(state, scope, command.plan):
        _reopen(state, scope)
    plans.apply(state, scope, command.plan)


def edit_board(state: State, command: events.EditBoard) -> None:
    planner = state.root_planner
    if planner and approval.is_needed(state, planner):
        if state.root.draft_board and planner.phase != "running":
            approval.edit(state, command.board)
        return
    before = {name: line.spec for name, line in state.lines.items()}
    boards.apply(state, command.board)
    for name, spec in before.items():
        if state.lines[name].spec != spec:
            rounds.follow_edit(state, state.lines[name], spec)


def _reopen(state: State, scope: Scope) -> None:
    """Work is about to be added to a scope. A root planner that had signed off will see it."""
    planner = state.tasks[scope.planner] if scope.planner else None
    if scope.unresolved:
        raise BatonError(f"{scope.key} has no branch until its first turn ends. Try again then.")
    if holds.is_sealed(state, scope):
        raise BatonError(f"{scope.key} is past planning. Respawn it, or add to its parent.")
    tasks.reopen(state, planner)


def spawn(state: State, command: events.Spawn) -> None:
    scope, spec = state.scopes[command.scope], command.spec
    if task_key(scope.key, spec.name) in state.tasks or spec.name in state.lines:
        raise BatonError(f"The name {spec.name} is taken. Choose another, or respawn that task.")
    if spec.group:
        raise BatonError(f"{spec.name} has a group. Add it to the plan instead.")
    for name in spec.needs:
        needed = state.tasks.get(task_key(scope.key, name))
        if needed is None or needed.scope is None or needed.line or needed.is_auxiliary:
            raise BatonError(f"{spec.name} refers to {name}, which is not a task of this plan.")
        if name == spec.verifies and needed.spec.verifies:
            raise BatonError(f"{name} is a verifier, and cannot itself be verified.")
    _reopen(state, scope)
    task = tasks.add(state, scope, spec)
    task.ad_hoc = True
    plans.rank(state, scope)
    state.attention("spawned outside the plan", task)


def with_dependents(state: State, first: list[Task]) -> list[Task]:
    """These tasks, and all that wait on them."""
    found = {task.key: task for task in first}
    todo = list(first)
    while todo:
        for each in state.waiters(todo.pop()):
            if each.key not in found:
                found[each.key] = each
                todo.append(each)
    return list(found.values())


def why_no_retry(state: State, task: Task) -> str | None:
    """Why trying the task again would do nothing, and what would."""
    key, slug = task.key, state.run.slug
    if task.competes_for or (task.integrates and task.ended):
        return f"Baton added {key} for other tasks. Respawn those instead."
    if task.phase == "done" and not task.line:
        return f"{key} has landed. `baton revise` or `baton spawn` follows it up."
    if task.phase not in ("stuck", "cancelled", "dropped", "judged"):
        return f"{key} has not stopped, so there is nothing to try again. `baton nudge` steers it."
    if task.phase == "dropped" and task.spec.verifies and task.as_verifier.judges_tests_of:
        return f"{key} was added to judge one commit, which no longer waits for it."
    if task.phase == "dropped" and not (task.ad_hoc or task.dismissed):
        return f"{key} was dropped. Put it back in the plan to run it."
    if tasks.out_of_attempts(task):
        return f"{key} has used its maxAttempts. Raise that in the plan first."
    if lost := next((t for t in state.needs(task) if t.phase in ("cancelled", "dropped")), None):
        way = f"Bring that back first, with `baton respawn {slug} {lost.key} --cascade`"
        if lost.phase == "dropped" and not (lost.ad_hoc or lost.dismissed):
            way = "Put that back in the plan first"
        return f"{key} needs {lost.key}, which was {lost.phase}. {way}, or plan without it."
    return None


def _check_retry(state: State, task: Task) -> None:
    if why := why_no_retry(state, task):
        raise BatonError(why)


def respawn(state: State, command: events.Respawn) -> None:
    task = state.tasks[command.task]
    if task.line and task.ended:
        boards.steer(state, events.SteerLine(task.line, "resume"))
        return
    _check_retry(state, task)
    if task.scope is not None:
        _reopen(state, state.scope_of(task))
    was = task.phase
    for each in with_dependents(state, [task]) if command.cascade else [task]:
        if each is task or (each.phase == "cancelled" and not each.is_auxiliary):
            tasks.revive(state, each)
    task.remark = f"respawned by {command.source} (was {was})"
    state.attention(task.remark, task)


def accept(state: State, command: events.Accept) -> None:
    task = state.tasks[command.task]
    if task.stuck and gates.waivers_of(task) is gates.NOBODY:
        raise BatonError(f"{task.key} fails the {task.stuck.reason} gate, which nothing overrules.")
    held = task.phase in ("stuck", "gating", "verifying", "judged")
    if not held or not tasks.can_accept(state, task):
        raise BatonError(f"{task.key} has no work that a gate holds back, so nothing to accept.")
    despite = f" despite: {inbox.gist(task.stuck.text)}" if task.stuck else ""
    # A task that awaits verdicts has been through the tests gate, whose finding is on record.
    shown = [task.stuck and task.stuck.reason, "tests" if holds.awaits_verdicts(task) else None]
    waived = [
        gate.name
        for gate in gates.GATES.values()
        if gate.name in shown or gate.waivers in (gates.OPERATOR, gates.PLANNER_OR_OPERATOR)
    ]
    gating.overrule(state, task, waived, f"accepted by the operator{despite}")


def cancel(state: State, command: events.Cancel) -> None:
    if command.tasks is None:
        # Planners first, so that respawning one brings its tasks back too.
        chosen = state.unfinished_in(None) + state.unfinished_in("")
        for line in state.lines.values():
            line.paused = line.phase != "done"
            state.touch_line(line)
        baseline.abandon(state, "base", "proof")
    else:
        chosen = [state.tasks[key] for key in command.tasks]
        chosen = with_dependents(state, chosen) if command.cascade else chosen
        named = chosen[0]
        if command.cascade and tasks.can_drop(named) and named.phase == "cancelled":
            # Killing what is cancelled gives it up, so that the run can end without it.
            named.dismissed = True
            tasks.move(state, named, "drop")
        elif all(task.ended or tasks.is_landing_now(state, task) for task in chosen):
            fate = named.phase if named.ended else "landing"
            way = " `baton revert` takes it out again." if fate in ("done", "landing") else ""
            word = "between rounds" if fate == "carried" else fate
            raise BatonError(f"{named.key} is {word}, and cannot be stopped now.{way}")
    for task in chosen:
        if not task.ended:
            tasks.stop(state, task, "cancel", "cancelled by the operator")
            state.attention("cancelled by the operator", task)
    if command.tasks is None:
        # At once, since an answer while the agents are stopping would take the run up again.
        inbox.close_all(state)


def nudge(state: State, command: events.Nudge) -> None:
    if not command.text.strip():
        raise BatonError("The message is empty. Say what the agent should know.")
    note = Note("nudge", command.text)
    task = state.tasks.get(command.task)
    line = state.lines.get(task.line or "" if task else command.task)
    if line and line.phase == "done":
        raise BatonError(f"{line.name} has ended. `baton line goto` reopens it.")
    if note in (line.notes if line else []) or (task and not task.ended and note in task.notes):
        return  # It was sent twice, and is still waiting.
    if line and (task is None or task.ended or line.phase != "round"):
        waits.wake(state, line, note)
    elif task is None or task.ended or tasks.is_landing_now(state, task):
        stopped = task and task.phase in ("cancelled", "dropped")
        way = "`baton respawn` gives it one" if stopped else "`baton revise` changes its work"
        raise BatonError(f"{command.task} has ended, so it has no next turn to steer. {way}.")
    else:
        tasks.steer(state, task, note)
    text = f"nudged: {command.text}"
    state.attention(text if task else f"{command.task}: {text}", task)


def answer(state: State, command: events.Answer) -> None:
    question = inbox.with_id(state, command.question)
    if question is None:
        raise BatonError(f"There is no open question {command.question}. See `baton inbox`.")
    if command.read not in (None, question.text):
        raise BatonError(f"{question.id} has changed since it was shown. Read it again.")
    text, subject = command.text.strip(), question.subject
    if not text and question.kind in ("decision", "planner", "line", "red"):
        raise BatonError("The answer is empty. Say what should happen.")
    match question.kind:
        case "decision":
            _decide(state, state.tasks[subject], text)
            state.run.baseline.recheck |= subject == ROOT and bool(holds.why_red(state))
        case "plan":
            approval.answer(state, text)
        case "planner":
            if planner := state.tasks.get(subject):
                planner.notes.append(Note("answer", text, about=question.text))
                state.touch(planner)
        case "line":
            boards.answer(state, state.lines[subject], text)
        case "limit":
            value = state.run.raised_limits[subject] = limits.read(state, subject, text)
            text = limits.described(subject, value)
        case "pause":
            pauses.end(state, subject)
        case "red":
            state.run.baseline.recheck = True
            if as_word(text) != "retry":
                goal = f"Make `{state.check or state.setup}` pass."
                task = tasks.add_ad_hoc(state, state.root, "fix-check", goal, WorkerPart())
                task.notes.append(Note("answer", text, about=question.text))
        case "branch":
            state.scopes[subject].synced = []
            landing.try_again(state, state.scopes[subject])
        case "setup":
            baseline.try_again(state)
    inbox.close(state, question)
    state.attention(f"inbox {question.id} answered: {text}")


def _decide(state: State, task: Task, text: str) -> None:
    word = as_word(text)
    if word == "accept":
        accept(state, events.Accept(task.key))
    elif word == "drop":
        if not tasks.can_drop(task):
            way = (
                "`baton line goto` or `stop` moves on" if task.line else "`baton kill` ends the run"
            )
            raise BatonError(f"{task.key} cannot be dropped. Answer with guidance; or {way}.")
        tasks.stop(state, task, "drop", "dropped by the operator")
        task.dismissed = True
    else:
        _check_retry(state, task)
        tasks.retry(state, task, "" if word == "retry" else text)


def as_word(answer: str) -> str:
    """The answer as it is compared with `retry`, `accept` and `drop`."""
    return answer.strip().lower().rstrip(".!")


def set_andon(state: State, command: events.SetAndon) -> None:
    run, andon = state.run, state.run.raised_andon
    if command.raised and run.status in ("done", "cancelled"):
        raise BatonError(
            f"{run.slug} has ended, so there is nothing to hold. To change what has landed, "
            "use `baton revise` or `baton revert`."
        )
    if command.raised:
        run.andon = andon or Andon(command.text, command.sender, state.now)
        if not andon or andon.reason != command.text:
            again = " again" if andon else ""
            state.attention(f"Andon raised{again} by {command.sender}: {command.text}")
    elif andon:
        andon.cleared_at, andon.cleared_by = state.now, command.sender
        andon.clear_note = command.text or None
        state.attention(f"Andon cleared by {command.sender}. {command.text}".strip())


def sync(state: State, command: events.Sync) -> None:
    syncing.add(state, state.root, command.commit, state.run.base_ref, command.base)


def remark(state: State, command: events.Remark) -> None:
    state.attention(command.message, state.tasks.get(command.task or ""))
