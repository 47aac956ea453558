"""What lands under a subplanner, and what it is told."""

import pytest

from tests.harness import eventually, task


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
    (question,) = partial.json("inbox", "job")
    partial.baton("answer", "job", question["id"], "drop")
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


def test_a_subplanner_is_told_what_it_must_measure(scratch):
    rows = {"name": "rows", "command": "cat README.md"}
    scratch.plan(task("sub", type="subplanner", measurements=[rows]))
    prompt = scratch.baton("prompt", "job", "sub").stdout
    assert "`cat README.md`" in prompt
    assert "- rows: <before> -> <after>" in prompt


def test_one_slot_and_a_tree_three_planners_deep(scratch):
    scratch.configure(max_parallel=1)
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "two", "type": "subplanner"}]' ;;
      two.1) add_tasks '[{"name": "three", "type": "subplanner"}]' ;;
      three.1) add_tasks '[{"name": "a"}, {"name": "b"}]' ;;
      a.1|b.1) work ;;
      *) ok ;;
    esac""")
    scratch.kickoff()
    assert scratch.files() == {"README.md", "a.txt", "b.txt"}
    assert set(scratch.state("job--two--three")) == {"a", "b"}


def landed(scratch):
    return sum(each["phase"] == "done" for each in scratch.tasks().values())


def test_ten_workers_end_while_the_planner_is_mid_turn(scratch):
    names = [f"w{n}" for n in range(10)]
    tasks = ", ".join(f'{{"name": "{name}"}}' for name in ["first", *names])
    scratch.configure(max_parallel=12)
    scratch.agent(f"""case $T.$N in
      root.1) add_tasks '[{tasks}]' ;;
      root.2) signal planning; await go; remove_task first ;;
      root.*) ok ;;
      first.*) handoff blocked ;;
      *) await planning; echo x > $T.txt; ok "Token-$T." ;;
    esac""")
    scratch.baton("kickoff", "job: Go")
    eventually(lambda: landed(scratch) == 10)
    scratch.signal("go")
    scratch.run()
    heard = "".join(scratch.prompt(turn) for turn in scratch.turns() if turn.startswith("root"))
    assert [heard.count(f"Token-{name}.") for name in names] == [1] * 10
