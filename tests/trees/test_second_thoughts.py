"""The user cancels, drops, accepts and edits, and what they decided holds."""

import json

import pytest

from tests.harness import eventually, task


def answer(scratch, text):
    (question,) = scratch.json("inbox", "job")
    scratch.baton("answer", "job", question["id"], text)


def edit_tasks(scratch, slug, change, *, once_it_has):
    """Edit a plan that a planner leads, once Baton has written the named task into it."""
    path = scratch.workspace(slug) / "plan.json"
    eventually(lambda: path.exists() and f'"{once_it_has}"' in path.read_text())
    plan = json.loads(path.read_text())
    draft = scratch.root / "edited"
    draft.write_text(json.dumps(plan | {"tasks": change(plan["tasks"])}))
    draft.replace(path)


@pytest.fixture
def partial(scratch):
    """A subplanner that has landed `a` on its own branch, and needs a decision."""
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}]' ;; sub.*) handoff partial ;; *) work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    scratch.run(code=1)
    return scratch


def test_accepting_a_subplanner_lands_what_has_landed_under_it_since(partial):
    partial.baton("spawn", "job--sub", "--name", "fix", "--goal", "Finish it", "--wait")
    partial.baton("accept", "job", "sub")
    partial.run()
    assert partial.files() == {"README.md", "a.txt", "fix.txt"}


def test_work_under_a_dropped_subplanner_is_not_called_landed(partial):
    answer(partial, "drop")
    summary = partial.run().stdout
    assert "Not landed:\n  sub/a: landed on orch/job/sub\n" in summary
    assert "Landed:" not in summary


def test_a_task_cancelled_under_a_subplanner_that_signs_off_is_dropped(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}, {"name": "b", "dependsOn": ["a"]}]' ;;
      b.1) signal b; await never ;;
      *) work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    scratch.start()
    scratch.await_signal("b")
    scratch.baton("cancel", "job", "sub/b")
    assert scratch.run().stdout.startswith("Dropped:\n  sub/b")
    assert scratch.files() == {"README.md", "a.txt"}


def test_killing_a_spawned_task_that_is_cancelled_lets_the_run_end(scratch):
    scratch.agent("case $T in a) work ;; *) await never ;; esac")
    scratch.plan(task("a"))
    scratch.run()
    scratch.baton("spawn", "job", "--name", "oops", "--goal", "A typo")
    scratch.baton("cancel", "job", "oops")
    scratch.run(code=1)
    scratch.baton("kill", "job", "oops")
    assert scratch.run().stdout.startswith("Dropped:\n  oops")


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


def test_a_cycle_through_a_spawned_task_is_refused(scratch):
    scratch.agent("handoff blocked")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("spawn", "job", "--name", "x", "--goal", "Follow up", "--depends-on", "a")
    scratch.plan(task("a", dependsOn=["x"]))
    scratch.run(code=1)
    assert "these wait for each other" in scratch.attention()
    assert scratch.tasks()["a"]["phase"] == "stuck"


def test_an_edit_that_cannot_take_effect_is_pointed_out(scratch):
    scratch.plan(task("a"))
    scratch.run()
    scratch.plan(task("a", scopedGoal="Something else"))
    assert "a: has landed, so its new goal is ignored" in scratch.run().stderr
    assert scratch.turns() == ["a.1"]


def test_a_task_removed_during_a_planners_turn_stays_removed(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}, {"name": "danger", "dependsOn": ["a"]}]' ;;
      root.2) signal planning; await mine
        set_plan decisions '[{"task": "a", "action": "retry"}]' ;;
      a.1) handoff blocked ;;
      *) signal $T; work ;;
    esac""")
    scratch.baton("kickoff", "job: The goal")
    scratch.await_signal("planning")
    edit_tasks(scratch, "job", lambda tasks: [tasks[0], task("mine")], once_it_has="danger")
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "mine.txt"}


def test_a_subplanners_plan_can_be_edited(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}]' ;; a.1) await mine; work ;; *) signal $T; work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    engine = scratch.start()
    edit_tasks(scratch, "job--sub", lambda tasks: [*tasks, task("mine")], once_it_has="a")
    assert engine.wait() == 0
    assert scratch.files() == {"README.md", "a.txt", "mine.txt"}


def test_a_sync_that_sticks_after_the_planner_has_finished_reaches_the_inbox(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;; sync*) handoff blocked ;; *) work ;;
    esac""")
    scratch.kickoff()
    scratch.commit({"a.txt": "Something else.\n"})
    scratch.baton("sync", "job", code=1)
    (question,) = scratch.json("inbox", "job")
    assert question["question"].startswith("sync-1: It handed off as blocked.")


def test_a_starting_ref_that_git_cannot_take_is_one_clear_error(scratch):
    scratch.plan(task("a", startingRef="a\0b"))
    assert "a name with a NUL in it" in scratch.run(code=2).stderr
