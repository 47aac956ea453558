"""Where two features meet, the run still has a way forward, and tells the truth."""

from tests.harness import eventually, task, verifier


def test_accept_does_not_let_through_markers_that_nobody_was_shown(scratch):
    scratch.agent("""case $T.$N in
      a.1) await b; echo a > same; ok ;; b.1) signal b; await c; echo b > same; ok ;;
      c.1) signal c; work ;; *) handoff blocked ;;
    esac""")
    scratch.plan(task("a"), task("b"), task("c", dependsOn=["a"]))
    scratch.run("--exit-on-all-done", code=1)
    scratch.baton("accept", "job", "b")
    scratch.run(code=1)
    assert scratch.show("same") == "a"
    assert "conflict markers" in scratch.attention()


def test_a_subplanners_conflict_gets_another_worker_if_the_first_is_dropped(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}]' ;; sub.*) ok ;;
      a.1) signal a; await landed; echo a > same; ok ;;
      b.1) await a; echo b > same; ok ;; after.1) signal landed; ok ;;
      sync-1.*) signal sync; await never ;; *) echo both > same; ok ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"), task("b"), task("after", dependsOn=["b"]))
    engine = scratch.start()
    scratch.await_signal("sync")
    scratch.baton("cancel", "job", "sub/sync-1")
    assert engine.wait() == 0
    assert scratch.show("same") == "both"


def test_a_merge_task_with_a_starting_ref_has_its_dependencies(scratch):
    scratch.agent("ls > $NOTES/seen.$T; work")
    scratch.plan(task("a"), task("merge-all", dependsOn=["a"], startingRef="main"))
    scratch.run()
    assert "a.txt" in (scratch.notes / "seen.merge-all").read_text().split()


def test_a_merge_task_leaves_the_branch_of_its_namesake_alone(scratch):
    scratch.agent("echo x > $T.txt; [ $T = k ] && handoff partial || ok")
    scratch.plan(task("k"), task("a"), task("merge-k", dependsOn=["a"]))
    scratch.run("--exit-on-all-done", code=1)
    assert "k.txt" in scratch.files("orch/job/k")
    assert "merge-k.txt" in scratch.files()


def test_a_task_check_that_never_passed_blames_nobody(scratch):
    scratch.configure(check="test ! -e bad", task_check="false")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "b.1"]
    assert "`check` gates each task in its place" in scratch.attention()


def test_an_answer_resumes_a_run_that_was_killed(scratch):
    scratch.configure(check="test -e fix-check-1.txt")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("kill", "job", "-y")
    scratch.baton("answer", "job", "q1", "Add the file.")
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


def test_a_broken_agent_that_no_task_needs_any_more_holds_nothing_up(scratch):
    broken = scratch.agent("echo 'HTTP 401 Unauthorized' >&2; exit 1", "broken")
    scratch.configure(agents={"broken": broken})
    scratch.agent("[ $T = b ] && await go; [ $T = a ] && signal go; work")
    scratch.plan(task("a", agent="broken"), task("b"))
    engine = scratch.start()
    eventually(lambda: scratch.json("inbox", "job"))
    scratch.plan(task("a"), task("b"))
    assert engine.wait() == 0


def test_a_nudge_that_no_turn_will_hear_is_not_lost_in_silence(scratch):
    scratch.agent("echo x > a.txt; handoff partial")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "needs a decision first" in scratch.baton("nudge", "job", "a", "Use tabs.").stdout
    scratch.baton("accept", "job", "a")
    scratch.run()
    assert "never saw a nudge" in scratch.attention()


def test_what_could_never_run_is_refused(scratch):
    scratch.plan(task("a"), verifier("v", "a", checks=["false"]))
    assert "would never run" in scratch.run(code=2).stderr
    scratch.plan(task("a"))
    spawn = ("spawn", "job", "--name=b", "--goal=More", "--starting-ref=nope")
    assert "nope" in scratch.baton(*spawn, code=2).stderr


def test_a_refused_command_does_not_start_the_run(scratch):
    scratch.plan(task("a"))
    scratch.baton("answer", "job", "q1", "Hello", code=2)
    assert not scratch.json("status", "job")["started"]


def test_a_subplanner_is_told_what_it_must_measure(scratch):
    rows = {"name": "rows", "command": "cat README.md"}
    scratch.plan(task("sub", type="subplanner", measurements=[rows]))
    prompt = scratch.baton("prompt", "job", "sub").stdout
    assert "`cat README.md`" in prompt
    assert "- rows: <before> -> <after>" in prompt


def test_guidance_is_in_every_later_prompt_of_an_agent_with_no_session(scratch):
    scratch.configure(check="test ! -e bad")
    scratch.agent("case $N in 1) handoff blocked ;; 2) touch bad; ok ;; *) rm bad; work ;; esac")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("answer", "job", "q1", "Use SQLite.")
    scratch.run()
    assert [scratch.prompt(turn).count("Use SQLite.") for turn in scratch.turns()] == [0, 1, 1]


def test_a_rate_limit_during_a_conflict_leaves_no_markers_in_history(scratch):
    scratch.agent("""case $T.$N in
      a.1) await b; echo a > same ;; b.1) signal b; await c; echo b > same ;;
      c.1) signal c ;; b.2) exit 75 ;; *) echo both > same ;;
    esac; ok""")
    scratch.plan(task("a"), task("b"), task("c", dependsOn=["a"]))
    scratch.run()
    assert "these files conflict" in scratch.prompt("b.3")
    assert "<<<<<<<" not in scratch.git("log", "-p", "-m", "baton/job")
