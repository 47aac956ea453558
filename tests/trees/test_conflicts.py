"""Merge tasks, syncs and conflicts: no markers land, and a stuck one is asked about."""

from tests.harness import task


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


def test_a_rate_limit_during_a_conflict_leaves_no_markers_in_history(scratch):
    scratch.agent("""case $T.$N in
      a.1) await b; echo a > same ;; b.1) signal b; await c; echo b > same ;;
      c.1) signal c ;; b.2) exit 75 ;; *) echo both > same ;;
    esac; ok""")
    scratch.plan(task("a"), task("b"), task("c", dependsOn=["a"]))
    scratch.run()
    assert "these files conflict" in scratch.prompt("b.3")
    assert "<<<<<<<" not in scratch.git("log", "-p", "-m", "baton/job")


def test_a_sync_that_sticks_after_the_planner_has_finished_reaches_the_inbox(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;; sync*) handoff blocked ;; *) work ;;
    esac""")
    scratch.kickoff()
    scratch.commit({"a.txt": "Something else.\n"})
    scratch.baton("sync", "job", code=1)
    (question,) = scratch.json("inbox", "job")
    assert question["question"].startswith("sync-1: It handed off as blocked.")
