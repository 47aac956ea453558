"""Sharing out the budget, so that the turns in flight are never given more than remains of it."""

from baton.model.agent import Failure, Outcome
from baton.model.effects import Turn
from baton.model.state import State
from baton.rules import limits, routing

# Dollars. A turn with less would spend most of it on reading its context.
_SMALLEST_SHARE = 1.0
# Agents are told their share to four decimal places.
_ROUNDING = 1e-4


def held(state: State) -> float:
    """What the run's turns in flight have been given."""
    return sum(turn.budget_usd or 0.0 for turn in routing.running(state))


def _unshared(state: State, pot: limits.Pot) -> float:
    return pot.remaining - pot.held_by_others - held(state)


def is_shared_out(state: State) -> bool:
    """Whether a new turn must wait for those in flight to give back what they do not spend."""
    return any(
        pot.remaining and _unshared(state, pot) < min(pot.remaining, _SMALLEST_SHARE)
        for pot in limits.pots(state)
    )


def is_with_others(state: State) -> bool:
    return bool(state.run.others.held) and is_shared_out(state)


def share(state: State, agent: str, model: str | None) -> float | None:
    """What a turn may spend as it starts. It shares with the turns that may start beside it."""
    pots = limits.pots(state)
    if not pots or model in routing.throttle(state, agent).unpriced_models:
        return None
    return min(_share_of(state, pot) for pot in pots)


def _share_of(state: State, pot: limits.Pot) -> float:
    unshared, running = _unshared(state, pot), len(routing.running(state))
    slots = state.run.config.max_parallel - running
    # Work in the gates is about to need a repair, or to let its dependents start.
    rivals = sum(len(state.in_phase[phase]) for phase in ("queued", "gating", "landing"))
    rivals += len(routing.awaiting_hosts(state))
    # One more may come that nobody foresaw, such as after an answer.
    starting = min(slots, rivals + 1)
    # Other runs and the turns in flight may need more too, so this one gets an even part at most.
    even = min(unshared / starting, pot.remaining / pot.runs / (starting + running))
    return max(even, min(unshared, _SMALLEST_SHARE))


def used_up(turn: Turn, failure: Failure, cost: float | None) -> bool:
    """Whether the turn ended only because it had spent its share."""
    # A turn that an earlier version of Baton started reports this as a set-up failure.
    if turn.budget_usd is None or failure.mode not in ("budget", "setup"):
        return False
    return (cost or 0) >= turn.budget_usd - _ROUNDING


def learn_pricing(state: State, turn: Turn, outcome: Outcome) -> None:
    """A model whose cost is unknown cannot spend a share, so it is given none from now on."""
    if turn.budget_usd is None or outcome.failure or outcome.usage.cost_usd is not None:
        return
    unpriced = routing.throttle(state, turn.agent).unpriced_models
    if turn.model not in unpriced:
        unpriced.append(turn.model)
        why = "it reports no tokens"
        if outcome.usage.input_tokens:
            why = f"give `prices` in [agents.{turn.agent}] of baton.toml"
        model = turn.model or "its default model"
        state.attention(f"the budget cannot count {turn.agent} on {model}: {why}")
