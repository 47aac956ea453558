"""The landing queue and the failure policy, on the pure rules."""

import random

import pytest
from msgspec.structs import replace

from baton.model import events
from baton.model.agent import Failure
from baton.model.config import RoleConfig
from baton.model.effects import Check, Merge, Turn
from baton.model.plan import Plan, TaskSpec
from baton.model.records import Attention
from baton.model.replies import Handoff
from baton.rules import limits
from tests.rules.world import World, planned


def fail(world, mode, key="a"):
    world.send(world.ending(world.turn_of(key), failure=mode))
    if world.state.tasks[key].phase == "queued" and world.state.run.wake_at:
        world.wait()


@pytest.mark.parametrize("seed", range(20))
def test_bisection_blames_exactly_the_bad_tasks(seed):
    rng = random.Random(seed)
    names = [f"t{n}" for n in range(rng.randint(2, 32))]
    bad = set(rng.sample(names, rng.randint(1, min(3, len(names)))))
    world = planned(*names, check="check", task_check="lenient", max_parallel=32)
    for name in names:
        world.succeed(name, "bad" if name in bad else "good")
    while effects := [each for each in world.pending() if not isinstance(each, Turn)]:
        event = world.carry_out(effects[0])
        if isinstance(effects[0], Check) and effects[0].purpose == "gate":
            event.result.runs[0].code = 0
        world.send(event)
        assert world.is_green(world.state.root.tip)
    assert {key for key, task in world.state.tasks.items() if task.phase != "done"} == bad


def test_slow_gates_that_end_one_by_one_still_land_in_few_batches():
    world = planned(*(f"t{n}" for n in range(32)), check="check", max_parallel=32)
    for key in list(world.state.tasks):
        world.succeed(key)
    landings = 0
    while effects := world.pending():
        checks = [each for each in effects if isinstance(each, Check)]
        if checks == effects:
            world.now += 600
            landings += sum(check.purpose == "landing" for check in checks)
        world.send(*(world.carry_out(e) for e in effects if checks == effects or e not in checks))
    assert world.state.run.status == "done"
    assert landings <= 4


def test_a_conflict_with_a_moving_tip_is_never_counted():
    world = planned("a")
    for round_ in range(8):
        world.send(events.Sync(world.commit({f"good {round_}"})))
        world.settle()
        world.succeed("a")
        world.send(world.carry_out(world.pending()[0], conflict=True))
        assert world.state.tasks["a"].strikes.repairs == 0
    for _ in range(3):
        world.succeed("a")
        world.send(world.carry_out(world.pending()[0], conflict=True))
    assert world.state.tasks["a"].stuck.reason == "conflict"


@pytest.mark.parametrize(
    ("mode", "turns"),
    [("network-drop", 3), ("unknown", 2), ("tool-error", 1), ("cap-hit", 1), ("oom", 1)],
)
def test_each_failure_mode_gets_its_retries(mode, turns):
    world = planned("a")
    for _ in range(turns):
        assert not world.state.inbox
        fail(world, mode)
    assert mode in world.state.inbox["decision:a"].text


def test_max_attempts_caps_retries():
    world = planned(TaskSpec("a", "worker", "Goal", max_attempts=1))
    fail(world, "network-drop")
    assert world.state.tasks["a"].phase == "stuck"


@pytest.mark.parametrize("mode", ["tool-error", "rate-limit"])
def test_a_fallback_takes_over(mode):
    world = planned("a", roles={"worker": RoleConfig(model="big", fallback=["two"])})
    fail(world, mode)
    assert (world.turn_of("a").agent, world.turn_of("a").model) == ("two", None)


def test_a_rate_limit_costs_nothing_and_backs_off():
    world, pauses = planned("a"), []
    for _ in range(5):
        before = world.now
        fail(world, "rate-limit")
        pauses.append(world.now - before)
    assert pauses == [1, 2, 4, 8, 16]
    assert (world.state.run.turns, world.state.tasks["a"].attempt.number) == (1, 1)


def test_a_narrowed_agent_widens_again():
    world = planned(*(f"t{n}" for n in range(40)), max_parallel=4)
    for turn in world.pending(Turn)[1:]:
        world.send(world.ending(turn, failure="rate-limit"))
    world.wait()
    widths = []
    while turns := world.pending(Turn):
        widths.append(len(turns))
        world.succeed(turns[0].task)
        world.settle()
    assert (widths[0], max(widths)) == (1, 4)


def test_a_setup_failure_holds_the_agent_and_asks_once():
    world = planned("a", "b", "c", max_parallel=2)
    world.send(*(world.ending(turn, failure="setup") for turn in world.pending(Turn)))
    assert (list(world.state.inbox), world.pending()) == (["agent:one"], [])
    world.send(events.Answer("q1", "Mended."))
    assert len(world.pending(Turn)) == 2


