"""A reply that only looks like good news gets the request to restate, and never lands."""

import pytest

from tests.harness import task, verifier

RESTATE = "could not read your last message"


@pytest.mark.parametrize(
    "reply",
    [
        r"## Verdict\nPassed: 0, Failed: 12",
        r"## Verification\nunit-test-verified: FAILED",
        r"## Status\nblocked\n## Verification\nunit-test-verified",
    ],
)
def test_a_verdict_that_is_qualified_or_contradicted(scratch, reply):
    scratch.agent(f"case $T in v) printf '{reply}' ;; *) work ;; esac")
    scratch.plan(task("a"), verifier("v", "a"))
    scratch.run(code=1)
    assert scratch.turns() == ["a.1", "v.1", "v.2"]
    assert RESTATE in scratch.prompt("v.2")
    assert "a.txt" not in scratch.files()


def test_a_status_with_more_in_its_field(scratch):
    scratch.agent("touch a.txt; handoff 'Success: not yet, 3 tests still fail'")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert scratch.turns() == ["a.1", "a.2"]
    assert RESTATE in scratch.prompt("a.2")
    assert "a.txt" not in scratch.files()


def test_a_goal_status_with_more_in_its_field_counts_once_it_is_restated(scratch):
    scratch.agent("""case $N in
      1) touch n.txt; returns done 'complete, except for the tests' ;; *) returns done complete ;;
    esac""")
    scratch.board('[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n')
    scratch.run()
    assert scratch.turns() == ["n.1", "n.2"]
    assert "complete, except for the tests" in scratch.prompt("n.2")
    assert "n.txt" in scratch.files()
