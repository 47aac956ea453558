"""A line that waits for another goes on when it can."""

import pytest

from tests.harness import eventually

ONE = '[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n'
ROUND = "echo $N > $T.txt; returns autopilot complete"


def test_stopping_a_line_sets_going_the_one_that_waited_for_it(scratch):
    scratch.agent(f"case $BATON_LINE in x) returns blocked blocked ;; *) {ROUND} ;; esac")
    scratch.board(ONE + '[lines.y]\nend_node = "m"\nnodes.m = {task = "Then.", after = ["x/n"]}')
    scratch.run(code=1)
    assert (
        "y has had no round yet (waiting: waits for x/n)"
        in scratch.baton("tail", "job", "y", code=2).stderr
    )
    scratch.baton("line", "stop", "job", "x")
    eventually(lambda: scratch.json("status", "job")["status"] == "done")
    assert "m.txt" in scratch.files()


@pytest.mark.parametrize("moment", ["before", "during", "after"])
def test_what_a_line_waits_for_arrives_around_the_moment_that_it_goes_idle(scratch, moment):
    scratch.agent(r"""case $T.$N in
      wait.1) await idle; returns idle waiting none 'waiting_on: other/answer' ;;
      answer.1) await answer; returns done complete none '\nCompleted: It is 42.' ;;
      *) returns done complete ;;
    esac""")
    scratch.board("""lines.first = {end_node = "wait", nodes.wait.task = "Ask."}
        lines.other = {end_node = "answer", nodes.answer.task = "Tell."}""")
    engine = scratch.start()
    eventually(lambda: len(scratch.turns()) == 2)
    if moment != "during":
        word, line = ("answer", "other") if moment == "before" else ("idle", "first")
        scratch.signal(word)
        eventually(lambda: scratch.json("board", "job")["lines"][line]["status"] != "active")
    scratch.signal("idle")
    scratch.signal("answer")
    assert engine.wait() == 0
    assert "It is 42." in scratch.prompt("wait.2")
