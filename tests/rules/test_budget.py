"""How the budget is shared among turns."""

import random

import pytest

from baton.model import events
from baton.model.agent import Usage
from baton.model.effects import Turn
from baton.model.plan import Plan, TaskSpec
from baton.model.records import Attention
from baton.model.replies import Handoff
from baton.rules import limits
from tests.rules.world import World


def planned(*specs, **settings):
    world = World(**settings)
    specs = [TaskSpec(each, "worker", "Goal") if isinstance(each, str) else each for each in specs]
    world.send(events.EditPlan(Plan(goal="Goal", root_slug="job", tasks=specs)))
    world.settle()
    return world


def shares(world):
    return [turn.budget_usd for turn in world.pending(Turn)]


@pytest.mark.parametrize(
    ("tasks", "budget", "expected"),
    [(1, 10, [5]), (2, 9, [3, 3]), (9, 10, [2.5] * 4), (4, 2.5, [1, 1]), (4, 0.5, [0.5])],
)
def test_turns_that_start_together_share_what_remains(tasks, budget, expected):
    assert shares(planned(*(f"t{n}" for n in range(tasks)), budget_usd=budget)) == expected


def test_a_turn_does_not_share_with_tasks_that_wait_for_it():
    world = planned("a", TaskSpec("b", "worker", "Goal", depends_on=["a"]), budget_usd=10)
    assert shares(world) == shares(planned("a", budget_usd=10))


def test_work_that_is_added_does_not_wait_for_a_lone_turn():
    world = planned("a", budget_usd=8)
    for name in "bcd":
        world.send(events.Spawn(TaskSpec(name, "worker", "Goal")))
    assert shares(world) == [4, 2, 1, 1]


def test_a_turn_that_uses_up_its_share_goes_on_with_what_others_left():
    world = planned("a", "b", budget_usd=10, max_parallel=2)
    world.send(world.ending(world.turn_of("a"), failure="budget", cost=4.99995))
    assert (world.state.tasks["a"].phase, world.state.inbox) == ("queued", {})
    world.send(world.ending(world.turn_of("b"), cost=1, handoff=Handoff("success")))
    turn = world.turn_of("a")
    assert turn.session and [note.about for note in turn.notes] == ["budget"]
    assert (world.state.tasks["a"].attempt.number, world.state.run.turns) == (1, 2)


def test_a_lower_cap_of_the_agents_own_is_for_the_user():
    world = planned("a", budget_usd=10)
    world.send(world.ending(world.turn_of("a"), failure="budget", cost=1))
    assert list(world.state.inbox) == ["agent:one"]


@pytest.mark.parametrize("seed", range(20))
def test_turns_in_flight_never_have_more_than_remains(seed):
    rng = random.Random(seed)
    budget = rng.choice([0.7, 3, 10, 60])
    world = planned(*(f"t{n}" for n in range(12)), budget_usd=budget, max_parallel=5)
    while effects := world.pending():
        assert sum(shares(world)) <= limits.remaining_budget(world.state) + 1e-9
        effect, cost = rng.choice(effects), rng.uniform(0, 3)
        if not isinstance(effect, Turn):
            world.send(world.carry_out(effect))
        elif cost < effect.budget_usd:
            world.send(world.ending(effect, cost=cost, handoff=Handoff("success")))
        else:
            world.send(world.ending(effect, failure="budget", cost=effect.budget_usd))
    spent = limits.remaining_budget(world.state) == 0
    assert world.state.run.status == "done" or (spent and "limit:budget_usd" in world.state.inbox)


def test_a_model_with_no_price_is_named_once_and_holds_up_nobody():
    world = planned("a", "b", "c", budget_usd=1)
    ended = world.ending(world.turn_of("a"), handoff=Handoff("success"))
    ended.result.outcome.usage = Usage(1000, 10)
    world.send(ended)
    assert shares(world) == [None, None]
    assert sum("give `prices`" in each.message for each in world.records(Attention)) == 1
