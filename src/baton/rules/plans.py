"""Bringing a scope's tasks into line with its plan, whoever edited it."""

from collections import Counter

from msgspec.structs import replace

from baton.model.plan import Decision, Plan, TaskSpec
from baton.model.run import Scope, Task, task_key
from baton.model.state import State
from baton.rules import baseline, gates, holds, inbox, tasks


def current(state: State, scope: Scope) -> Plan:
    """The plan as it stands now."""
    members = (state.tasks[key] for key in state.members[scope.key])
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
        elif task.turns and (spec.type, spec.verifies) != (task.spec.type, task.spec.verifies):
            found.append(f"$.tasks[{index}]: {spec.name} has started, so its type and target stay")
        elif task.phase not in ("pending", "queued", "stuck", "dropped", "cancelled", "done") and (
            set(spec.needs) - set(task.spec.needs)
        ):
            found.append(f"$.tasks[{index}].dependsOn: {spec.name} is under way; it is too late")
    return found


def planner_problems(state: State, scope: Scope, plan: Plan) -> list[str]:
    """A planner is held to more than a person: to known agents, and to decisions that can apply."""
    found = problems(state, scope, plan)
    specs = {spec.name: spec for spec in plan.tasks}
    for index, spec in enumerate(plan.tasks):
        task = state.tasks.get(task_key(scope.key, spec.name))
        chosen = spec.agent and not (task and task.spec.agent == spec.agent)
        if chosen and spec.agent not in state.run.agents:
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
        if task.stuck.reason in ("check", "landing", "commit", "markers"):
            return f"{name} fails a check, which cannot be accepted: retry it or remove it"
        if not tasks.can_accept(state, task):
            return f"{name} has no work that can be accepted: retry it or remove it"
    elif task.attempts >= (spec.max_attempts or float("inf")):
        return f"{name} has used its maxAttempts: raise that, or remove the task"
    elif task.stuck.reason == "dependency" and spec.needs == task.spec.needs:
        return f"{task.stuck.text} Change its dependsOn, or remove it"
    return None


def apply(state: State, scope: Scope, plan: Plan, *, horizon: int | None = None) -> None:
    """Add, change and drop tasks, then carry out the decisions and ask the questions that are new.

    A planner passes `horizon`: a task that was added during its turn is not dropped for being
    missing from its plan.
    """
    added = [spec for spec in plan.tasks if task_key(scope.key, spec.name) not in state.tasks]
    for spec in added:
        tasks.add(state, scope, spec)
    decisions = _new_decisions(scope, plan) if horizon is None else plan.decisions
    decided = {decision.task for decision in decisions}
    for spec in plan.tasks:
        _change(state, state.tasks[task_key(scope.key, spec.name)], spec, spec.name in decided)
    names = {spec.name for spec in plan.tasks}
    for key in list(state.members[scope.key]):
        task = state.tasks[key]
        seen = horizon is None or task.number < horizon
        if seen and task.spec.name not in names and not task.ad_hoc:
            drop(state, task, "removed from the plan")
    for decision in decisions:
        _decide(state, scope, decision)
    for question in plan.questions:
        if question not in scope.asked:
            scope.asked = [*scope.asked, question]
            inbox.ask(state, "planner", f"{scope.planner or ''}#{len(scope.asked)}", question)

    _keep(state, scope, plan, by_planner=horizon is not None)
    rank(state, scope)
    # New waits may have closed a cycle that a target now has to land its way out of.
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
    state.scopes.put(scope.key, scope)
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


def _change(state: State, task: Task, spec: TaskSpec, decided: bool) -> None:
    old = task.spec
    if spec != old and task.phase != "done":
        tasks.respecify(state, task, spec)
    if task.phase == "dropped" and (spec != old or not task.dismissed):
        task.remark, task.dismissed = None, False
        tasks.retry(state, task)
    elif spec == old:
        return
    elif task.phase == "queued" and holds.unmet(state, task):
        tasks.move(state, task, "pending")
    elif _regates(task, old):
        task.notes = [note for note in task.notes if note.kind not in ("repair", "claim")]
        gates.begin(state, task)
    elif task.stuck and not (
        decided or tasks.out_of_attempts(task) or tasks.lost_need(state, task)
    ):
        if task.stuck.reason == "dependency":
            tasks.move(state, task, task.stuck.was)
        else:
            tasks.retry(state, task, "Its entry in the plan has changed.")


def _regates(task: Task, old: TaskSpec) -> bool:
    """Whether the edit changed only the terms of the gate that the task is held at."""
    new = task.spec
    held = task.stuck.reason if task.stuck else None
    if task.phase == "queued" and task.notes:
        held = task.notes[-1].about
    terms = {
        "paths": {"paths_allowed": old.paths_allowed, "paths_forbidden": old.paths_forbidden},
        "check": {"checks": old.checks},
        "measurement": {"measurements": old.measurements},
    }
    return held in terms and replace(new, **terms[held]) == old  # type: ignore[arg-type]


def drop(state: State, task: Task, remark: str) -> None:
    if task.phase == "cancelled":
        tasks.move(state, task, "dropped")
    elif not task.ended:
        tasks.stop(state, task, "dropped", remark)
        state.attention(f"dropped: {remark}", task)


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
        gates.overrule(state, task, [task.stuck.reason], f"{words} {decision.note}".strip())


def rank(state: State, scope: Scope) -> None:
    """Give each unfinished task the length of its longest chain of dependents."""
    open_tasks = [state.tasks[key] for key in state.unfinished[scope.key]]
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
