"""Edits to a plan or a board that meet a task at an awkward moment."""

import pytest
from msgspec.structs import replace

from baton.errors import BatonError
from baton.model import events
from baton.model.agent import Outcome
from baton.model.effects import Merge
from baton.model.jobs import TurnResult
from baton.model.plan import Plan, TaskSpec
from baton.model.replies import Handoff
from baton.model.tallies import GuardReport
from baton.rules import plans
from tests.rules.test_gates import alter, worker
from tests.rules.test_lines import ONE, board, edit
from tests.rules.world import World, planned


def edit_task(world, name, **fields):
    plan = plans.current(world.state, world.state.root)
    specs = [replace(each, **fields) if each.name == name else each for each in plan.tasks]
    world.send(events.EditPlan(replace(plan, tasks=specs)))


def hand_off(world, key, *specs):
    turn = world.turn_of(key)
    plan = replace(world.plan_of(turn), tasks=list(specs))
    world.send(world.ending(turn, plan=plan, handoff=Handoff("success")))


def delete_a_test(world):
    alter(world, Merge, lambda _, event: setattr(event, "guarded", GuardReport(removed=["test"])))


def test_a_subplanner_that_awaits_a_repair_is_given_both_new_work_and_new_terms():
    world = planned(TaskSpec("s", "subplanner", "Goal", checks=["own"]))
    hand_off(world, "s", worker())
    world.succeed("s/a", "bad")
    world.settle()
    world.send(events.SetAndon(True))
    hand_off(world, "s", worker())
    world.settle()
    world.send(events.Spawn(worker("b"), "s"))
    assert world.state.tasks["s"].phase == "queued"
    edit_task(world, "s", checks=[])
    world.send(events.SetAndon(False))
    world.succeed("s/b")
    world.settle()
    hand_off(world, "s", worker())
    world.settle()
    assert world.state.run.status == "done"


def test_a_subplanner_stays_one_although_its_first_turn_was_withdrawn():
    world = planned(TaskSpec("s", "subplanner", "Goal"))
    world.send(events.SetAndon(True))
    withdrawn = TurnResult(outcome=Outcome(), withdrawn=True)
    world.send(events.TurnEnded(world.turn_of("s").id, withdrawn))
    with pytest.raises(BatonError, match="its type and target stay"):
        edit_task(world, "s", type="worker")


def test_a_round_whose_changes_to_tests_are_being_judged_is_held_to_its_new_paths():
    world = board(ONE)
    world.send(world.returning(world.turn_of("x"), tests_changed="It was wrong."))
    delete_a_test(world)
    assert world.state.tasks["x"].phase == "verifying"
    edit(world, ONE.replace("}", ', paths_forbidden = ["good*"]}'))
    world.settle()
    assert world.evidence("x")[-1] == "paths: failed"


def test_a_return_that_an_edit_makes_meaningless_gets_another_round():
    other = ONE.replace("lines.x", "lines.y")
    world = board(ONE + other)
    world.send(world.returning(world.turn_of("x"), "handoff", "waiting", "y"))
    edit(world, ONE.replace('"code"', '"y"') + other)
    world.settle()
    assert world.state.lines["x"].round == 2


def test_the_judge_of_a_commit_that_has_been_replaced_cannot_be_respawned():
    world = planned("a")
    world.send(world.ending(world.turn_of("a"), handoff=Handoff("success", tests_changed="Why")))
    delete_a_test(world)
    edit_task(world, "a", scoped_goal="Another goal")
    with pytest.raises(BatonError, match="no longer waits for it"):
        world.send(events.Respawn("judge-tests-1"))


def test_tasks_that_the_user_adds_before_the_first_draft_wait_for_approval_too():
    world = World(planner=True, approve=True)
    mine = Plan(goal="Mine", root_slug="job", tasks=[TaskSpec("a", "worker", "Goal")])
    world.send(events.EditPlan(mine))
    assert list(world.state.tasks) == ["root"]
    assert [note.kind for note in world.state.tasks["root"].notes] == ["redraft"]
    turn = world.turn_of("root")
    world.send(world.ending(turn, plan=replace(mine, goal="Goal")))
    assert world.state.root.draft_plan.goal == "Mine"
