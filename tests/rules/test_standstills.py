"""A run that is getting nowhere says so: long pauses, and planners that overflow or go round."""

import pytest
from msgspec.structs import replace

from baton.model import events
from baton.model.agent import Failure
from baton.model.config import RoleConfig
from baton.model.plan import Decision, Plan, TaskSpec
from baton.model.replies import Handoff
from baton.model.team import CiFailed
from baton.rules.planners import MAX_IDLE_WAKES
from tests.rules.world import World, planned

HOUR = 3600


def with_one_task(**settings):
    world = World(**settings)
    tasks = [TaskSpec("a", "worker", "Goal")]
    world.send(events.EditPlan(Plan(goal="Goal", root_slug="job", tasks=tasks)))
    world.settle()
    return world


def refuse(world, resets_in=None):
    ended = world.ending(world.turn_of("a"), "none")
    ended.result.outcome.failure = Failure(
        "rate-limit", "Full.", resets_in and world.now + resets_in
    )
    world.send(ended)


@pytest.mark.parametrize(("resets_in", "hours"), [(None, 1), (-60, 6), (600, 6)])
def test_a_pause_that_goes_on_is_in_the_inbox_until_the_agent_works(resets_in, hours):
    world = with_one_task()
    began = world.now
    while not world.state.inbox:
        assert world.now - began <= hours * HOUR
        refuse(world, resets_in)
        world.wait()
    assert world.now - began > hours * HOUR
    assert "Full." in world.state.inbox["pause:one"].text
    world.succeed("a")
    assert not world.state.inbox


def test_a_five_hour_limit_is_waited_out_and_a_weekly_one_is_told_at_once():
    world = with_one_task()
    refuse(world, 5 * HOUR)
    assert not world.state.inbox
    world.wait()
    refuse(world, 100 * HOUR)
    world.send(events.Answer(world.state.inbox["pause:one"].id, "Raised."))
    assert world.state.tasks["a"].phase == "running"


def test_a_run_that_a_fallback_finishes_is_done_in_spite_of_the_pause():
    world = with_one_task(roles={"worker": RoleConfig(fallback=["two"])})
    refuse(world, 100 * HOUR)
    world.succeed("a")
    world.settle()
    assert (world.state.run.status, world.state.inbox) == ("done", {})


def root_turn(world):
    return world.state.outbox[world.state.root_planner.effect]


def plan(world, *added, retry=()):
    turn = root_turn(world)
    now = world.plan_of(turn)
    tasks = [*now.tasks, *(TaskSpec(name, "worker", "Goal") for name in added)]
    decisions = [Decision(name, "retry", "Try again.") for name in retry]
    world.send(world.ending(turn, "none", plan=replace(now, tasks=tasks, decisions=decisions)))
    world.settle()


def block(world, key):
    world.send(world.ending(world.turn_of(key), handoff=Handoff("blocked")))


def with_a_planner(*names):
    world = World(planner=True)
    world.settle()
    plan(world, *names)
    return world


def test_a_planner_that_overflows_gets_one_fresh_start_with_its_news():
    world = with_a_planner("a")
    block(world, "a")
    assert root_turn(world).session
    world.send(world.ending(root_turn(world), failure="cap-hit"))
    fresh = root_turn(world)
    assert (fresh.session, [note.kind for note in fresh.notes]) == (None, ["decision", "crash"])
    world.send(world.ending(fresh, failure="cap-hit"))
    assert "larger context" in world.state.inbox[f"decision:{fresh.task}"].text


def going_round(*others):
    world = with_a_planner("a", *others)
    for _ in range(MAX_IDLE_WAKES):
        block(world, "a")
        assert not world.state.inbox
        plan(world, retry=["a"])
    block(world, "a")
    return world


def test_a_planner_that_gets_nothing_landed_waits_for_a_person():
    world = going_round()
    (question,) = world.state.inbox.values()
    assert "- a: It handed off as blocked." in question.text
    assert (world.state.run.status, world.pending()) == ("waiting", [])
    world.send(events.Answer(question.id, "Drop it."))
    assert [note.kind for note in root_turn(world).notes] == ["answer", "decision"]


def test_work_that_lands_meanwhile_withdraws_the_question():
    world = going_round("slow")
    assert world.state.inbox
    world.succeed("slow")
    world.settle()
    assert not world.state.inbox
    assert root_turn(world)


def test_a_planner_mends_its_broken_check_although_a_subplanner_outranks_it():
    world = World(planner=True)
    world.settle()
    specs = [TaskSpec("s", "subplanner", "Goal"), TaskSpec("a", "worker", "Goal", depends_on=["s"])]
    turn = root_turn(world)
    world.send(world.ending(turn, plan=replace(world.plan_of(turn), tasks=specs, check="chek")))
    while world.state.root.effect:
        event = world.carry_out(world.state.outbox[world.state.root.effect])
        event.result.runs[0].code = 127
        world.send(event)
    assert [note.kind for note in root_turn(world).notes] == ["invalid"]


def test_a_planner_signs_off_when_the_check_that_it_waits_for_is_taken_back():
    world = with_a_planner("a")
    world.succeed("a")
    world.settle()
    turn = root_turn(world)
    plan = world.plan_of(turn)
    world.send(world.ending(turn, plan=replace(plan, check="new"), handoff=Handoff("success")))
    world.send(events.EditPlan(plan))
    world.settle()
    assert world.state.run.status == "done"


def test_a_task_goes_on_when_a_reopened_one_makes_its_verifier_wait_for_it():
    world = planned(
        "a",
        "c",
        TaskSpec("b", "worker", "Goal", depends_on=["a"]),
        TaskSpec("v", "verifier", "Goal", verifies="a", depends_on=["b", "c"]),
    )
    for key in "ab":
        world.succeed(key)
        world.settle()
    tasks = world.state.tasks
    world.send(CiFailed("a", tasks["a"].commit, "CI failed.", ""))
    world.succeed("a")
    world.settle()
    assert tasks["a"].phase == "verifying"
    world.send(CiFailed("b", tasks["b"].commit, "CI failed.", ""))
    assert tasks["a"].phase == "landing"
