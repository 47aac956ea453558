"""A step costs what it touches, whatever the size of the run. Cost is counted in lines executed."""

import sys

import pytest

from baton.model import events
from baton.model.board import Board, LineSpec, Node
from baton.model.effects import Turn
from baton.model.plan import TaskSpec
from baton.model.replies import Handoff
from baton.rules import step
from tests.rules.world import World, planned


def lines_executed(world, event):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        step.apply(world.state, event, world.now)
        step.dispatch(world.state, world.now)
    finally:
        sys.settrace(earlier)
    return count


def cost(world):
    """Of an idle step, and of all the steps from the end of a turn to the start of the next."""
    idle, turn = lines_executed(world, events.Tick()), world.pending(Turn)[0]
    ended = world.ending(turn, handoff=Handoff("success"))
    busy = lines_executed(world, world.returning(turn) if world.state.lines else ended)
    while effects := [each for each in world.pending() if not isinstance(each, Turn)]:
        busy += lines_executed(world, world.carry_out(effects[0]))
    assert world.pending(Turn)
    return idle, busy


def with_lines(lines):
    world = World("board", max_parallel=1, max_turns_per_day=9999)
    world.send(events.EditBoard(Board(lines)))
    world.settle()
    return world


def chained_lines(size):
    def line(n):
        return LineSpec({"n": Node(task="Go", after=[f"l{n - 1}/n"][:n])}, end_node="n")

    return with_lines({f"l{n}": line(n) for n in range(size)})


def paced_lines(size):
    loop = {"n": Node(task="Go", next_on_done="n")}
    world = with_lines({f"l{n}": LineSpec(loop, every="1h") for n in range(size)})
    for _ in range(size - 2):
        lines_executed(world, world.returning(world.pending(Turn)[0], work="none"))
        while effects := [each for each in world.pending() if not isinstance(each, Turn)]:
            lines_executed(world, world.carry_out(effects[0]))
    return world


def chained_tasks(size):
    specs = (TaskSpec(f"t{n}", "worker", "Go", depends_on=[f"t{n - 1}"][:n]) for n in range(size))
    return planned(*specs)


@pytest.mark.parametrize(
    ("make", "size"), [(chained_lines, 1000), (paced_lines, 200), (chained_tasks, 1000)]
)
def test_a_step_costs_about_the_same_in_a_large_run(make, size):
    for small, large in zip(cost(make(10)), cost(make(size)), strict=True):
        assert large <= 1.1 * small
