"""Rate limits: pausing an agent, running fewer of its turns at once, and widening again."""

from baton.model.agent import Failure
from baton.model.effects import Turn
from baton.model.state import State
from baton.rules import inbox, routing
from baton.rules.phrases import duration

_BRIEF_PAUSE = 60.0
LONGEST_BACKOFF = 900.0
_HOUR = 3600.0
# How long an agent may be paused before a person is told. A limit that says when it ends gets
# longer, because waiting out a subscription's five-hour window is routine.
_PATIENCE = _HOUR
_PATIENCE_WITH_RESET_TIME = 6 * _HOUR


def pause(state: State, turn: Turn, failure: Failure) -> None:
    """Pause the agent across the run, and allow it only as many turns as it has in flight."""
    throttle = routing.throttle(state, turn.agent)
    resets_at = failure.resets_at or 0.0
    # A limit that resets much later is a spent quota, which running fewer at once would not help.
    # The same goes for any limit with a reset time that a lone turn meets.
    others = routing.in_flight(state)[turn.agent]
    if resets_at <= state.now + (_BRIEF_PAUSE if others else 0):
        accepted = max(1, others)
        if throttle.width and throttle.streak:
            throttle.patience *= 2
        throttle.width = min(accepted, throttle.width or accepted)
    throttle.streak = 0
    # Turns that were in flight together are refused together, and count as one refusal.
    if turn.at < throttle.until and resets_at <= throttle.until:
        return
    until = resets_at if resets_at > state.now else state.now + throttle.backoff
    throttle.paused_for += until - max(throttle.until, state.now)
    throttle.until, throttle.backoff = until, min(throttle.backoff * 2, LONGEST_BACKOFF)
    wait = until - state.now
    sooner = "; `baton run` tries it again at once" if wait > LONGEST_BACKOFF else ""
    state.attention(f"{turn.agent} is rate-limited, and paused for {duration(wait)}{sooner}")
    if throttle.paused_for > (_PATIENCE_WITH_RESET_TIME if resets_at else _PATIENCE):
        text = (
            f"The agent {turn.agent} is rate-limited, with {throttle.paused_for / _HOUR:.0f} h of "
            f"pause in all: {failure.error}\n\nBaton goes on trying it by itself. If you raise "
            "the limit or add a `fallback` in baton.toml, answer to try again at once."
        )
        inbox.ask(state, "pause", turn.agent, text)


def end(state: State, agent: str) -> None:
    """Let the agent be tried now, as if it had never been paused."""
    throttle = routing.throttle(state, agent)
    throttle.until, throttle.backoff = min(throttle.until, state.now), 1.0
    throttle.paused_for = 0.0
    inbox.withdraw(state, "pause", agent)


def follow_others(state: State, paused: dict[str, float]) -> None:
    """A limit is the account's, so a pause that one run begins or ends does so in all of them."""
    for agent, until in state.run.others.paused.items():
        if agent not in paused and state.now < routing.throttle(state, agent).until <= until:
            end(state, agent)
    for agent, until in paused.items():
        throttle = routing.throttle(state, agent)
        if until > throttle.until:
            throttle.until = until
            if agent in state.run.agents:
                wait = duration(until - state.now)
                state.attention(f"{agent} is rate-limited in another run, and paused for {wait}")


def on_success(state: State, agent: str) -> None:
    throttle = state.run.throttles.get(agent)
    if throttle is None:
        return
    # A turn that began before a pause may end well during it, which does not lift the limit.
    if throttle.until <= state.now:
        end(state, agent)
    throttle.backoff = 1.0
    throttle.streak += 1
    if throttle.width and throttle.streak % (throttle.patience * throttle.width) == 0:
        wider = throttle.width + 1
        throttle.width = wider if wider < state.run.config.max_parallel else None
