"""Tasks of one group work side by side, and land together or not at all."""

import pytest

from tests.harness import eventually, task, verifier

BOTH_OR_NONE = "[ -e a.txt -a -e b.txt ] || [ ! -e a.txt -a ! -e b.txt ]"


def member(name, **fields):
    return task(name, group="g", **fields)


def log(scratch):
    return scratch.git(
        "log", "--reverse", "--format=%(trailers:key=Baton-Task,valueonly)", "main..baton/job"
    ).split()


def test_members_that_cannot_pass_alone_land_together_with_no_further_turn(scratch):
    scratch.configure(check=BOTH_OR_NONE)
    scratch.agent("signal $T; [ $T = c ] || { await a; await b; }; ls > $NOTES/$T.saw; work")
    scratch.plan(member("a"), member("b"), task("c", dependsOn=["a"]))
    summary = scratch.run().stdout
    assert (sorted(scratch.turns()), log(scratch)) == (["a.1", "b.1", "c.1"], ["a", "b", "c"])
    assert "b.txt" in (scratch.notes / "c.saw").read_text()
    assert "group-g" not in summary
    assert "lands together with" in scratch.prompt("a.1")


def test_if_they_fail_together_one_agent_integrates_within_the_groups_paths(scratch):
    scratch.configure(check="[ ! -e a.txt ] || cmp a.txt b.txt")
    scratch.agent("""case $T.$N in
      group-g-1.1) cp a.txt b.txt; : > elsewhere; ok ;;
      group-g-1.2) rm elsewhere; ok ;;
      *) work; echo "Said by $T." ;;
    esac""")
    scratch.plan(member("a", pathsAllowed=["a.txt"]), member("b", pathsAllowed=["b.txt"]))
    scratch.run()
    prompt = scratch.prompt("group-g-1.1")
    assert all(each in prompt for each in ("differ", "Said by a.", "Said by b.", "- `b.txt`"))
    assert "elsewhere is outside" in scratch.prompt("group-g-1.2")
    assert (log(scratch), scratch.show("b.txt")) == (["a", "b", "group-g-1"], "a")


def test_members_that_conflict_are_both_in_what_lands(scratch):
    scratch.agent("""case $T in
      group-g-1) grep -v '^[<=>]' shared > both; mv both shared; ok ;;
      *) signal $T; await a; await b; echo $T > shared; work ;;
    esac""")
    scratch.plan(member("a"), member("b"))
    scratch.run()
    assert scratch.show("shared").split() == ["a", "b"]
    assert {"a.txt", "b.txt"} <= scratch.files()


@pytest.mark.parametrize("answer", ["drop", "Try again."])
def test_nothing_lands_while_one_member_is_stuck(scratch, answer):
    scratch.agent("[ $T.$N = b.1 ] && handoff blocked || work")
    scratch.plan(member("a"), member("b"))
    scratch.run("--exit-on-all-done", code=1)
    assert (log(scratch), scratch.tasks()["a"]["why"]) == ([], "lands with group-g-1")
    scratch.baton("answer", "job", "q1", answer)
    scratch.run()
    assert log(scratch) == (["a"] if answer == "drop" else ["a", "b"])


def test_a_group_that_is_given_up_lands_none_of_its_members(scratch):
    scratch.configure(check="[ ! -e a.txt ]")
    scratch.plan(member("a"), member("b"))
    scratch.run(code=1)
    scratch.baton("answer", "job", "q1", "drop")
    assert scratch.run().stdout.startswith("Dropped:\n  a")
    assert log(scratch) == []


def test_each_member_has_its_own_checks_paths_and_verifier(scratch):
    scratch.agent("""case $T.$N in
      a.1) ok ;;
      v.1) verdict verifier-failed ;;
      v.*) verdict unit-test-verified ;;
      *) echo $N > $T.txt; ok ;;
    esac""")
    scratch.plan(member("a", checks=["test -e a.txt"]), member("b"), verifier("v", "b"))
    scratch.run()
    assert sorted(scratch.turns()) == ["a.1", "a.2", "b.1", "b.2", "v.1", "v.2"]


