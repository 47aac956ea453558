"""An agent's process is killed, falls silent or never exits, and the run goes on."""

import json
from functools import partial

import pytest

from tests.harness import eventually, task


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_an_agent_that_is_killed_from_outside_is_retried_and_then_reported(scratch, sandbox):
    scratch.configure(sandbox=sandbox)
    scratch.agent("exec sleep 60$N")
    scratch.plan(task("a"))
    engine = scratch.start()
    for turn in "12":
        (agent,) = eventually(partial(scratch.processes, ["sleep", f"60{turn}"].__eq__))
        agent.kill()
    assert engine.wait() == 1
    assert scratch.state()["a"]["failureMode"] == "unknown"


def test_a_child_that_holds_stdout_does_not_hold_the_result(scratch):
    scratch.agent("sleep 600 & work")
    scratch.plan(task("a"))
    scratch.run()
    eventually(lambda: not scratch.processes())


def test_an_agent_that_prints_its_result_and_never_exits(scratch):
    result = json.dumps({"type": "result", "subtype": "success", "result": "## Status: success"})
    scratch.agent(f"touch a.txt; echo '{result}'; sleep 600")
    speaks_json = {"kind": "claude", "command": [str(scratch.root / "agent.sh")]}
    scratch.configure(agents={"scripted": speaks_json})
    scratch.plan(task("a"))
    scratch.run()
    assert ("a.txt" in scratch.files(), scratch.turns()) == (True, ["a.1"])


def test_a_silent_agent_is_ended_and_retried(scratch):
    scratch.configure(silence_timeout="1s")
    scratch.agent("sleep 600")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "retrying" in scratch.attention()
    assert scratch.state()["a"]["attempts"] == 2
    eventually(lambda: not scratch.processes())

    # The turn that succeeds runs under the usual timeout, which a slow machine cannot reach.
    scratch.configure()
    scratch.agent("work")
    scratch.baton("answer", "job", "q1", "retry")
    scratch.run()
    assert "a.txt" in scratch.files()
