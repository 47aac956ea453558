"""An edit to a plan takes effect wherever the task has got to."""

import json

import pytest

from baton.errors import BatonError
from baton.model import events
from baton.model.plan import Plan, TaskSpec
from baton.model.replies import Handoff
from tests.harness import eventually, task, verifier
from tests.rules.world import World

JUDGES = "v.*) verdict unit-test-verified ;;"
ONE_BELOW = """sub.1) add_tasks '[{"name": "a"}]' ;;"""
ADDS_A = """grep -q '"a"' "$BATON_PLAN" || add_tasks '[{"name": "a"}]'; ok"""
LENIENT = """case $T in
  v) grep -q Lenient $NOTES/prompt.v.$N && verdict type-check-only || verdict verifier-failed ;;
  *) work ;;
esac"""


def edit(scratch, slug, change, *, once_it_has=""):
    """Edit a plan that a planner leads, once Baton has written these words into it."""
    path = scratch.workspace(slug) / "plan.json"
    eventually(lambda: path.exists() and once_it_has in path.read_text())
    plan = json.loads(path.read_text())
    change(plan)
    (scratch.root / "edited").write_text(json.dumps(plan))
    (scratch.root / "edited").replace(path)


@pytest.fixture
def unverified(scratch):
    """`a` has passed its own gates, and is held because its verifier was cancelled."""
    scratch.agent(f"case $T.$N in v.1) signal v; await never ;; {JUDGES} *) work ;; esac")
    scratch.plan(task("a"), verifier("v", "a"))
    engine = scratch.start()
    scratch.await_signal("v")
    scratch.baton("cancel", "job", "v")
    assert engine.wait() == 1
    return scratch


def test_new_gates_hold_a_task_that_had_lost_its_verifier(unverified):
    unverified.plan(task("a", pathsForbidden=["a.txt"]))
    unverified.run(code=1)
    assert "a.txt" not in unverified.files()


def test_a_new_goal_reaches_a_task_that_had_lost_its_verifier(unverified):
    unverified.plan(task("a", scopedGoal="Something else"))
    unverified.run()
    assert "Something else" in unverified.prompt("a.2")


def test_a_sleeping_subplanner_is_woken_for_a_new_goal(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}]' ;;
      sub.2) cp "$BATON_PLAN" $NOTES/plan; signal woken ;;
      a.1) signal a; await woken; work ;;
      *) ok ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    engine = scratch.start()
    scratch.await_signal("a")
    scratch.plan(task("sub", type="subplanner", scopedGoal="Another aim", acceptance=["Blue"]))
    assert engine.wait() == 0
    plan = json.loads((scratch.notes / "plan").read_text())
    assert (plan["goal"], plan["acceptanceCriteria"]) == ("Another aim", ["Blue"])
    assert "Your task has changed" in scratch.prompt("sub.2")


def test_widening_a_subplanners_paths_gates_its_task_again(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}]' ;; sub.*) ok ;; *) work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner", pathsAllowed=["src"]))
    scratch.run(code=1)
    scratch.plan(task("sub", type="subplanner", pathsAllowed=["src", "a.txt"]))
    scratch.run()
    assert "a.txt" in scratch.files()
    assert "a.4" not in scratch.turns()


def test_criteria_edited_during_a_planners_turn_stay_and_reach_it(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]'; set_plan acceptanceCriteria '["Mine"]'
              signal root; await go ;;
      root.*) ok ;; *) work ;;
    esac""")
    engine = scratch.start("kickoff", "job: The goal", "--wait")
    scratch.await_signal("root")
    edit(
        scratch, "job", lambda plan: plan.update(acceptanceCriteria=["Yours"], questions=["Seen?"])
    )
    eventually(lambda: scratch.json("inbox", "job"))
    scratch.baton("answer", "job", "q1", "Yes")
    scratch.signal("go")
    assert engine.wait() == 0
    plan = json.loads((scratch.workspace() / "plan.json").read_text())
    assert plan["acceptanceCriteria"] == ["Yours"]
    assert "- Yours" in scratch.prompt("root.2")


def test_a_dropped_task_cannot_come_back_under_a_subplanner_that_is_in_its_gates():
    def plan(slug, *names):
        tasks = [TaskSpec(n, "subplanner" if n == "sub" else "worker", "Goal") for n in names]
        return Plan(goal="Goal", root_slug=slug, tasks=tasks)

    def replan(*names):
        turn, draft = world.turn_of("sub"), plan("job--sub", *names)
        world.send(world.ending(turn, "none", plan=draft, handoff=Handoff("success")))

    world = World()
    world.send(events.EditPlan(plan("job", "sub")))
    world.settle()
    replan("a", "b")
    world.succeed("sub/a")
    world.settle()
    world.send(world.ending(world.turn_of("sub/b"), handoff=Handoff("blocked")))
    world.settle()
    replan("a")
    assert world.state.tasks["sub"].phase == "gating"
    with pytest.raises(BatonError, match="past planning"):
        world.send(events.EditPlan(plan("job--sub", "a", "b"), "sub"))


def test_an_edit_to_a_pinned_check_says_that_it_is_ignored(scratch):
    scratch.plan(task("a"), check="true")
    scratch.run()
    scratch.plan(task("a"), check="test -f a.txt")
    assert "pinned to `true`" in scratch.run().stderr


def test_work_added_under_a_stuck_subplanner_lands_when_its_gate_is_mended(scratch):
    scratch.agent(f"""case $T.$N in
      {ONE_BELOW} sub.*) ok ;; extra.1) signal extra; await go; work ;; *) work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner", checks=["false"]))
    scratch.run(code=1)
    scratch.baton("spawn", "job--sub", "--name=extra", "--goal=More")
    scratch.await_signal("extra")
    scratch.plan(task("sub", type="subplanner", checks=["true"]))
    eventually(lambda: scratch.tasks()["sub"]["phase"] != "stuck")
    scratch.signal("go")
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "extra.txt"}


