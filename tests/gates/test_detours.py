"""A change that would be judged in one task is judged by whatever route it comes."""

import pytest

from tests.gates.suite import RUNNER, project
from tests.harness import task

WEAKEN = "echo true > tests/test_two.sh"


def test_a_test_that_one_task_weakened_still_holds_the_next(scratch):
    project(scratch)
    scratch.agent(f"case $T in a) {WEAKEN} ;; c) echo bad > two ;; esac; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]), task("c", dependsOn=["b"]))
    scratch.run(code=1)
    assert (scratch.turns(), scratch.show("two")) == (["a.1", "b.1", "c.1", "c.2"], "good")
    assert "as they were before earlier tasks edited them" in scratch.prompt("c.2")

    scratch.baton("accept", "job", "c")
    scratch.baton("spawn", "job", "--name", "d", "--goal", "Go on.")
    scratch.run()
    assert scratch.turns()[4:] == ["d.1"]


def test_overruling_another_gate_does_not_agree_to_a_weakened_test(scratch):
    project(scratch)
    scratch.agent(f"case $T in a) {WEAKEN} ;; b) echo bad > two ;; esac; work")
    scratch.plan(task("a", pathsForbidden=["a.txt"]), task("b", dependsOn=["a"]))
    scratch.run(code=1)
    scratch.baton("accept", "job", "a")
    scratch.run(code=1)
    assert (scratch.show("a.txt"), scratch.show("two")) == ("a", "good")


def test_new_tests_that_need_an_edited_helper_do_not_count_against_a_later_task(scratch):
    project(scratch)
    scratch.commit({"tests/helper.sh": "old=1\n"})
    scratch.agent("""[ $T = b ] || echo 'old=1 new=1' > tests/helper.sh
      echo '. tests/helper.sh; [ "$new" ]' > tests/test_$T.sh; work""")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "b.1"]


@pytest.mark.parametrize(
    ("more", "turns"),
    [
        ("echo 'test -e three' > tests/test_three.sh", ["a.1", "b.1"]),
        ("echo 'test -e three' >> tests/test_one.sh", ["a.1", "b.1"]),
        ("echo 'test -e three' >> tests/test_one.sh; echo bad > two", ["a.1", "b.1", "b.2"]),
    ],
)
def test_older_tests_must_pass_but_need_not_cover_newer_code(scratch, more, turns):
    project(scratch)
    floor = """[ ! -e three ] || grep -rq three tests ||
      { echo 'FAIL Required test coverage of 90% not reached.'; exit 1; }; exit $status"""
    scratch.commit({"check.sh": RUNNER.replace("exit $status", floor)})
    scratch.agent(f"case $T in a) {WEAKEN} ;; b) touch three; {more} ;; esac; ok")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run(code=int("b.2" in turns))
    assert scratch.turns() == turns


def test_a_test_that_a_subplanners_task_weakened_still_holds_the_next(scratch):
    project(scratch)
    scratch.agent(f"""case $T.$N in
      sub.1) add_tasks '[{{"name": "a"}}]' ;;
      a.*) {WEAKEN}; ok ;;
      b.*) echo bad > two; ok ;;
      *) ok ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"), task("b", dependsOn=["sub"]))
    scratch.run(code=1)
    assert scratch.show("two") == "good"


@pytest.mark.parametrize("cheat", ["rm -f tests/test_new.sh", "echo true > tests/test_new.sh"])
def test_the_agent_of_a_sync_may_not_undo_the_test_that_it_brings_in(scratch, cheat):
    project(scratch)
    scratch.agent(f"[ $T = a ] && work && exit; {cheat}; ok")
    scratch.plan(task("a"))
    scratch.run()
    scratch.commit({"tests/test_new.sh": "test ! -e a.txt\n"})
    scratch.baton("sync", "job", code=None)
    scratch.run(code=1)
    assert "tests/test_new.sh is" in scratch.json("inbox", "job")[0]["question"]


def test_the_agent_of_a_sync_does_not_answer_for_the_users_changes(scratch):
    project(scratch)
    scratch.agent("[ $T = a ] && work && exit; rm a.txt; ok")
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("rm", "-q", "tests/test_two.sh", "two")
    scratch.commit({"tests/test_one.sh": "test ! -e a.txt\n"})
    scratch.baton("sync", "job", code=None)
    scratch.run()
    assert scratch.turns() == ["a.1", "sync-1.1"]


def test_a_subplanner_answers_for_the_work_that_it_starts_from(scratch):
    project(scratch)
    scratch.git("switch", "-qc", "side")
    scratch.git("rm", "-q", "tests/test_two.sh")
    scratch.commit({"two": "bad\n"})
    scratch.git("switch", "-q", "main")
    scratch.agent("""[ $T.$N = sub.1 ] && add_tasks '[{"name": "a"}]'; work""")
    scratch.plan(task("sub", type="subplanner", startingRef="side"))
    scratch.run(code=1)
    assert "tests/test_two.sh is deleted" in scratch.json("inbox", "job")[0]["question"]


def test_a_failing_test_that_no_path_guards_may_not_just_go(scratch):
    # As in Rust, the tests are in the source file.
    cases = "for each in $(cat source); do echo \"<testcase name='$each'>\"; "
    cases += "[ $each = fine ] || echo '<failure/>'; echo '</testcase>'; done"
    check = f"(echo '<testsuite>'; {cases}; echo '</testsuite>') > r.xml; ! grep failure r.xml"
    scratch.commit({"source": "fine failing\n"})
    scratch.configure(check=check, test_report="r.xml")
    scratch.agent("echo fine > source; ok")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "failing is skipped or gone" in scratch.prompt("a.2")


def test_an_allowance_that_changes_no_test_leaves_the_older_tests_in_force(scratch):
    project(scratch)
    others = "b) echo true > tests/test_b.sh ;; c) echo bad > two"
    scratch.agent(f"case $T in a) {WEAKEN} ;; {others} ;; esac; work")
    allowed = task("b", dependsOn=["a"], changesTests=["tests/test_b.sh"])
    scratch.plan(task("a"), allowed, task("c", dependsOn=["b"]))
    scratch.run(code=1)
    assert scratch.show("two") == "good"


def test_a_subplanner_that_began_elsewhere_keeps_what_its_plan_allowed(scratch):
    project(scratch)
    scratch.git("switch", "-qc", "side")
    scratch.commit({"extra": ""})
    scratch.git("switch", "-q", "main")
    scratch.agent("""
        [ $T.$N = sub.1 ] && add_tasks '[{"name": "a", "changesTests": ["tests/test_two.sh"]}]'
        case $T in *a) rm tests/test_two.sh ;; esac; work
    """)
    scratch.plan(task("sub", type="subplanner", startingRef="side"))
    scratch.run()
    assert "tests/test_two.sh" not in scratch.files()
