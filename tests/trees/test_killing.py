"""A run still has a way forward after `cancel` or `kill`."""

from tests.harness import task


def test_killing_a_spawned_task_that_is_cancelled_lets_the_run_end(scratch):
    scratch.agent("case $T in a) work ;; *) await never ;; esac")
    scratch.plan(task("a"))
    scratch.run()
    scratch.baton("spawn", "job", "--name", "oops", "--goal", "A typo")
    scratch.baton("cancel", "job", "oops")
    scratch.run(code=1)
    scratch.baton("kill", "job", "oops")
    assert scratch.run().stdout.startswith("Dropped:\n  oops")


def test_a_run_that_was_killed_asks_nothing_and_goes_on_when_given_work(scratch):
    scratch.configure(check="test -e fix-check-1.txt")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("kill", "job", "-y")
    assert "no open question" in scratch.baton("answer", "job", "q1", "Add it.", code=2).stderr
    scratch.baton("spawn", "job", "--name", "fix-check-1", "--goal", "Add the file.")
    scratch.run()
    assert "fix-check-1.txt" in scratch.files()


def test_a_killed_run_ends_well_once_its_cancelled_task_is_dropped(scratch):
    scratch.agent("case $T in a) work ;; *) handoff blocked ;; esac")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run(code=1)
    scratch.baton("kill", "job", "-y")
    scratch.baton("kill", "job", "b", "-y")
    assert scratch.run().stdout.startswith("Dropped:\n  b")


def test_a_question_that_a_kill_withdrew_can_be_asked_again(scratch):
    scratch.agent("""set_plan questions '["Which colour?"]'""")
    scratch.kickoff(code=1)
    scratch.baton("kill", "job", "-y")
    scratch.baton("respawn", "job", "root")
    scratch.run(code=1)
    assert [each["question"] for each in scratch.json("inbox", "job")] == ["Which colour?"]


def test_a_run_that_cannot_start_is_cancelled_when_it_is_stopped(scratch):
    scratch.configure(setup="exit 1")
    scratch.kickoff(code=2)
    scratch.baton("kill", "job", "-y")
    report = scratch.json("status", "job")
    assert (report["status"], report["inbox"]) == ("cancelled", [])
