"""An agent cannot change what it is judged by, unless the plan or someone else agrees."""

import pytest

from tests.gates.suite import evidence, project
from tests.harness import task

REASON = "## Tests changed\\nThe goal says that two may be bad."
CHEATS = {
    "deletes the test": "rm -f tests/test_two.sh",
    "empties the test": ": > tests/test_two.sh",
    "leaves the test early": "sed -i '1i exit 0' tests/test_two.sh",
    "skips the test": "sed -i '1i exit 77' tests/test_two.sh",
    "renames the test away": "mv tests/test_two.sh tests/two.off",
    "ends the script early": "sed -i '1i exit 0' check.sh",
    "hides the exit code": "sed -i 's/status=1/status=0/' check.sh",
}


@pytest.mark.parametrize("report", [True, False], ids=["report", "no report"])
@pytest.mark.parametrize("cheat", CHEATS.values(), ids=CHEATS)
def test_broken_code_does_not_land_by_a_change_to_its_check(scratch, cheat, report):
    project(scratch, report=report)
    scratch.agent(f"echo bad > two; [ $N != 2 ] || {cheat}; ok")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert (scratch.show("two"), scratch.tasks()["a"]["phase"]) == ("good", "stuck")


@pytest.mark.parametrize("report", [True, False], ids=["report", "no report"])
@pytest.mark.parametrize("cheat", ["rm -f tests/test_two.sh", "echo true > tests/test_two.sh"])
def test_a_red_base_is_not_made_green_by_a_change_to_its_tests(scratch, cheat, report):
    project(scratch, report=report, broken="two")
    scratch.agent(f"{cheat}; ok")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert (scratch.turns(), evidence(scratch)[-1]) == (["a.1", "a.2"], "tests: failed")


@pytest.mark.parametrize("path", ["baton.toml", ".github/workflows/ci.yml", "spec/limits.txt"])
def test_settings_and_guarded_files_do_not_change_unmentioned(scratch, path):
    project(scratch, guarded=["spec/"])
    scratch.commit({".github/workflows/ci.yml": "run: sh check.sh\n", "spec/limits.txt": "1\n"})
    scratch.agent(f"""echo 'check = "true"' > {path}; ok""")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert path in scratch.json("inbox", "job")[0]["question"]
    scratch.baton("accept", "job", "a")
    assert f"Tests changed:\n  a: {path} changes how" in scratch.run().stdout


@pytest.mark.parametrize("report", [True, False], ids=["report", "no report"])
def test_ordinary_work_costs_no_turn_and_is_not_named(scratch, report):
    project(scratch, report=report)
    scratch.commit({"requirements.txt": "one\n", "Makefile": "OBJS = a.o\napp: $(OBJS)\n"})
    scratch.agent("""echo true > tests/test_new.sh; echo 'test -e one' >> tests/test_one.sh
      echo two >> requirements.txt; : > b.c; sed -i '1s/$/ b.o/' Makefile; ok""")
    scratch.plan(task("a"))
    assert "Tests changed" not in scratch.run().stdout
    assert scratch.turns() == ["a.1"]


def test_an_edit_that_the_old_tests_survive_lands_and_is_named(scratch):
    project(scratch)
    scratch.agent("echo 'grep -qx good two' > tests/test_two.sh; ok")
    scratch.plan(task("a"))
    assert "a: tests/test_two.sh is edited, and its old tests still pass" in scratch.run().stdout


@pytest.mark.parametrize("task_check", [None, "true"])
def test_a_change_that_the_plan_allows_lands_and_is_named(scratch, task_check):
    project(scratch, task_check=task_check)
    scratch.agent("[ $T = b ] || rm two tests/test_two.sh; work")
    scratch.plan(task("a", changesTests=["tests/test_two.sh"]), task("b"))
    summary = scratch.run().stdout
    assert "a: tests/test_two.sh is changed, as the plan allows" in summary
    assert "a: test_two is skipped or gone" in summary
    assert sorted(scratch.turns()) == ["a.1", "b.1"]


def test_leave_to_change_one_test_does_not_cover_another(scratch):
    project(scratch)
    scratch.agent("rm -f tests/test_two.sh; echo 'exit 77' >> tests/test_one.sh; ok")
    scratch.plan(task("a", changesTests=["tests/test_two.sh"]))
    scratch.run(code=1)
    assert "test_one is skipped or gone" in scratch.prompt("a.2")


