"""Baton's own limits, and a provider's, hold turns back."""

from tests.harness import task


def test_planners_that_each_publish_five_subplanners_are_stopped_by_the_limits(scratch):
    five = ", ".join(f'{{"name": "s{n}", "type": "subplanner"}}' for n in range(5))
    scratch.agent(f"[ $N != 1 ] || add_tasks '[{five}]'")
    scratch.configure(max_turns=4, max_depth=2)
    scratch.kickoff(code=1)
    assert len(scratch.turns()) == 4
    assert {each["subject"] for each in scratch.json("inbox")} == {"max_turns", "max_depth"}

    scratch.configure(max_turns=100, max_depth=2)
    scratch.run(code=1)
    assert len(scratch.turns()) == 6
    (question,) = scratch.json("inbox")
    scratch.configure(max_turns=9, max_depth=2)
    assert "number above 2" in scratch.baton("answer", "job", question["id"], "yes", code=2).stderr
    scratch.baton("answer", "job", question["id"], "3")
    scratch.run(code=1)
    assert len(scratch.turns()) == 9


def test_a_quota_error_pauses_the_agent_until_its_reset_time(scratch):
    # The first turn is refused however slow it is. A later one is refused only if it is early.
    scratch.agent("""[ $T.$N != a.1 ] || echo $(( $(date +%s) + 3 )) > $NOTES/reset
      if [ $T.$N = a.1 ] || [ $(date +%s) -lt $(cat $NOTES/reset) ]
      then echo "usage limit reached|$(cat $NOTES/reset)" >&2; exit 75; fi; work""")
    scratch.configure(max_parallel=1)
    scratch.plan(task("a", maxAttempts=1), task("b"))
    scratch.run()
    assert scratch.turns() == ["a.1", "a.2", "b.1"]
    assert scratch.json("status", "job")["turns"] == 2


def test_429_whenever_more_than_two_run(scratch):
    # The first two keep their seats until the other four have been refused.
    scratch.agent("""for seat in 1 2; do
        if mkdir $NOTES/seat$seat 2> /dev/null
        then await crowded; rmdir $NOTES/seat$seat; work; exit; fi
      done
      echo $T >> $NOTES/refused; [ $(wc -l < $NOTES/refused) -lt 4 ] || signal crowded; exit 75""")
    scratch.configure(max_parallel=6)
    scratch.plan(*(task(f"t{n}", maxAttempts=1) for n in range(12)))
    scratch.run()
    assert len(scratch.files()) == 13
    assert 4 <= len(scratch.turns()) - 12 <= 10
