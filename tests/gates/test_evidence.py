"""Evidence says what really ran, and a cached pass stands only for the very same run."""

import pytest

from tests.gates.suite import evidence
from tests.harness import task


def test_a_pass_for_one_task_is_not_taken_for_another(scratch):
    own = {"checks": ["test -f $BATON_TASK.txt"]}
    scratch.agent("[ $T = a ] && work || ok")
    scratch.plan(task("a", **own), task("b", dependsOn=["a"], **own))
    scratch.run(code=1)
    assert scratch.tasks()["b"]["phase"] == "stuck"


def test_a_check_that_names_the_task_is_given_it(scratch):
    scratch.configure(check="[ $BATON_TASK = root ] || test -f $BATON_TASK.txt")
    scratch.agent("[ $T = a ] && work || ok")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run(code=1)
    assert scratch.tasks()["b"]["phase"] == "stuck"


def test_a_pass_does_not_outlast_a_change_to_a_copied_file(scratch):
    scratch.write({".env": "good\n"})
    scratch.configure(check="grep -q good .env", copy=[".env"])
    scratch.plan(task("a"))
    scratch.run()
    scratch.write({".env": "changed\n"})
    scratch.agent("ok")
    scratch.plan(task("a"), task("b"))
    scratch.run(code=1)
    assert "check: failed" in evidence(scratch, "b")


@pytest.mark.parametrize("check", [None, "true"])
def test_accept_overrules_only_the_gate_that_refuses(scratch, check):
    scratch.configure(check=check)
    scratch.plan(task("a", pathsForbidden=["a.txt"]))
    scratch.run(code=1)
    scratch.baton("accept", "job", "a")
    scratch.run()
    found = evidence(scratch)
    assert [each for each in found if "overruled" in each] == ["paths: overruled"]
    assert "paths: passed" not in found
    assert ("landing: passed" in found) == bool(check)


def test_a_check_that_did_not_gate_does_not_read_as_passed(scratch):
    scratch.configure(check="false")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "landing: not gating" in evidence(scratch)
    assert "did not gate" in scratch.baton("evidence", "job", "a").stdout
