"""A gate judges the right code by the present terms, and a red check can turn green."""

from tests.harness import task, verifier


def test_markers_are_found_in_a_file_that_git_does_not_diff(scratch):
    scratch.commit({".gitattributes": "*.lock -diff\n", "x.lock": "0\n"})
    scratch.agent("""case $T.$N in
      a.1) await b; echo a > x.lock ;;
      b.1) signal b; await after-a; echo b > x.lock ;;
      *) signal $T ;;
    esac; ok""")
    scratch.plan(task("a"), task("b"), task("after-a", dependsOn=["a"]))
    assert "conflict markers" in scratch.run("--exit-on-all-done", code=1).stdout
    assert scratch.show("x.lock") == "a"


def test_a_tasks_check_sees_what_the_projects_check_builds_though_that_has_passed(scratch):
    scratch.commit({".gitignore": "out\n"})
    scratch.configure(check="touch out")
    scratch.agent("ok")
    scratch.plan(task("a", checks=["test -e out"]))
    scratch.run()
    assert scratch.turns() == ["a.1"]


def test_a_check_added_while_the_verifier_works_is_run(scratch):
    scratch.agent("""case $T in
      v) signal v; await added; verdict unit-test-verified ;;
      a) [ $N = 1 ] && work || handoff blocked ;;
      *) signal $T; ok ;;
    esac""")
    scratch.plan(task("a"), verifier("v", "a"))
    engine = scratch.start()
    scratch.await_signal("v")
    scratch.plan(task("a", checks=["false"]), verifier("v", "a"), task("added"))
    assert engine.wait() == 1
    assert "`false` failed" in scratch.prompt("a.2")
    assert scratch.files() == {"README.md"}


def test_a_verifier_has_the_code_of_dependencies_that_landed_after_its_targets_gates(scratch):
    scratch.agent("""case $T in
      v) ls > $NOTES/saw; verdict unit-test-verified ;; b) await a-gated; work ;; *) work ;;
    esac""")
    gated = task("a", checks=["touch $NOTES/signal.a-gated"])
    scratch.plan(gated, task("b"), verifier("v", "a", dependsOn=["b"]))
    scratch.run()
    assert (scratch.notes / "saw").read_text().split() == ["README.md", "a.txt", "b.txt"]


def test_accept_does_not_overrule_a_verifier_that_is_added_later(scratch):
    scratch.agent(
        "case $T in a) touch a.txt; handoff partial ;; v) verdict verifier-failed ;; esac"
    )
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("accept", "job", "a")
    scratch.run()
    scratch.plan(task("a"), verifier("v", "a"))
    scratch.run(code=1)
    assert scratch.turns() == ["a.1", "v.1"]


def test_a_planner_cannot_accept_work_that_the_pre_commit_hook_rejects(scratch):
    hook = scratch.repo / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\ntest ! -e secret.txt\n")
    hook.chmod(0o755)
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;;
      root.2) set_plan decisions '[{"task": "a", "action": "accept"}]' ;;
      a.1) touch secret.txt; handoff partial ;;
      a.2) rm secret.txt; work ;;
      *) ok ;;
    esac""")
    scratch.kickoff()
    assert "pre-commit hook rejects" in scratch.prompt("a.2")
    assert scratch.files() == {"README.md", "a.txt"}


def test_a_red_tip_is_checked_again_by_the_next_run(scratch):
    scratch.configure(check="test -e $NOTES/signal.database-up")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.signal("database-up")
    assert "passes on baton/job" in scratch.run().stdout
    assert scratch.turns() == ["a.1"]


def test_a_check_that_a_planner_adds_as_it_signs_off_is_run_before_it_is_judged(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;; root.2) set_plan check '"true"'; ok ;; *) work ;;
    esac""")
    assert "`true` passes on baton/job" in scratch.kickoff().stderr
    assert scratch.turns() == ["root.1", "a.1", "root.2"]
