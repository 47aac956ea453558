"""Files that would hang or crash a parser, or the engine after it, are refused with the cause."""

import json

import pytest

from baton.formats.board import read_board
from baton.formats.plan import read_plan, read_task
from tests.harness import task

BOARD = '[lines.x]\nend_node = "n"\nnodes.n.task = "Work."\n'
BRACES = "{" * 3000 + "a,b" + "}" * 3000


def plan(*tasks):
    return json.dumps({"goal": "Go", "rootSlug": "job", "tasks": tasks})


def measuring(pattern):
    return [{"name": "n", "command": "true", "parser": {"kind": "regex", "pattern": pattern}}]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"pathsAllowed": ["src", BRACES]}, "pathsAllowed[1]"),
        ({"pathsForbidden": ["{1..999}{1..999}"]}, "too many alternatives"),
        ({"measurements": measuring("a|" * 200_000)}, "over 1,000 characters"),
        ({"measurements": measuring("(" * 450 + ")" * 450)}, "too deeply nested"),
        ({"maxAttempts": 10**30}, "maxAttempts: this number is too large"),
        ({"timeoutSec": 1e308}, "under a century"),
        ({"brief": json.loads("[" * 40 + "]" * 40)}, "nested too deeply"),
    ],
)
def test_in_a_plan_and_in_a_spawned_task(refusal, fields, problem):
    assert problem in refusal(read_plan, plan(task("a", **fields)))[0]
    assert problem in refusal(read_task, json.dumps(task("a", **fields)))[0]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a." * 50_000 + "a = 1", "line 4: a key has over 32 dotted parts"),
        ("[" + "'a' . \"b\"." * 25_000 + "a]", "dotted parts"),
        ("x = {" + "a." * 50_000 + "a = 1}", "dotted parts"),
        ("x = " + "{a.a.a.a.a.a.a.a = " * 200 + "1" + "}" * 200, "nested too deeply"),
        ("goal = 0x" + "f" * 10_000, "lines.x.goal: this number is too large"),
        ("every = 1e300", "under a century"),
        (f'nodes.n.paths_allowed = ["{BRACES}"]', "nodes.n.paths_allowed[0]"),
    ],
    ids=lambda value: value[:20],
)
def test_in_a_board(refusal, text, problem):
    assert problem in refusal(read_board, BOARD + text)[0]


def test_a_plans_patterns_are_bounded_as_a_whole(refusal):
    tasks = [task(f"t{n}", pathsAllowed=[f"{n}{'x' * 900}{{1..99}}"]) for n in range(1000)]
    [problem] = refusal(read_plan, plan(*tasks))
    assert "too many path patterns" in problem


def test_many_tasks_may_share_a_long_list():
    tasks = [task(f"t{n}", pathsForbidden=["shard-{0000..1023}.json"]) for n in range(1000)]
    assert len(read_plan(plan(*tasks).encode(), "plan.json").tasks) == 1000
