"""The first promise: nothing is dropped.

Every unfinished task and line is running, queued for a slot, waiting on a named thing that can
still happen, or in the inbox. `standing` says which, and `dropped` lists any that is none of these.
"""

from typing import Literal, NamedTuple

from baton.model.effects import Check, Merge
from baton.model.run import Line, Question
from baton.model.state import State
from baton.model.task import Task
from baton.rules import holds, inbox, limits, routing, shared_checks, waits
from baton.rules.phrases import duration


class Standing(NamedTuple):
    kind: Literal["running", "queued", "waiting", "inbox", "dropped"]
    why: str
    # The tasks that must all get somewhere first.
    on: tuple[Task, ...] = ()


def _in_inbox(question: Question) -> Standing:
    return Standing("inbox", f"needs an answer to {question.id}")


def _waits_for(verb: str, others: list[Task]) -> Standing:
    if not others or any(each.ended for each in others):
        return Standing("dropped", f"{verb} nothing that can happen")
    more = f" and {len(others) - 3} more" if len(others) > 3 else ""
    names = ", ".join(each.spec.name for each in others[:3])
    return Standing("waiting", f"{verb} {names}{more}", tuple(others))


def standing(state: State, task: Task) -> Standing:
    """Where an unfinished task stands, and why."""
    effect = state.outbox.get(task.effect or "")
    if isinstance(effect, Check):
        if effect.checkout is None:
            return Standing("queued", "waits for a check slot")
        return Standing("running", "is being checked")
    if effect:
        if task.phase != "running":
            return Standing("running", "is being merged" if isinstance(effect, Merge) else "stops")
        return Standing("running", f"turn {task.turns} on {task.attempt.agent}")
    match task.phase:
        case "pending":
            if rivals := holds.rivals_at_work(state, task):
                if unfinished := [each for each in rivals if not each.ended]:
                    return _waits_for("waits for", unfinished)
                return Standing("running", "waits for a candidate to stop")
            if first := holds.ahead(state, task):
                return _waits_for("repairs its conflict after", [first])
            return _waits_for("waits for", holds.unmet(state, task))
        case "queued":
            return _queued(state, task)
        case "gating" if not holds.base_is_known(state):
            return _before_the_base(state)
        case "gating" if shared_checks.waits(state, task):
            return _shared_check(state, task)
        case "verifying":
            return _waits_for("waits for the verdict of", holds.outstanding(state, task))
        case "judged":
            return _waits_for("has judged", [state.target(task)])
        case "landing":
            return _landing(state, task)
        case "asleep":
            if question := inbox.asked(state, "plan", task.key):
                return _in_inbox(question)
            if questions := inbox.from_planner(state, task.key):
                return _in_inbox(questions[0])
            if task.as_planner.signing_off and not holds.base_is_known(state):
                return _before_the_base(state)
            below = state.unfinished_in(task.leads)
            return _waits_for("sleeps on", holds.catching_up(state, task) or below)
        case "stuck":
            if question := inbox.asked(state, "decision", task.key):
                return _in_inbox(question)
            planner = state.planner_of(task)
            return _waits_for("needs a decision from", [planner] if planner else [])
    return Standing("dropped", f"is {task.phase} with nothing in flight")


def _before_the_base(state: State) -> Standing:
    question = inbox.asked(state, "setup", "")
    return _in_inbox(question) if question else Standing("queued", "waits for the base's check")