def test_a_member_that_is_nudged_during_the_integration_is_taken_up_again(scratch):
    scratch.configure(check="[ ! -e a.txt ] || grep -q 2 a.txt")
    scratch.agent(
        "[ $T != group-g-1 ] || { signal integrating; await never; }; echo $N > $T.txt; ok"
    )
    scratch.plan(member("a"), member("b"))
    engine = scratch.start()
    scratch.await_signal("integrating")
    scratch.baton("nudge", "job", "a", "Once more.")
    eventually(lambda: engine.poll() is not None)
    assert (engine.returncode, log(scratch), scratch.show("a.txt")) == (0, ["a", "b"], "2")


def test_a_members_change_to_a_test_is_judged_for_the_whole_group(scratch):
    scratch.commit({"tests/test_old.sh": "true\n"})
    scratch.agent("""case $T in
      a) rm tests/test_old.sh; ok '## Tests changed\\nIt is obsolete.' ;;
      judge-*) verdict unit-test-verified ;;
      *) work ;;
    esac""")
    scratch.plan(member("a"), member("b"))
    assert "tests/test_old.sh is deleted" in scratch.run().stdout
    assert "It is obsolete." in scratch.prompt("judge-tests-1.1")


@pytest.mark.parametrize(
    ("tasks", "problem"),
    [
        ([member("a"), member("b", dependsOn=["a"])], "a task of its own group"),
        ([member("a"), task("x", dependsOn=["a"]), member("b", dependsOn=["x"])], "group g -> x"),
        ([member("a", type="subplanner")], "for workers only"),
        ([member("a", candidates=2)], "cannot be used with candidates"),
    ],
)
def test_a_group_that_could_never_land_is_refused(scratch, tasks, problem):
    scratch.plan(*tasks)
    assert problem in scratch.run(code=2).stderr


def test_the_integrating_turn_may_not_change_what_no_member_may(scratch):
    scratch.configure(check="[ ! -e a.txt ] || [ -e vault ]")
    scratch.agent("case $T in group-*) : > vault; ok ;; *) work ;; esac")
    scratch.plan(member("a", pathsForbidden=["vault"]), member("b", pathsAllowed=["b.txt"]))
    assert "no member of its group may change: vault" in scratch.run(code=1).stdout
    assert log(scratch) == []


@pytest.mark.parametrize(("editor", "code"), [("a", 0), ("b", 1)])
def test_leave_to_change_tests_is_only_for_the_member_that_has_it(scratch, editor, code):
    scratch.commit({"tests/test_old.sh": "test ! -e b.txt\n"})
    scratch.configure(check="sh tests/test_old.sh")
    scratch.agent(f"[ $T != {editor} ] || echo true > tests/test_old.sh; : > tests/$T; work")
    scratch.plan(member("a", changesTests=["tests"]), member("b"))
    scratch.run(code=code)
    assert log(scratch) == ([] if code else ["a", "b"])


def test_work_that_the_integrating_turn_undoes_is_verified_again(scratch):
    scratch.configure(check="[ ! -e a.txt ] || [ -e glue ]")
    scratch.agent("""case $T.$N in
      group-g-1.1) rm a.txt; ok ;;
      group-g-1.2) echo a > a.txt; : > glue; ok ;;
      v.1) verdict type-check-only ;;
      v-*) [ -e a.txt ] && verdict unit-test-verified || verdict verifier-failed 'It is gone.' ;;
      *) work ;;
    esac""")
    scratch.plan(member("a", acceptance=["Has a.txt"]), member("b"), verifier("v", "a"))
    scratch.run()
    assert scratch.turns()[3:] == ["group-g-1.1", "v-again-1.1", "group-g-1.2", "v-again-1.2"]
    assert all(each in scratch.prompt("v-again-1.1") for each in ("Do a", "Has a.txt", "Do v"))
    assert "It is gone." in scratch.prompt("group-g-1.2")
    found = scratch.tasks()["a"]
    assert (found["verification"], scratch.show("a.txt")) == ("unit-test-verified", "a")
    assert "earlier work" not in found["assurance"]
