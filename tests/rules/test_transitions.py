"""The declared moves: nothing else changes a phase, and the docs draw exactly these."""

import re
from pathlib import Path
from typing import get_args

import pytest

from baton.rules import tasks
from baton.rules.transitions import (
    LINE_MOVES,
    OPEN,
    TASK_MOVES,
    LineMove,
    TaskMove,
    UndeclaredMoveError,
    move_line,
)
from tests.rules.test_lines import board
from tests.rules.world import planned

PROJECT = Path(__file__).parents[2]


def test_an_undeclared_move_raises():
    world = planned("a")
    with pytest.raises(UndeclaredMoveError, match="a is running"):
        tasks.move(world.state, world.state.tasks["a"], "land")
    world = board()
    with pytest.raises(UndeclaredMoveError, match="x is round"):
        move_line(world.state, world.state.lines["x"], "close")


def test_a_phase_is_set_in_two_places_only():
    sets = re.compile(r"\.phase(?:, [\w.]+)* = ")
    found = [
        path.name for path in PROJECT.glob("src/**/*.py") for _ in sets.findall(path.read_text())
    ]
    assert sorted(found) == ["tasks.py", "transitions.py"]


@pytest.mark.parametrize(
    ("number", "table", "names"), [(1, TASK_MOVES, TaskMove), (2, LINE_MOVES, LineMove)]
)
def test_the_diagram_in_the_docs_is_the_table_in_the_code(number, table, names):
    diagram = (PROJECT / "docs/states.md").read_text().split("```mermaid")[number].split("```")[0]
    drawn = {
        (source, move, target)
        for sources, move, target in re.findall(r"(\w[\w &]*) -- ([\w ]+) --> (\w+)", diagram)
        for source in sources.replace("any_open", " & ".join(OPEN)).split(" & ")
    }
    declared = {
        (source, move, each.target) for move, each in table.items() for source in each.sources
    }
    assert drawn == declared
    assert set(table) == set(get_args(names))
