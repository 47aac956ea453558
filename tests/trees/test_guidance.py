"""Questions reach the user, and answers and nudges reach the agent."""

from tests.harness import task


def answer(scratch, text):
    (question,) = scratch.json("inbox", "job")
    scratch.baton("answer", "job", question["id"], text)


def test_an_answer_survives_cancel_and_respawn(scratch):
    scratch.agent("case $N in 1) handoff blocked ;; 2) signal a; await never ;; *) work ;; esac")
    scratch.plan(task("a"))
    scratch.run(code=1)
    answer(scratch, "Use Postgres.")
    scratch.await_signal("a")
    scratch.baton("cancel", "job", "a")
    scratch.baton("respawn", "job", "a")
    scratch.run()
    assert "Use Postgres." in scratch.prompt("a.3")


def test_a_nudge_that_no_turn_will_hear_is_not_lost_in_silence(scratch):
    scratch.agent("echo x > a.txt; handoff partial")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "your answer to q1" in scratch.baton("nudge", "job", "a", "Use tabs.").stdout
    scratch.baton("accept", "job", "a")
    scratch.run()
    assert "never saw a nudge" in scratch.attention()


def test_guidance_is_in_every_later_prompt_of_an_agent_with_no_session(scratch):
    scratch.configure(check="test ! -e bad")
    scratch.agent("case $N in 1) handoff blocked ;; 2) touch bad; ok ;; *) rm bad; work ;; esac")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("answer", "job", "q1", "Use SQLite.")
    scratch.run()
    assert [scratch.prompt(turn).count("Use SQLite.") for turn in scratch.turns()] == [0, 1, 1]


def test_a_nested_question_and_an_agent_that_reads_stdin(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "stuck"}, {"name": "reader"}]' ;;
      sub.*) ok ;;
      stuck.1) handoff blocked 'Which database?' ;;
      *) read reply; work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"), task("other"))
    scratch.run("--exit-on-all-done", code=1)
    (question,) = scratch.json("inbox")
    assert question["subject"] == "sub/stuck"
    assert "Which database?" in question["question"]
    assert [scratch.tasks()[key]["phase"] for key in ("other", "sub/reader")] == ["done", "done"]
    scratch.run(code=1)
    assert scratch.json("inbox") == [question]
    scratch.baton("answer", "job", question["id"], "SQLite")
    scratch.run()
