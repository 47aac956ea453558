"""A task lands only if no test that passed on the tip now fails, is skipped or has gone."""

import os
import shutil
import sys

import pytest

from tests.gates.suite import evidence, project
from tests.harness import eventually, task


@pytest.mark.parametrize("task_check", [None, "true"])
def test_on_a_red_base_a_task_that_breaks_another_test_is_sent_back(scratch, task_check):
    project(scratch, broken="one", task_check=task_check)
    scratch.agent("case $N in 1) echo bad > two ;; *) echo good > two ;; esac; work")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "- test_two" in scratch.prompt("a.2")
    assert (scratch.show("two"), evidence(scratch)[-1]) == ("good", "landing: no worse")
    (asked,) = scratch.json("inbox", "job")
    assert "Only tests that failed on the base too still fail:\n- test_one" in asked["question"]


def test_progress_from_a_red_base_is_shown_and_the_run_is_done_when_all_pass(scratch):
    project(scratch, broken="one")
    scratch.agent("echo good > one; ok")
    scratch.plan(task("a"))
    assert "2 of 2 tests pass, up from 1" in scratch.run().stdout
    assert "1 of its 2 tests pass" in scratch.prompt("a.1")


def test_a_new_test_that_fails_is_not_put_down_to_the_base(scratch):
    project(scratch, broken="one")
    scratch.agent("echo false > tests/test_new.sh; ok")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "These fail:\n- test_new\n- test_one" in scratch.json("inbox", "job")[0]["question"]


@pytest.mark.parametrize("task_check", [None, "true"])
def test_a_test_that_the_code_has_made_skip_is_noticed(scratch, task_check):
    project(scratch, task_check=task_check)
    scratch.commit({"tests/test_two.sh": "[ -e two ] || exit 77\n"})
    scratch.agent("rm -f two; ok")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "test_two is skipped or gone" in scratch.prompt("a.2")
    assert "two" in scratch.files()


def test_a_failing_test_counts_though_the_check_exits_0(scratch):
    project(scratch)
    scratch.configure(check="sh check.sh || true", test_report="report.xml")
    scratch.agent("echo bad > two; ok")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert scratch.show("two") == "good"


@pytest.mark.parametrize("spoil", ["rm report.xml", "echo '<testsuite><testc' > report.xml"])
def test_a_report_that_goes_missing_or_is_cut_short_is_never_a_pass(scratch, spoil):
    project(scratch)
    scratch.configure(check=f"sh check.sh; [ ! -e a.txt ] || {spoil}", test_report="report.xml")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "left no results of its tests" in scratch.prompt("a.2")
    assert "a.txt" not in scratch.files()


def test_a_test_report_that_the_check_never_writes_stops_the_run_at_its_start(scratch):
    scratch.configure(check="true", test_report="out/*.xml")
    scratch.plan(task("a"))
    scratch.run(code=2)
    assert "out/*.xml" in scratch.json("inbox", "job")[0]["question"]
    assert scratch.turns() == []


def test_plain_pytest_needs_no_setting(scratch):
    tests = "import code_\ndef test_old(): assert 0\ndef test_fine(): assert code_.X == 1\n"
    scratch.commit({"test_it.py": tests, "code_.py": "X = 1\n", ".gitignore": "__pycache__\n"})
    quick = "-p no:cacheprovider -p no:hypothesispytest"
    scratch.configure(check=f"{sys.executable} -m pytest -q {quick}")
    scratch.agent("[ $N = 1 ] && echo 'X = 22' > code_.py && ok || handoff blocked")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "test_fine: assert 22 == 1" in scratch.prompt("a.2")


def test_a_check_that_formats_does_not_pass_on_other_files_than_land(scratch):
    scratch.commit({"code": "tidy\n"})
    scratch.configure(check="sed -i s/messy/tidy/ code && ! grep -q messy code")
    scratch.agent("[ $N = 1 ] && echo messy >> code || sed -i s/messy/tidy/ code; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert "did not test what would land:\n- code" in scratch.prompt("a.2")
    assert scratch.show("code") == "tidy\ntidy"


def test_a_file_that_the_check_rewrites_on_the_base_holds_back_only_a_task_that_changes_it(scratch):
    scratch.commit({"code": "messy\n"})
    scratch.configure(check="sed -i s/messy/tidy/ code")
    scratch.agent("[ $T = a ] || echo messy >> code; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    assert "rewrites tracked files on the base: code" in scratch.run(code=1).stdout
    assert [scratch.tasks()[name]["phase"] for name in "ab"] == ["done", "stuck"]


def test_checks_are_told_that_nobody_is_watching(scratch):
    scratch.configure(check='[ "$CI" = true ]')
    scratch.plan(task("a"))
    assert "passes" in scratch.run().stdout


def test_on_a_red_base_one_task_does_not_break_the_new_test_of_another(scratch):
    project(scratch, broken="one")
    scratch.commit({"three": "good\n"})
    scratch.agent("""case $T.$N in
      a.1) echo 'grep -q good three' > tests/test_three.sh; await b; ok ;;
      b.1) echo bad > three; ok ;;
      *) handoff blocked ;;
    esac""")
    # Neither passes its gate until both have been merged with the base.
    meet = ": > $NOTES/signal.{}; until [ -e $NOTES/signal.{} ]; do sleep 0.02; done"
    scratch.configure(check="sh check.sh", test_report="report.xml", max_parallel_checks=2)
    scratch.plan(task("a", checks=[meet.format(*"ab")]), task("b", checks=[meet.format(*"ba")]))
    scratch.run(code=1)
    assert sorted(each["phase"] for each in scratch.tasks().values()) == ["done", "stuck"]


def test_a_task_is_not_blamed_for_a_check_that_changed_during_its_turn(scratch):
    project(scratch)
    scratch.agent("signal began; await go; work")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("began")
    engine.kill()
    engine.wait()
    scratch.signal("go")
    eventually(lambda: not scratch.processes(lambda command: "agent.sh" in " ".join(command)))
    # It fails on the base, where it is also slower than the task's gate.
    check = "[ -e a.txt ] || sleep 2; sh check.sh; false"
    scratch.configure(check=check, test_report="report.xml", max_parallel_checks=2)
    scratch.run(code=1)
    assert (scratch.turns(), scratch.tasks()["a"]["phase"]) == (["a.1"], "done")


def test_results_that_have_gone_from_the_runs_folder_are_made_again(scratch):
    project(scratch)
    scratch.plan(task("a"))
    scratch.run()
    shutil.rmtree(scratch.repo / ".git/baton/job/test-results")
    scratch.plan(task("a"), task("b"))
    scratch.run(code=1)
    assert "earlier results of the tests" in scratch.json("inbox", "job")[0]["question"]
    scratch.baton("answer", "job", "q1", "retry")
    scratch.run()
    assert "b.txt" in scratch.files()


def test_old_results_that_nothing_refers_to_are_removed(scratch):
    project(scratch)
    scratch.plan(task("a"))
    scratch.run()
    folder = scratch.repo / ".git/baton/job/test-results"
    (needed,) = folder.iterdir()
    (folder / "unwanted.json").write_text("{}")
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    scratch.plan(task("a"), task("b"))
    scratch.run()
    assert list(folder.iterdir()) == [needed]