def _queued(state: State, task: Task) -> Standing:
    agent = routing.candidates(state, task)[0]
    names = [*limits.reached(state), *(["max_depth"] if limits.too_deep(state, task) else [])]
    questions = [inbox.asked(state, "limit", name) for name in names]
    if question := next(filter(None, [*questions, inbox.asked(state, "agent", agent)]), None):
        return _in_inbox(question)
    if holds.waits_for_base(state, task):
        return _before_the_base(state)
    if halted := holds.halted(state):
        return Standing("queued", f"waits: {halted}")
    if state.run.others.no_place:
        return Standing("queued", "waits for another run to give up its place (max_runs)")
    throttle = state.run.throttles.get(agent)
    if throttle and throttle.until > state.now:
        wait = throttle.until - state.now
        return Standing("queued", f"{agent} is rate-limited for {duration(wait)}")
    if (wait := task.attempt.not_before - state.now) > 0:
        if (
            any(state.feedback[key].holder == task.key for key in state.open_feedback)
            and not task.attempt.failure
        ):
            return Standing("queued", "waits a moment for more comments")
        return Standing("queued", f"retries in {duration(wait)}")
    if state.run.config.temporal and agent in routing.short_of_hosts(state):
        return Standing("queued", f"waits for a host for {agent}")
    return Standing("queued", "waits for a slot")


def _shared_check(state: State, task: Task) -> Standing:
    scope = state.scope_of(task)
    if scope.error and (question := inbox.asked(state, "branch", scope.key)):
        return _in_inbox(question)
    if task.key in scope.batch and scope.effect in state.outbox:
        return Standing("running", "is being checked with other tasks")
    return Standing("queued", "waits to share a check")


def _landing(state: State, task: Task) -> Standing:
    scope = state.scope_of(task)
    if task.spec.group:
        whole = holds.group_task(state, task)
        return _waits_for("lands with", [whole] if whole else [])
    if first := holds.ahead(state, task):
        return _waits_for("waits to land after", [first])
    if scope.error and (question := inbox.asked(state, "branch", scope.key)):
        return _in_inbox(question)
    if task.key in scope.batch and scope.effect in state.outbox:
        return Standing("running", "is landing")
    if task.key in scope.queue:
        return Standing("queued", "waits to land")
    return Standing("dropped", "is not in the landing queue")


def line_standing(state: State, line: Line) -> Standing:
    """Where an unfinished line stands, and why."""
    task = state.tasks[line.task] if line.task else None
    if task and (task.effect or not task.ended):
        return standing(state, task)
    if question := inbox.asked(state, "line", line.name):
        return _in_inbox(question)
    if line.paused:
        return Standing("waiting", "waits for `baton line resume`")
    if line.phase == "idle" or waits.unmet_after(state, line):
        return Standing("waiting", f"waits for {waits.describe(state, line)}")
    if (waits.paced_until(line) or 0) <= state.now and waits.is_following_base(state):
        return Standing("waiting", f"waits for the new commits of {state.run.base_ref}")
    if until := waits.paced_until(line):
        return Standing("waiting", f"begins its next lap in {duration(max(0, until - state.now))}")
    return Standing("dropped", f"is {line.phase} with no round")


def dropped(state: State) -> list[str]:
    """The tasks and lines that nothing will ever move. Always empty, or Baton has a bug."""
    open_tasks = [state.tasks[key] for keys in state.unfinished.values() for key in keys]
    standings = {task.key: standing(state, task) for task in open_tasks}
    blockers = {key: {each.key for each in stands.on} for key, stands in standings.items()}
    behind: dict[str, list[str]] = {}
    for key, others in blockers.items():
        for other in others:
            behind.setdefault(other, []).append(key)

    # A task can move once all that it waits for can. A judged verifier does not hold its target.
    todo = [key for key, stands in standings.items() if not stands.on and stands.kind != "dropped"]
    moving = set(todo)
    while todo:
        key = todo.pop()
        for waiter in behind.get(key, ()):
            blockers[waiter].discard(key)
            if not blockers[waiter] and waiter not in moving:
                moving.add(waiter)
                todo.append(waiter)

    found = [f"{key} {stands.why}" for key, stands in standings.items() if key not in moving]
    hopeless = waits.hopeless(state, state.lines.values())
    for line in state.lines.values():
        if line.phase != "done":
            stands = line_standing(state, line)
            if stands.kind == "dropped" or line is hopeless:
                found.append(f"{line.name} {stands.why}")
    return found
