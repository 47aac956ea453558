"""The `notify` command in baton.toml."""

import json

from tests.harness import eventually, task


def heard(scratch):
    path = scratch.notes / "heard"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def test_it_hears_once_of_a_question_a_halt_and_the_end(scratch):
    scratch.configure(notify="cat >> $NOTES/heard")
    scratch.agent("case $T.$N in a.1) handoff blocked ;; *) await go; work ;; esac")
    scratch.plan(task("a"), task("b"))
    engine = scratch.start("run", "job", "--exit-on-all-done")
    [asked] = eventually(lambda: heard(scratch))
    assert (asked["slug"], asked["text"]) == ("job", "job: needs you")
    assert "blocked" in asked["inbox"][0]["question"]
    scratch.signal("go")
    assert engine.wait() == 1
    scratch.run(code=1)
    scratch.baton("answer", "job", "q1", "retry")
    scratch.run()
    eventually(lambda: not scratch.processes())
    assert [each["event"] for each in heard(scratch)] == ["question", "waiting", "done"]
    assert "git merge baton/job" in heard(scratch)[-1]["summary"]


def test_a_run_that_returns_at_its_first_decision_still_tells(scratch):
    scratch.configure(notify="cat >> $NOTES/heard")
    scratch.agent("case $T in a) handoff blocked ;; *) await never ;; esac")
    scratch.plan(task("a"), task("b"))
    scratch.run(code=1)
    assert [each["event"] for each in heard(scratch)] == ["question"]


def test_a_command_that_fails_is_noted_and_changes_nothing(scratch):
    scratch.configure(notify="echo no route >&2; exit 3")
    scratch.plan(task("a"))
    scratch.run()
    assert "`notify` command failed with exit code 3. no route" in scratch.attention()