def test_work_added_under_a_subplanner_that_had_lost_its_verifier_lands(scratch):
    scratch.agent(f"""case $T.$N in
      {ONE_BELOW} sub.*) ok ;; v.1) signal v; await never ;; *) work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"), verifier("v", "sub"))
    engine = scratch.start()
    scratch.await_signal("v")
    scratch.baton("cancel", "job", "v")
    assert engine.wait() == 1
    scratch.baton("spawn", "job--sub", "--name=extra", "--goal=More", "--wait")
    scratch.plan(task("sub", type="subplanner"))
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "extra.txt"}


def test_a_retried_subplanner_has_the_code_of_its_new_dependency(scratch):
    scratch.agent(f"""case $T.$N in
      {ONE_BELOW} sub.*) [ -e x.txt ] && ok || handoff blocked ;; *) work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    scratch.run(code=1)
    scratch.plan(task("sub", type="subplanner", dependsOn=["x"]), task("x"))
    scratch.run()
    assert scratch.turns() == ["sub.1", "a.1", "sub.2", "x.1", "sub.3"]


def test_a_subplanners_starting_ref_can_be_corrected(scratch):
    scratch.agent(f"case $T.$N in b.1) signal b; await go; ok ;; a.1) work ;; *) {ADDS_A} ;; esac")
    scratch.plan(task("b"))
    engine = scratch.start()
    scratch.await_signal("b")
    scratch.plan(task("b"), task("sub", type="subplanner", startingRef="mian"))
    assert engine.wait() == 1
    scratch.signal("go")
    scratch.plan(task("b"), task("sub", type="subplanner", startingRef="main"))
    scratch.run()
    assert "a.txt" in scratch.files()


@pytest.mark.parametrize(
    "edited",
    [
        [task("a", acceptance=["Lenient"]), verifier("v", "a")],
        [task("a"), verifier("v", "a", scopedGoal="Lenient")],
        [task("a")],
    ],
    ids=["criteria", "verifier", "removed"],
)
def test_a_verdict_does_not_outlive_what_was_asked(scratch, edited):
    scratch.agent(LENIENT)
    scratch.plan(task("a"), verifier("v", "a"))
    scratch.run(code=1)
    scratch.plan(*edited)
    scratch.run()
    assert "a.txt" in scratch.files()
    assert "a.5" not in scratch.turns()


def test_a_new_goal_replaces_a_queued_request_to_restate(scratch):
    scratch.agent("""case $N in
      1) baton andon raise --reason Hold >&2; echo Unreadable ;; *) work ;;
    esac""")
    scratch.plan(task("a"))
    engine = scratch.start()
    eventually(lambda: "Andon" in scratch.tasks()["a"]["why"])
    scratch.plan(task("a", scopedGoal="Something else"))
    eventually(lambda: "Something else" in scratch.baton("prompt", "job", "a").stdout)
    scratch.baton("andon", "clear", "--workspace", "job")
    assert engine.wait() == 0
    assert "Your task has changed" in scratch.prompt("a.2")
    assert "could not read your last message" not in scratch.prompt("a.2")


def test_a_retry_keeps_its_note_though_the_same_edit_widens_the_paths(scratch):
    scratch.plan(task("a", pathsAllowed=["src"]))
    scratch.run(code=1)
    retry = [{"task": "a", "action": "retry", "note": "Add a test."}]
    scratch.plan(task("a", pathsAllowed=["a.txt"]), decisions=retry)
    scratch.run()
    assert "Add a test." in scratch.prompt("a.4")


def test_a_blocked_root_planner_is_woken_by_a_new_goal(scratch):
    scratch.agent(f"""case $T in
      a) work ;;
      *) if grep -q Easier $NOTES/prompt.$T.$N; then {ADDS_A}; else handoff blocked; fi ;;
    esac""")
    scratch.kickoff(code=1)
    edit(scratch, "job", lambda plan: plan.update(goal="Easier"))
    scratch.run()
    assert "a.txt" in scratch.files()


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

    def replace_danger(plan):
        plan["tasks"][1:] = [task("mine")]

    edit(scratch, "job", replace_danger, once_it_has='"danger"')
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "mine.txt"}


def test_a_subplanners_plan_can_be_edited(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}]' ;; a.1) await mine; work ;; *) signal $T; work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    engine = scratch.start()
    edit(scratch, "job--sub", lambda plan: plan["tasks"].append(task("mine")), once_it_has='"a"')
    assert engine.wait() == 0
    assert scratch.files() == {"README.md", "a.txt", "mine.txt"}


def test_a_broken_agent_that_no_task_needs_any_more_holds_nothing_up(scratch):
    broken = scratch.agent("echo 'HTTP 401 Unauthorized' >&2; exit 1", "broken")
    scratch.configure(agents={"broken": broken})
    scratch.agent("[ $T = b ] && await go; [ $T = a ] && signal go; work")
    scratch.plan(task("a", agent="broken"), task("b"))
    engine = scratch.start()
    eventually(lambda: scratch.json("inbox", "job"))
    scratch.plan(task("a"), task("b"))
    assert engine.wait() == 0
