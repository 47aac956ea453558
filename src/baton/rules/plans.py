"""Bringing a scope's tasks into line with its plan, whoever edited it."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from baton.model.plan import Decision, Plan, TaskSpec, waits
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task, task_key
from baton.rules import baseline, edits, gates, gating, inbox, tasks


def current(state: State, scope: Scope) -> Plan:
    """The plan as it stands now."""
    if draft := scope.draft_plan:
        return replace(draft, setup=state.setup or draft.setup, check=state.check or draft.check)
    members = state.members_of(scope.key)
    specs = [t.spec for t in members if not t.ad_hoc and not t.line and t.phase != "dropped"]
    plan = replace(scope.plan, tasks=specs)
    return plan if scope.key else replace(plan, setup=state.setup, check=state.check)


def problems(state: State, scope: Scope, plan: Plan) -> list[str]:
    """What is wrong with a plan that only the state of the run can show."""
    found = []
    for index, spec in enumerate(plan.tasks):
        task = state.tasks.get(task_key(scope.key, spec.name))
        if task is None:
            continue
        if task.ad_hoc or task.scope is None:
            found.append(f"$.tasks[{index}].name: {spec.name} is taken by a task outside the plan")
        elif task.attempt.number and _job(spec) != _job(task.spec):
            found.append(f"$.tasks[{index}]: {spec.name} has started, so its type and target stay")
        elif task.phase not in ("pending", "queued", "stuck", "dropped", "cancelled", "done") and (
            set(spec.needs) - set(task.spec.needs)
        ):
            found.append(f"$.tasks[{index}].dependsOn: {spec.name} is under way; it is too late")
    return found or _cycle(state, scope, plan)


def _job(spec: TaskSpec) -> tuple[str, str | None]:
    return spec.type, spec.verifies


def _cycle(state: State, scope: Scope, plan: Plan) -> list[str]:
    """A cycle through spawned tasks or the user's edits, which the file's reader could not see."""
    members = state.unfinished_in(scope.key)
    if not any(task.ad_hoc or task.edited_at is not None for task in members):
        return []
    specs = [t.spec for t in members if t.ad_hoc and not t.integrates] + plan.tasks
    try:
        TopologicalSorter(waits(specs)).prepare()
    except CycleError as cycle:
        return [f"$.tasks: these wait for each other: {' -> '.join(reversed(cycle.args[1]))}"]
    return []


def planner_problems(state: State, scope: Scope, plan: Plan) -> list[str]:
    """A planner is held to more than a person: to known agents, and to decisions that can apply."""
    found = problems(state, scope, plan)
    specs = {spec.name: spec for spec in plan.tasks}
    for index, spec in enumerate(plan.tasks):
        task = state.tasks.get(task_key(scope.key, spec.name))
        chosen = set(spec.agents) - set(task.spec.agents if task else ())
        if chosen - state.run.agents.keys():
            found.append(f"$.tasks[{index}].agent: choose from {', '.join(state.run.agents)}")
        if task and task.phase == "done" and spec.scoped_goal != task.spec.scoped_goal:
            found.append(f"$.tasks[{index}]: {spec.name} has landed; add a new task instead")
    for index, decision in enumerate(plan.decisions):
        task = state.tasks.get(task_key(scope.key, decision.task))
        if task is None:
            found.append(f"$.decisions[{index}].task: no task named {decision.task} has run")
        elif refusal := _refusal(state, task, decision, specs.get(decision.task, task.spec)):
            found.append(f"$.decisions[{index}]: {refusal}")
    return found


def _refusal(state: State, task: Task, decision: Decision, spec: TaskSpec) -> str | None:
    name = task.spec.name
    if task.stuck is None:
        return None
    if decision.action == "accept":
        if gates.waivers_of(task) not in (gates.PLANNER_OR_OPERATOR, gates.EITHER_IF_SHOWN):
            refused = f"{name} fails the {task.stuck.reason} gate, which cannot be accepted"
            return f"{refused}: retry it or remove it"
        if not tasks.can_accept(state, task):
            return f"{name} has no work that can be accepted: retry it or remove it"
    elif tasks.out_of_attempts(task, spec):
        return f"{name} has used its maxAttempts: raise that, or remove the task"
    elif task.stuck.reason == "dependency" and spec.needs == task.spec.needs:
        return f"{task.stuck.text} Change its dependsOn, or remove it"
    return None


def with_users_edits(state: State, scope: Scope, plan: Plan, since: float) -> Plan:
    """A planner's plan, but for what the user has edited since it got its copy."""
    if scope.edited_at is not None and scope.edited_at >= since:
        plan = replace(plan, acceptance_criteria=scope.plan.acceptance_criteria)
    specs = {spec.name: spec for spec in plan.tasks}
    for task in state.members_of(scope.key):
        if task.edited_at is not None and task.edited_at >= since:
            specs[task.spec.name] = task.spec
            if task.phase == "dropped":
                del specs[task.spec.name]
    return replace(plan, tasks=list(specs.values()))


def _changes_aim(old: Plan, new: Plan) -> bool:
    return (old.goal, old.acceptance_criteria) != (new.goal, new.acceptance_criteria)


