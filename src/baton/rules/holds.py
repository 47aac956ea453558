"""What holds a task back. These only look, so the rules and the reports give one answer."""

from itertools import takewhile

from baton.model.effects import Turn
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import IN_GATES, GroupPart, Task, WorkerPart
from baton.rules import budget, faults, inbox, limits, routing

_BACKLOG = 32


def unmet(state: State, task: Task) -> list[Task]:
    """What a pending task still waits for. A verifier may start once its target is verifying."""
    return [
        each
        for each in state.needs(task)
        if each.phase != "done"
        and not (each.phase == "landing" and task.integrates)
        and not (each.phase == "verifying" and task.spec.verifies and state.target(task) is each)
    ]


def first_unlanded(state: State, task: Task) -> Task | None:
    """The task, or the subplanner above it, that keeps its work from being in the result."""
    if task.phase != "done":
        return task
    return first_unlanded(state, state.tasks[task.scope]) if task.scope else None


def reached_result(state: State, task: Task) -> bool:
    return first_unlanded(state, task) is None


def awaits_verdicts(task: Task) -> bool:
    """Whether the task is at the verifier gate, or got stuck there."""
    return (task.stuck.was if task.stuck else task.phase) == "verifying"


def outstanding(state: State, target: Task) -> list[Task]:
    """The verifiers whose verdict on this commit the target waits for."""
    return [
        each
        for each in judges(state, target)
        if each.phase != "judged" or each.as_verifier.subject != target.commit
    ]


def objects(verifier: Task) -> bool:
    return verifier.as_verifier.verdict == "verifier-failed" and not verifier.overruled


def judges(state: State, target: Task) -> list[Task]:
    """The verifiers that stand between the target and landing."""
    return [
        each
        for each in state.verifiers(target)
        if not each.ended and not _needs_landed(state, each, target)
    ]


def _needs_landed(state: State, verifier: Task, target: Task) -> bool:
    """Whether the verifier waits, through others, for its own target to land."""
    todo = [each for each in state.needs(verifier) if each is not target]
    seen = set()
    while todo:
        task = todo.pop()
        if task is target:
            return True
        if task.key not in seen and not task.ended:
            seen.add(task.key)
            todo += state.needs(task) + state.verifiers(task) + state.group_of(task)
    return False


def group_task(state: State, task: Task) -> Task | None:
    """The task that is to land this one's group."""
    parts = ((each, each.part) for each in state.group_of(task))
    return next((t for t, part in parts if isinstance(part, GroupPart) and not part.closed), None)


def rivals_at_work(state: State, task: Task) -> list[Task]:
    """Those of its candidates, and their judge, whose result is not in yet."""
    keys = [*task.part.rivals, task.part.chooser] if isinstance(task.part, WorkerPart) else []
    rivals = (state.tasks[key] for key in keys if key)
    return [each for each in rivals if not each.ended or each.effect]


def ahead(state: State, task: Task) -> Task | None:
    """A task that needs some of the same files, and goes first. See contention.py."""
    scope = state.scope_of(task)
    contenders = scope.contenders
    if task.key not in contenders:
        if task.phase != "landing" or task.key in scope.queue:
            return None
        files = set(task.gating.files)
        others = {k: f for k, f in contenders.items() if state.tasks[k].phase != "pending"}
    elif task.phase == "pending":
        files = set(contenders[task.key])
        others = dict(takewhile(lambda item: item[0] != task.key, contenders.items()))
        others |= {key: state.tasks[key].gating.files for key in scope.queue}
    else:
        return None
    return next((state.tasks[key] for key, theirs in others.items() if files & set(theirs)), None)


def catching_up(state: State, planner: Task) -> list[Task]:
    """The merges of its parent's work that a retried subplanner waits for, before all else."""
    if not any(note.kind == "retry" for note in planner.notes):
        return []
    return [task for task in state.unfinished_in(planner.leads) if task.syncs and not task.stuck]


def is_sealed(state: State, scope: Scope) -> bool:
    """Whether a subplanner has handed its branch off, so that nothing more may land there."""
    planner = state.tasks[scope.key] if scope.key else None
    return planner is not None and (planner.ended or planner.phase in IN_GATES)


def base_is_known(state: State) -> bool:
    """Whether the present commands have been tried, so that agents may start."""
    return state.run.baseline.tried == state.commands and not state.run.baseline.recheck


def why_red(state: State) -> str | None:
    """What keeps the result from being called checked, if anything does."""
    root, tests = state.root, state.root.tests
    if root.disproved == root.tip:
        return f"{root.branch} fails in an empty checkout: {root.red_output}"
    if not state.check or root.passed == root.tip:
        return None
    text = f"`{state.check}` fails on {root.branch}."
    if tests and tests.tally and tests.failing:
        text += f" {faults.progress(tests.tally, state.run.baseline.bar.tests)}."
        heading = "Only tests that failed on the base too still fail:"
        text = faults.listing(
            f"{text} {heading if tests.inherited else 'These fail:'}", tests.failing
        )
    return f"{text}\n{root.red_output}".strip()


def waits_for_base(state: State, task: Task) -> bool:
    """The root planner explores while the base is tried, and may mend a bad command of its own."""
    if task.scope is None and not inbox.asked(state, "setup", ""):
        return not (base_is_known(state) or state.run.baseline.broken or task.turns == 0)
    return not base_is_known(state)


def held_turns(state: State) -> list[Turn]:
    """Those in the outbox that would not be started now. The ones with no host are taken back."""
    run = state.run
    held = {question.subject for question in inbox.of_kind(state, "agent")}
    held |= {agent for agent, throttle in run.throttles.items() if throttle.until > state.now}
    everyone = run.raised_andon or limits.remaining_budget(state) == 0
    out_of_turns = limits.reached(state) or limits.spent_for_today(state)
    return [turn for turn in routing.running(state) if everyone or turn.agent in held] + [
        turn
        for turn in routing.awaiting_hosts(state)
        if everyone or out_of_turns or turn.agent in held or turn.admission == "refused"
    ]


def halted(state: State) -> str | None:
    """Why no turn at all may start, if so."""
    run = state.run
    if andon := run.raised_andon:
        return f"the Andon is raised: {andon.reason}"
    if reached := limits.reached(state):
        return f"the run has reached {' and '.join(reached)}"
    # Work that runs far ahead of the tip is slow to merge, and likely to conflict.
    full = len(state.in_phase["landing"]) >= max(_BACKLOG, 2 * run.config.max_parallel)
    if full and any(scope.effect for scope in state.scopes.values()):
        return "the landing queue is full"
    if limits.spent_for_today(state):
        return "today's limit is reached"
    if budget.is_shared_out(state):
        return "the rest of the budget is with the turns in flight"
    return None
