"""Turns that wait for a host: they hold nothing, and start only if they still may."""

import pytest

from baton.model import events
from baton.model.agent import Outcome
from baton.model.config import TemporalConfig
from baton.model.effects import Turn
from baton.model.jobs import TurnResult
from baton.model.plan import TaskSpec
from baton.model.replies import Handoff
from baton.rules import holds, promises
from tests.rules.world import planned

HOSTS = TemporalConfig(address="127.0.0.1:7233")


def found(world, key):
    return events.HostFound(world.turn_of(key).id)


def started(world):
    return [turn.task for turn in world.pending(Turn) if turn.admission == "given"]


def test_turns_that_no_host_takes_hold_no_slot_no_money_and_none_of_max_turns():
    rare = [TaskSpec(name, "worker", "Goal", agent="rare") for name in "abc"]
    world = planned(*rare, "x", "y", temporal=HOSTS, max_parallel=2, budget_usd=2, max_turns=3)
    assert [turn.task for turn in world.pending(Turn)] == ["a", "b"]
    world.wait()
    assert [turn.task for turn in world.pending(Turn)] == ["a", "b", "x", "y"]
    assert promises.standing(world.state, world.state.tasks["c"]).why == "waits for a host for rare"

    world.send(found(world, "x"), found(world, "y"))
    assert started(world) == ["x", "y"]
    assert [world.turn_of(key).budget_usd for key in "xy"] == [1, 1]
    assert world.state.run.turns == 2


def test_a_host_that_comes_late_does_not_take_the_run_past_max_parallel():
    rare = TaskSpec("a", "worker", "Goal", agent="rare")
    world = planned(rare, "x", temporal=HOSTS, max_parallel=1)
    world.wait()
    world.send(found(world, "x"))
    assert holds.held_turns(world.state) == []
    world.send(found(world, "a"))
    assert started(world) == ["x"]
    assert holds.held_turns(world.state) == [world.turn_of("a")]


@pytest.mark.parametrize("hold", ["budget", "max_turns", "pause", "Andon"])
def test_the_slot_that_a_turn_frees_is_not_used_past_what_that_turn_brought_about(hold):
    turns = 1 if hold == "max_turns" else None
    world = planned("a", "b", temporal=HOSTS, budget_usd=10, max_turns=turns)
    world.send(found(world, "a"))
    ending = world.ending(
        world.turn_of("a"),
        failure="rate-limit" if hold == "pause" else None,
        cost=10 if hold == "budget" else 1,
        handoff=Handoff("success"),
    )
    andon = [events.SetAndon(True, "Stop")] if hold == "Andon" else []
    world.send(ending, found(world, "b"), *andon)
    assert started(world) == []

    counted, waiting = world.state.run.turns, world.turn_of("b")
    assert holds.held_turns(world.state) == [waiting]
    world.send(events.TurnEnded(waiting.id, TurnResult(outcome=Outcome(), withdrawn=True)))
    assert (world.state.tasks["b"].phase, world.state.run.turns) == ("queued", counted)