def adds_work(state: State, scope: Scope, plan: Plan) -> bool:
    known = ((state.tasks.get(task_key(scope.key, spec.name)), spec) for spec in plan.tasks)
    replans = scope.planner is not None and _changes_aim(scope.plan, plan)
    return replans or any(task is None or edits.revives(task, spec) for task, spec in known)


def within_mandate(state: State, scope: Scope, plan: Plan) -> Plan:
    """A planner's plan, without pull requests that the user has not asked for."""
    if state.run.options.pull_request:
        return plan
    specs = []
    for spec in plan.tasks:
        task = state.tasks.get(task_key(scope.key, spec.name))
        unasked = spec.open_pr and not (task and task.spec.open_pr)
        if unasked:
            state.attention(f"openPR on {spec.name} was ignored: a planner needs --pr to set it")
        specs.append(replace(spec, open_pr=False) if unasked else spec)
    return replace(plan, tasks=specs)


def apply(state: State, scope: Scope, plan: Plan, *, by_planner: bool = False) -> None:
    """Add, change and drop tasks, then carry out the new decisions and ask the new questions."""
    before = {spec.name: spec for spec in current(state, scope).tasks}
    for spec in plan.tasks:
        if task_key(scope.key, spec.name) not in state.tasks:
            tasks.add(state, scope, spec)
    decisions = plan.decisions if by_planner else _new_decisions(scope, plan)
    decided = {decision.task for decision in decisions}
    for spec in plan.tasks:
        task = state.tasks[task_key(scope.key, spec.name)]
        edits.change(state, task, spec, decided)
    after = {spec.name: spec for spec in plan.tasks}
    for task in state.members_of(scope.key):
        if task.ad_hoc or task.line:
            continue
        if task.spec.name not in after:
            judged = task.phase == "judged"
            tasks.drop(state, task, "removed from the plan")
            if judged:
                edits.judge_again(state, task, decided)
        edited = before.get(task.spec.name) != after.get(task.spec.name)
        if edited and scope.planner and not by_planner:
            task.edited_at = state.now
            state.tasks.put(task.key, task)
    for decision in decisions:
        _decide(state, scope, decision)
    for question in plan.questions:
        if question not in scope.asked:
            scope.asked = [*scope.asked, question]
            inbox.ask(state, "planner", scope.planner or "", question)

    _keep(state, scope, plan, by_planner=by_planner)
    rank(state, scope)
    # A verifier may now depend on its own target's landing, and then the target goes without it.
    state.agenda.update(state.in_phase["verifying"])


def _keep(state: State, scope: Scope, plan: Plan, *, by_planner: bool) -> None:
    old = scope.plan
    if by_planner:
        # The rest is the operator's to say: where things are pushed and posted, and the goal.
        scope.plan = replace(
            old, summary=plan.summary, acceptance_criteria=plan.acceptance_criteria, decisions=[]
        )
    else:
        thread = plan.slack_kickoff_ref or old.slack_kickoff_ref
        channel = plan.slack_channel or old.slack_channel
        scope.plan = replace(
            plan, tasks=[], questions=[], slack_kickoff_ref=thread, slack_channel=channel
        )
        planner = state.tasks.get(scope.planner or "")
        if planner and _changes_aim(old, plan):
            scope.edited_at = state.now
            edits.tell(state, planner, plan.goal, plan.acceptance_criteria)
            if planner.stuck and not tasks.out_of_attempts(planner):
                tasks.retry(state, planner)
    state.touch_scope(scope)
    if not scope.key:
        baseline.adopt(state, plan)


def _new_decisions(scope: Scope, plan: Plan) -> list[Decision]:
    """A decision that stays in the file is applied once."""
    applied = Counter(map(repr, scope.plan.decisions))
    new = []
    for decision in plan.decisions:
        applied[repr(decision)] -= 1
        if applied[repr(decision)] < 0:
            new.append(decision)
    return new


def _decide(state: State, scope: Scope, decision: Decision) -> None:
    task = state.tasks.get(task_key(scope.key, decision.task))
    if task is None or task.stuck is None:
        state.attention(f"{decision.task} needs no decision, so `{decision.action}` was ignored")
    elif refusal := _refusal(state, task, decision, task.spec):
        state.attention(refusal)
    elif decision.action == "retry":
        tasks.retry(state, task, decision.note)
    else:
        words = f"accepted in the plan despite: {inbox.gist(task.stuck.text)}"
        gating.overrule(state, task, [task.stuck.reason], f"{words} {decision.note}".strip())


def rank(state: State, scope: Scope) -> None:
    """Give each unfinished task the length of its longest chain of dependents."""
    open_tasks = state.unfinished_in(scope.key)
    waiting = {t.key: sum(not each.ended for each in state.waiters(t)) for t in open_tasks}
    ranks = dict.fromkeys(waiting, state.tasks[scope.key].rank if scope.key else 0)
    todo = [task for task in open_tasks if not waiting[task.key]]
    while todo:
        task = todo.pop()
        if task.rank != ranks[task.key]:
            task.rank = ranks[task.key]
            state.tasks.put(task.key, task)
        for needed in state.needs(task):
            if needed.key in waiting:
                ranks[needed.key] = max(ranks[needed.key], task.rank + 1)
                waiting[needed.key] -= 1
                if not waiting[needed.key]:
                    todo.append(needed)
    state.ready = None
