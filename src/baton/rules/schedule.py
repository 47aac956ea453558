"""Filling free slots with turns and checks, and saying when to look again."""

from heapq import heappop, heappush
from itertools import count

from baton.model.effects import Check
from baton.model.state import Priority, State
from baton.model.task import Task
from baton.rules import (
    admission,
    budget,
    holds,
    inbox,
    landing,
    limits,
    routing,
    tasks,
    turns,
    waits,
)

_SLOT_HELD = 0.5
_RAISE = "Answer with a higher number, or raise it in baton.toml and run again."


def offer(state: State, task: Task) -> None:
    """Put a queued task in line. Planners go first, then the longest chain of dependents."""
    if state.ready is None:
        return
    if task.attempt.not_before > state.now or limits.too_deep(state, task):
        state.deferred[task.key] = None
    else:
        heap = state.ready.setdefault(routing.candidates(state, task), [])
        heappush(heap, _priority(task))


def _priority(task: Task) -> Priority:
    # Only the root planner may run while the base is broken, so nothing may stand in its way.
    level = 0 if task.scope is None else 1 if task.plans else 2
    return level, -task.rank, task.arrival, task.number, task.key


def _about_to_land(state: State) -> list[Task]:
    gated = (state.tasks[key] for key in (*state.in_phase["gating"], *state.in_phase["landing"]))
    return [task for task in gated if task.rank and state.now < task.gating.began_at + _SLOT_HELD]


def _about_to_be_ready(state: State) -> list[Priority]:
    """A slot that one of these deserves is not given away in the moment before it is ready."""
    soon = {task.key: task for task in _about_to_land(state)}
    waiting = {
        each.key: each
        for task in soon.values()
        for each in state.waiters(task)
        if state.watching.get(each.key) in soon
    }
    return [
        _priority(task)
        for task in waiting.values()
        if all(each.key in soon for each in holds.unmet(state, task))
    ]


def fill(state: State, *, start: bool) -> bool:
    """Start what can start. Returns whether a turn could, but for `start` or a place."""
    again = state.deferred
    if state.ready is None:
        state.ready, again = {}, state.in_phase["queued"]
    state.deferred = {}
    for key in again:
        if state.tasks[key].phase == "queued":
            offer(state, state.tasks[key])

    admission.decide(state, start=start)
    busy, hostless = routing.in_flight(state), routing.short_of_hosts(state)
    busy.update(
        turn.agent for turn in routing.awaiting_hosts(state) if state.now < routing.slot_ends(turn)
    )
    free = state.run.config.max_parallel - busy.total()
    ahead, could_start = None, False
    while free > 0 and not holds.halted(state):
        best = None
        for agents, heap in state.ready.items():
            while heap and not _is_ready(state, heap[0], agents):
                heappop(heap)
            if heap and (best is None or heap[0] < best[0][0]):
                agent = routing.choose(state, agents, busy)
                if agent is None or agent in hostless:
                    continue
                if not holds.waits_for_base(state, state.tasks[heap[0][-1]]):
                    best = heap, agent
        if best is None:
            break
        ahead = _about_to_be_ready(state) if ahead is None else ahead
        if sum(each < best[0][0] for each in ahead) >= free:
            break
        if not start:
            return True
        if could_start := state.run.others.no_place:
            break
        task = state.tasks[heappop(best[0])[-1]]
        turns.start(state, task, task.attempt, best[1])
        tasks.move(state, task, "start")
        busy[best[1]] += 1
        free -= 1
    if start:
        _start_checks(state)
    _ask_about_limits(state)
    return could_start


def _is_ready(state: State, entry: Priority, agents: tuple[str, ...]) -> bool:
    """Heap entries are never removed when a task changes, so each is confirmed here."""
    task = state.tasks[entry[-1]]
    return (
        task.phase == "queued"
        and _priority(task) == entry
        and task.attempt.not_before <= state.now
        and routing.candidates(state, task) == agents
    )


def _start_checks(state: State) -> None:
    """A check that is run again runs alone, and holds the others back until it has."""
    checks = [each for each in state.outbox.values() if isinstance(each, Check)]
    running = [each for each in checks if each.checkout is not None]
    waiting = [each for each in checks if each.checkout is None]
    slots = state.run.config.max_parallel_checks or 1
    if state.run.checks_collide or any(each.doubt for each in checks):
        slots = 1
    # Landing goes before gates, because others are waiting for its tip.
    waiting.sort(key=lambda each: (each.doubt is None, each.task is not None))
    for check in waiting[: max(0, slots - len(running))]:
        taken = {each.checkout for each in running}
        numbers = count(1 if check.wants is None else check.wants)
        check.checkout = next(number for number in numbers if number not in taken)
        running.append(check)
        for each in running:
            if each is check or not each.overlapped:
                each.overlapped = len(running) > 1
                state.outbox.put(each.id, each)


def _ask_about_limits(state: State) -> None:
    reached = limits.reached(state) if state.in_phase["queued"] else {}
    if deep := [key for key in state.deferred if limits.too_deep(state, state.tasks[key])]:
        depth = limits.limit(state, "max_depth")
        reached["max_depth"] = (
            f"{deep[0]} would nest planners more than {depth:g} deep (max_depth)."
        )
    for name in ("max_turns", "budget_usd", "max_depth"):
        if name in reached:
            inbox.ask(state, "limit", name, f"{reached[name]}\n\n{_RAISE}")
        else:
            inbox.withdraw(state, "limit", name)


def next_wake(state: State) -> float | None:
    """The next time at which something can move by itself."""
    times = [landing.gathers_until(state, state.scopes[key]) for key in state.scope_agenda]
    times.append(waits.next_lap(state))
    if state.in_phase["queued"] and not limits.reached(state):
        times += [task.gating.began_at + _SLOT_HELD for task in _about_to_land(state)]
        times += [state.tasks[key].attempt.not_before for key in state.deferred]
        times += map(routing.slot_ends, routing.awaiting_hosts(state))
        times += [throttle.until for throttle in state.run.throttles.values()]
        # Wake at midnight at the latest. If another run frees money sooner, an event says so.
        if limits.spent_for_today(state) or budget.is_with_others(state):
            times.append((limits.today(state) + 1) * limits.DAY)
    return min((time for time in times if time and time > state.now), default=None)
