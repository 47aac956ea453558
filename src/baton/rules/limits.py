"""Limits on the whole run. Reaching one asks in the inbox, but a daily one pauses the board."""

from baton.model.agent import Outcome
from baton.model.state import State
from baton.model.task import Attempt, Task

DAY = 86400
_DEFAULT_TURNS = 200
_TURNS_A_TASK = 5


def limit(state: State, name: str) -> float | None:
    """The value of max_turns, budget_usd or max_depth, as configured or as raised since."""
    run = state.run
    value: float | None = getattr(run.config, name)
    if name == "max_turns" and value is None and run.shape == "tree":
        written = 0 if state.root.planner else len(state.members[""])
        value = max(_DEFAULT_TURNS, _TURNS_A_TASK * written)
    return value and max(value, run.raised_limits.get(name, 0))


def reached(state: State) -> dict[str, str]:
    """The limits that stop new turns until a person raises them, each with its explanation."""
    run, found = state.run, {}
    turns, budget = limit(state, "max_turns"), limit(state, "budget_usd")
    if turns and run.turns >= turns:
        found["max_turns"] = f"The run has used its {turns:g} agent turns (max_turns)."
    if budget and (run.usage.cost_usd or 0) >= budget:
        spent = f"{'an estimated ' * run.usage.estimated}${run.usage.cost_usd:.2f}"
        found["budget_usd"] = f"The run has spent {spent} of ${budget:g} (budget_usd)."
    return found


def too_deep(state: State, task: Task) -> bool:
    depth = limit(state, "max_depth") or 0
    return task.plans and task.scope is not None and state.scope_of(task).depth >= depth


def _daily_budget(state: State) -> float | None:
    run = state.run
    budget = run.board_budget_per_day or run.config.budget_usd_per_day
    return budget if run.shape == "board" else None


def spent_for_today(state: State) -> bool:
    run = state.run
    if run.shape != "board" or run.day != state.now // DAY:
        return False
    turns = run.board_turns_per_day or run.config.max_turns_per_day
    return run.turns_today >= turns or run.cost_today >= (_daily_budget(state) or float("inf"))


def remaining_budget(state: State) -> float | None:
    run, left = state.run, []
    if budget := limit(state, "budget_usd"):
        left.append(budget - (run.usage.cost_usd or 0))
    if daily := _daily_budget(state):
        left.append(daily - (run.cost_today if run.day == state.now // DAY else 0))
    return max(0.0, min(left)) if left else None


def _start_day(state: State) -> None:
    run = state.run
    if run.day != state.now // DAY:
        run.day, run.turns_today, run.cost_today = int(state.now // DAY), 0, 0.0


def count_turn(state: State) -> None:
    _start_day(state)
    state.run.turns += 1
    state.run.turns_today += 1


def refund_turn(state: State) -> None:
    state.run.turns -= 1
    state.run.turns_today = max(0, state.run.turns_today - 1)


def count_usage(state: State, task: Task, attempt: Attempt, outcome: Outcome) -> None:
    _start_day(state)
    run, usage = state.run, outcome.usage
    attempt.usage += usage
    run.usage += usage
    run.cost_today += usage.cost_usd or 0
    task.uncounted += outcome.is_uncounted
    run.uncounted += outcome.is_uncounted
