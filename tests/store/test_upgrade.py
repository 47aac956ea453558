"""Runs that the first release leaves behind go on under this one. The release is really run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import eventually, task, verifier

RELEASE = "61a0090"
# What a report says of a task that the upgrade must not change.
KEPT = "key phase commit turns attempts repairs verification overruled runId agentId why"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The variables under which `baton` runs the release's code."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(
        ["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this clone lacks the release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    env = {"PYTHONPATH": str(folder / "src")}
    probe = "from baton.store.database import MIGRATIONS as m; assert len(m) == 1"
    subprocess.run([sys.executable, "-c", probe], env=env, check=True)
    return env


def assert_opens_whole(scratch, release):
    old, new = (scratch.json("status", "job", env=env) for env in (release, {}))
    for report in (old, new):
        report["tasks"] = [{name: each[name] for name in KEPT.split()} for each in report["tasks"]]
    for name in ("status", "tip", "turns", "tasks", "lines", "inbox"):
        assert with_the_keys_of(old[name], new[name]) == old[name]


def with_the_keys_of(old, new):
    """A later version may say more, but nothing different."""
    if isinstance(old, dict):
        return {key: with_the_keys_of(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [with_the_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new


def test_a_run_that_is_done(scratch, release):
    scratch.agent("[ $T = v ] && verdict live-ui-verified || work")
    scratch.configure(check="true")
    scratch.plan(task("a"), verifier("v", "a"))
    scratch.baton("run", "job", env=release)
    assert_opens_whole(scratch, release)
    assert scratch.tasks()["a"]["commandsPassed"] == ["true"]
    scratch.plan(task("a"), verifier("v", "a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "v.1", "b.1"]


def test_a_run_that_is_stuck(scratch, release):
    scratch.agent("[ $N -lt 4 ] || : > mended; work")
    scratch.plan(task("a", checks=["test -e mended"]), task("b", dependsOn=["a"]))
    scratch.baton("run", "job", env=release, code=1)
    assert_opens_whole(scratch, release)
    scratch.baton("answer", "job", "q1", "Mend it.")
    scratch.run()
    assert {"a.txt", "b.txt", "mended"} <= scratch.files()


def test_a_planner_that_has_asked_a_question(scratch, release):
    scratch.agent("""case $T.$N in
      root.1) set_plan questions '["Which?"]' ;;
      root.2) add_tasks '[{"name": "a"}]' ;;
      *) work ;;
    esac""")
    scratch.baton("kickoff", "job: The goal", "--wait", env=release, code=1)
    assert_opens_whole(scratch, release)
    scratch.baton("answer", "job", "q1", "The blue one.")
    scratch.run()
    assert "The blue one." in scratch.prompt("root.2")


def test_a_turn_that_is_in_flight(scratch, release):
    scratch.agent("[ $T != a ] || { signal begun; await go; }; work")
    scratch.configure(check="true")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    usual, scratch.env = scratch.env, scratch.env | release
    engine = scratch.start()
    scratch.env = usual
    scratch.await_signal("begun")
    engine.kill()
    engine.wait()
    assert_opens_whole(scratch, release)
    engine = scratch.start()
    eventually(lambda: scratch.json("status", "job")["live"])
    scratch.signal("go")
    assert (engine.wait(), scratch.turns()) == (0, ["a.1", "b.1"])
    assert {"a.txt", "b.txt"} <= scratch.files()


def test_a_board(scratch, release):
    scratch.agent("""echo $N > $T.txt
      [ $T.$N = n2.1 ] && returns need_user waiting || returns autopilot complete""")
    scratch.board("""
        [lines.x]
        end_node = "n2"
        nodes.n1 = {task = "1", next_on_done = "n2"}
        nodes.n2 = {task = "2"}
        [lines.y]
        end_node = "m"
        nodes.m = {task = "3", after = ["x/n2"]}
    """)
    scratch.baton("run", "job", env=release, code=1)
    assert_opens_whole(scratch, release)
    scratch.baton("answer", "job", "q1", "Go on.")
    scratch.run()
    assert scratch.turns() == ["n1.1", "n2.1", "n2.2", "m.1"]