def test_a_model_that_the_agent_lacks_falls_back_with_one_warning():
    specs = [TaskSpec(name, "worker", "Goal", model="foreign") for name in "abc"]
    world = planned(*specs, max_parallel=2, roles={"worker": RoleConfig(model="ours")})
    world.send(*(world.ending(turn, failure="unknown-model") for turn in world.pending(Turn)))
    assert [turn.model for turn in world.pending(Turn)] == ["ours", "ours"]
    assert sum("has no model" in each.message for each in world.records(Attention)) == 1
    fail(world, "unknown-model")
    assert list(world.state.inbox) == ["agent:one"]


def test_the_budget_stops_new_turns_until_it_is_raised():
    world = planned("a", "b", max_parallel=1, budget_usd=5.0)
    assert world.turn_of("a").budget_usd == 5
    world.send(world.ending(world.turn_of("a"), cost=5.5, handoff=Handoff("success")))
    world.settle()
    assert (world.state.run.status, list(world.state.inbox)) == ("waiting", ["limit:budget_usd"])
    world.send(events.Answer("q1", "$8"))
    assert world.turn_of("b").budget_usd == 2.5


def test_a_plan_that_the_user_wrote_gets_five_turns_a_task():
    world = planned(*(f"t{n}" for n in range(250)), max_parallel=250)
    assert len(world.pending(Turn)) == 250


def test_no_turn_starts_while_the_landing_queue_is_full():
    world = planned(*(f"t{n}" for n in range(60)))
    while turns := world.pending(Turn):
        world.succeed(turns[0].task)
        world.send(*(world.carry_out(each) for each in world.pending(Merge) if each.task))
    assert 32 <= len(world.state.in_phase["landing"]) <= 36
    world.settle()
    assert len(world.pending(Turn)) == 4


def test_a_task_whose_goal_changes_mid_turn_hears_of_it_before_it_lands():
    world = planned("a")
    edited = Plan(goal="Goal", root_slug="job", tasks=[TaskSpec("a", "worker", "Another goal")])
    world.send(events.EditPlan(edited))
    world.succeed("a")
    assert "Another goal" in world.turn_of("a").notes[0].text


def test_a_slot_is_kept_for_a_long_chain_only_for_the_moment_that_landing_should_take():
    chain = [TaskSpec(f"c{n}", "worker", "Goal", depends_on=[f"c{n - 1}"][:n]) for n in range(4)]
    world = planned("alone", *chain, max_parallel=1)
    world.succeed("c0")
    world.settle()
    assert [turn.task for turn in world.pending(Turn)] == ["c1"]
    world.succeed("c1")
    world.wait()
    assert [turn.task for turn in world.pending(Turn)] == ["alone"]


def refuse(world, turn, seconds):
    event = world.ending(turn)
    event.result.outcome.failure = Failure("rate-limit", "Slow down.", world.now + seconds)
    world.send(event)


@pytest.mark.parametrize(("seconds", "width"), [(1, 2), (3600, 4)])
def test_a_brief_retry_after_narrows_the_agent_and_a_spent_quota_does_not(seconds, width):
    world = planned(*"abcdef", max_parallel=4)
    for turn in world.pending(Turn)[2:]:
        refuse(world, turn, seconds)
    world.wait()
    assert len(world.pending(Turn)) == width


def test_running_again_ends_a_long_pause():
    world = planned("a")
    refuse(world, world.turn_of("a"), 5 * 86400)
    assert not world.pending(Turn)
    world.restart()
    assert world.pending(Turn)


def test_a_fallback_whose_tools_fail_hands_back_to_the_first_agent():
    world = planned("a", roles={"worker": RoleConfig(fallback=["two"])})
    world.send(world.ending(world.turn_of("a"), failure="rate-limit"))
    assert world.turn_of("a").agent == "two"
    fail(world, "tool-error")
    assert world.turn_of("a").agent == "one"


def test_a_turn_that_meets_a_budget_which_has_since_been_raised_goes_on():
    world = planned("a", "b", "c", max_parallel=2, budget_usd=10.0)
    world.send(world.ending(world.turn_of("a"), cost=11, handoff=Handoff("success")))
    world.send(events.Answer("q1", "50"))
    world.send(world.ending(world.turn_of("b"), cost=5.1, failure="setup"))
    assert (list(world.state.inbox), world.state.tasks["b"].phase) == ([], "running")


def test_a_budget_that_an_answer_raised_can_be_lowered_in_the_settings():
    world = planned("a", "b", max_parallel=1, budget_usd=1.0)
    world.send(world.ending(world.turn_of("a"), cost=1.5, handoff=Handoff("success")))
    world.send(events.Answer("q1", "500"))
    world.restart()
    assert limits.remaining_budget(world.state) == 498.5
    world.config = replace(world.config, budget_usd=2.0)
    world.restart()
    assert limits.remaining_budget(world.state) == 0.5


def test_a_planner_whose_session_goes_on_is_told_that_its_edits_were_lost():
    world = World(planner=True)
    world.settle()
    for _ in range(2):
        fail(world, "rate-limit", "root")
    assert [note.kind for note in world.turn_of("root").notes] == ["crash"]
