"""Limits on the whole run. Reaching one asks in the inbox, but a daily one pauses the run."""

import re
from typing import NamedTuple

from baton.errors import BatonError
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


def read(state: State, name: str, answer: str) -> float:
    """A person's answer as a higher limit. A comma is taken only between thousands."""
    text, now = answer.strip().removeprefix("$"), limit(state, name) or 0
    if "," in text and not re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        raise BatonError(f"{answer} is ambiguous. Write it with no comma, and a point for cents.")
    number, in_dollars = text.replace(",", ""), name == "budget_usd"
    digits = number.replace(".", "", 1) if in_dollars else number
    if not digits.isdecimal() or not now < float(number) < float("inf"):
        kind = "number" if in_dollars else "whole number"
        raise BatonError(f"Answer with a {kind} above {now:g}, or raise {name} in baton.toml.")
    return float(number)


def described(name: str, value: float) -> str:
    if name == "budget_usd":
        return f"The budget is now ${value:,.2f}"
    return f"{name} is now {value:,.0f}"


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


def today(state: State) -> int:
    return int(state.now // DAY)


def shared_budget(state: State) -> float | None:
    """The repository's daily budget, unless this is a board with one of its own."""
    return None if state.run.board_budget_per_day else state.run.config.budget_usd_per_day


class Pot(NamedTuple):
    """What remains of one budget, and the claim that other runs have on that."""

    remaining: float
    held_by_others: float = 0.0
    runs: int = 1


def _daily_pot(state: State) -> Pot | None:
    run, others = state.run, state.run.others
    spent = run.cost_today if run.day == today(state) else 0.0
    if budget := shared_budget(state):
        spent += others.spent if others.day == today(state) else 0.0
        return Pot(max(0.0, budget - spent), others.held, others.at_work + 1)
    return Pot(max(0.0, run.board_budget_per_day - spent)) if run.board_budget_per_day else None


def pots(state: State) -> list[Pot]:
    """The budgets that a turn is paid from."""
    own, daily = limit(state, "budget_usd"), _daily_pot(state)
    found = [Pot(max(0.0, own - (state.run.usage.cost_usd or 0)))] if own else []
    return [*found, daily] if daily else found


def spent_for_today(state: State) -> bool:
    run, pot = state.run, _daily_pot(state)
    turns = run.board_turns_per_day or run.config.max_turns_per_day
    out_of_turns = run.shape == "board" and run.day == today(state) and run.turns_today >= turns
    return out_of_turns or (pot is not None and not pot.remaining)


def remaining_budget(state: State) -> float | None:
    return min((pot.remaining for pot in pots(state)), default=None)


def _start_day(state: State) -> None:
    run = state.run
    if run.day != today(state):
        run.day, run.turns_today, run.cost_today = today(state), 0, 0.0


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
