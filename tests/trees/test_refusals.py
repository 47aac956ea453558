"""Plans and commands that could never work are refused, with the cause."""

import pytest

from tests.harness import task, verifier


def test_a_cycle_through_a_spawned_task_is_refused(scratch):
    scratch.agent("handoff blocked")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("spawn", "job", "--name", "x", "--goal", "Follow up", "--depends-on", "a")
    scratch.plan(task("a", dependsOn=["x"]))
    scratch.run(code=1)
    assert "these wait for each other" in scratch.attention()
    assert scratch.tasks()["a"]["phase"] == "stuck"


def test_a_starting_ref_that_git_cannot_take_is_one_clear_error(scratch):
    scratch.plan(task("a", startingRef="a\0b"))
    assert "a name with a NUL in it" in scratch.run(code=2).stderr


def test_what_could_never_run_is_refused(scratch):
    scratch.plan(task("a"), verifier("v", "a", checks=["false"]))
    assert "would never run" in scratch.run(code=2).stderr
    scratch.plan(task("a"))
    spawn = ("spawn", "job", "--name=b", "--goal=More", "--starting-ref=nope")
    assert "nope" in scratch.baton(*spawn, code=2).stderr


def test_a_refused_command_does_not_start_the_run(scratch):
    scratch.plan(task("a"))
    scratch.baton("answer", "job", "q1", "Hello", code=2)
    assert not scratch.json("status", "job")["started"]


@pytest.mark.parametrize(
    ("tasks", "padding", "limit"), [(1, 17 << 20, "16 MB"), (20_001, 0, "20,000")]
)
def test_a_plan_over_a_stated_limit_is_refused(scratch, tasks, padding, limit):
    scratch.plan(*(task(f"t{n}") for n in range(tasks)), summary="x" * padding)
    assert limit in scratch.run(code=2).stderr
