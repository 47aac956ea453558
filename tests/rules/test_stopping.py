"""A run that is stopped asks nothing, and can be taken up again."""

import pytest

from baton.model import events
from baton.model.effects import Check, Move
from baton.model.jobs import CommandRun
from baton.model.plan import TaskSpec
from tests.rules.test_lines import ONE, board, edit, say
from tests.rules.world import World, planned

OTHER = ONE.replace("lines.x", "lines.y")
SECOND_NODE = 'nodes.m = {task = "More", next_on_done = "n"}\n'


def with_broken_setup():
    world = World(planner=True, setup="exit 1")
    while checks := world.pending(Check):
        event = world.carry_out(checks[0])
        event.result.setup_failure = CommandRun("exit 1", 1)
        world.send(event)
    world.send(world.ending(world.turn_of("root"), failure="unknown"))
    world.settle()
    return world, events.Respawn("root")


def with_a_broken_agent():
    world = planned("a")
    world.send(world.ending(world.turn_of("a"), failure="setup"))
    return world, events.Respawn("a")


def with_a_branch_that_cannot_move():
    world = planned("a")
    world.succeed("a")
    world.send(world.carry_out(world.pending()[0]))
    world.send(events.Failed(world.pending()[0].id, "It is locked."))
    return world, events.Respawn("a")


def with_a_line_that_asks():
    world = board(ONE)
    say(world, "x", "need_user", "waiting")
    return world, events.SteerLine("x", "resume")


@pytest.mark.parametrize(
    "scene",
    [with_broken_setup, with_a_broken_agent, with_a_branch_that_cannot_move, with_a_line_that_asks],
)
def test_a_stopped_run_is_cancelled_and_out_of_the_inbox_until_it_is_taken_up(scene):
    world, resume = scene()
    assert world.state.inbox
    world.send(events.Cancel())
    world.settle()
    assert (world.state.run.status, world.state.inbox) == ("cancelled", {})
    world.send(resume)
    assert (world.state.run.status, bool(world.pending())) == ("running", True)


def test_stopping_its_only_task_cancels_a_run_that_cannot_start():
    world, _ = with_broken_setup()
    world.send(events.Cancel(["root"]))
    assert (world.state.run.status, world.state.inbox) == ("cancelled", {})


def test_a_stopped_board_goes_on_when_an_edit_reopens_a_line():
    world = board(ONE + OTHER)
    say(world, "x")
    world.send(events.Cancel())
    edit(world, OTHER + ONE.replace("[lines.x]", '[lines.x]\ncurrent_node = "m"') + SECOND_NODE)
    say(world, "x", "need_user", "waiting")
    assert not world.state.run.cancelled
    assert [question.subject for question in world.state.inbox.values()] == ["x"]


def test_a_stopped_run_does_not_merge_the_users_commits_in_until_it_is_taken_up():
    world = planned("a")
    world.send(events.Cancel())
    world.succeed("a")
    world.state.root.published = None
    world.send(events.Configure(world.config, world.state.run.options, {"one": []}))
    theirs = world.commit({"good theirs"})
    world.send(events.Moved(world.pending(Move)[0].id, published=False, foreign=theirs))
    world.settle()
    assert (world.state.run.status, list(world.state.tasks)) == ("cancelled", ["a"])
    world.send(events.Respawn("a"))
    world.send(events.Moved(world.pending(Move)[0].id, published=False, foreign=theirs))
    assert "sync-1" in world.state.tasks


def test_a_restart_does_not_make_a_subplanners_branch_before_its_first_turn_has_begun():
    world = planned(TaskSpec("sub", "subplanner", "Goal"))
    world.restart()
    assert [each.scope for each in world.pending(Move)] in ([], [""])
