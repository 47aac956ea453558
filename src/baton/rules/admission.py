"""Turns on other hosts, which may wait long between being chosen and being started.

    awaited -> offered -> given      it runs, and from now on counts as a local turn does
                       -> refused    the engine takes it back, and its task is queued again

Whether a turn may start is decided again when a host offers it a slot. Until then it has no share
of the budget, is not counted, and keeps a `max_parallel` slot only for a moment.
"""

from baton.model.effects import Turn
from baton.model.state import State
from baton.rules import holds, routing, turns


def on_host_found(state: State, turn_id: str) -> None:
    turn = state.outbox.get(turn_id)
    if isinstance(turn, Turn) and turn.admission == "awaited":
        turn.admission = "offered"
        state.outbox.put(turn.id, turn)


def decide(state: State, *, start: bool) -> None:
    """Start or refuse each turn that has an offer."""
    for turn in routing.awaiting_hosts(state):
        if turn.admission != "offered":
            continue
        busy = routing.in_flight(state)
        has_slot = busy.total() < state.run.config.max_parallel
        wanted = start and not state.is_abandoned(turn) and not holds.halted(state)
        if has_slot and wanted and routing.choose(state, (turn.agent,), busy):
            turns.admit(state, turn)
        else:
            turn.admission = "refused"
        state.outbox.put(turn.id, turn)