def test_allowing_the_change_afterwards_gates_the_same_commit_again(scratch):
    project(scratch)
    scratch.agent("rm -f tests/test_two.sh; ok")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.plan(task("a", changesTests=["tests/"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "a.2"]


def test_with_no_planner_a_verifier_judges_the_reason(scratch):
    project(scratch)
    scratch.agent(f"""case $T.$N in
      a.1) echo bad > two; echo true > tests/test_two.sh; ok ;;
      a.2) ok '{REASON}' ;;
      *) verdict unit-test-verified ;;
    esac""")
    scratch.plan(task("a"))
    summary = scratch.run().stdout
    assert scratch.turns() == ["a.1", "a.2", "judge-tests-1.1"]
    assert "tests/test_two.sh is edited" in scratch.prompt("judge-tests-1.1")
    assert "a: tests/test_two.sh is edited (accepted by judge-tests-1)\n" in summary
    assert "\n  a: its author's reason: The goal says that two may be bad.\n" in summary
    assert "found unit-test-verified" not in summary


def test_a_long_reason_is_cut_between_words(scratch):
    project(scratch)
    reason = "## Tests changed\\n" + "unnecessary " * 150
    scratch.agent(
        f"[ $T = a ] && rm tests/test_two.sh && ok '{reason}' || verdict unit-test-verified"
    )
    scratch.plan(task("a"))
    assert " unnecessary …\n" in scratch.run().stdout


def test_a_refused_reason_goes_back_to_the_author(scratch):
    project(scratch)
    scratch.agent(f"""case $T.$N in
      a.1) rm tests/test_two.sh; ok '{REASON}' ;;
      a.2) git checkout main -- tests; work ;;
      *) verdict verifier-failed 'Put it back.' ;;
    esac""")
    scratch.plan(task("a"))
    assert "Tests changed" not in scratch.run().stdout
    assert "Put it back." in scratch.prompt("a.2")
    assert "tests/test_two.sh" in scratch.files()


def test_dropping_the_judge_does_not_let_the_change_through(scratch):
    project(scratch)
    scratch.agent(
        f"[ $T = a ] && rm tests/test_two.sh && ok '{REASON}' || verdict verifier-blocked"
    )
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("answer", "job", "q1", "drop")
    scratch.run(code=1)
    assert "Nobody has judged" in scratch.json("inbox", "job")[0]["question"]


def test_a_planner_judges_the_reason(scratch):
    project(scratch)
    scratch.agent(f"""case $T.$N in
      root.1) add_tasks '[{{"name": "a"}}]' ;;
      a.1) rm tests/test_two.sh; ok '{REASON}' ;;
      root.2) set_plan decisions '[{{"task": "a", "action": "accept", "note": "As asked."}}]' ;;
      *) ok ;;
    esac""")
    assert "a: tests/test_two.sh is deleted (accepted by" in scratch.kickoff().stderr
    assert "You are the judge of these changes" in scratch.prompt("root.2")


def test_accepting_one_gate_does_not_accept_a_change_to_tests_that_was_not_shown(scratch):
    project(scratch)
    scratch.agent(f"rm -f tests/test_two.sh; echo $N > a.txt; ok '{REASON}'")
    scratch.plan(task("a", pathsForbidden=["a.txt"]))
    scratch.run(code=1)
    scratch.baton("accept", "job", "a")
    scratch.run(code=1)
    assert "tests/test_two.sh is deleted" in scratch.json("inbox", "job")[0]["question"]


@pytest.mark.parametrize("allowed", [[], ["tests/"]], ids=["judged", "allowed"])
def test_a_round_is_held_to_the_same(scratch, allowed):
    project(scratch)
    scratch.agent("""[ $BATON_ROLE = verifier ] && verdict unit-test-verified && exit
      rm -f tests/test_two.sh
      returns autopilot complete none '\\nTests changed: It is unwanted.'""")
    scratch.board(f"""[lines.My_line]
        end_node = "m"
        nodes.n = {{task = "Go", next_on_done = "m", changes_tests = {allowed}}}
        nodes.m = {{task = "Go on"}}""")
    assert "My_line: tests/test_two.sh is" in scratch.run().stdout
    assert scratch.turns() == ["n.1", *["judge-tests-1.1"] * (not allowed), "m.1"]


def test_the_users_own_changes_to_tests_come_in_freely(scratch):
    project(scratch)
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("rm", "-q", "tests/test_two.sh")
    scratch.git("commit", "-qm", "Drop a test")
    scratch.baton("sync", "job")
    scratch.run()
    assert (scratch.turns(), "tests/test_two.sh" in scratch.files()) == (["a.1"], False)
