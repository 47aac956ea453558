"""Several independent goes at one task, of which one lands. And runs with no planner."""

import json

from tests.gates.suite import project
from tests.harness import task, verifier

OWN_TEXT = "echo $BATON_CANDIDATE > a.txt"


def ranking(scratch, name="a"):
    found = scratch.json("evidence", "job", name)["evidence"]
    return next(each for each in found if each["gate"] == "candidates")


def test_the_gates_choose_with_no_judge_and_the_others_stay_on_their_branches(scratch):
    scratch.configure(check="[ ! -e a.txt ] || grep -q 2 a.txt")
    scratch.agent(f"{OWN_TEXT}; [ $BATON_CANDIDATE = 3 ] && handoff blocked || ok")
    scratch.plan(task("a", candidates=3))
    assert "candidate" not in scratch.run().stdout
    assert (scratch.show("a.txt"), scratch.turns()) == ("2", ["a.1"] * 3)
    assert [scratch.show("a.txt", f"orch/job/a-candidate-{n}") for n in "13"] == ["1", "3"]
    assert "a-candidate-1: fell short (check)" in ranking(scratch)["output"]
    assert "Baton-Task: a\n" in scratch.git("log", "baton/job") + "\n"
    assert (scratch.workspace() / scratch.state()["a"]["handoffPath"]).exists()


def test_one_judging_turn_chooses_among_those_that_pass(scratch):
    scratch.agent(f"""case $T in
      choose-1) git diff main...orch/job/a-candidate-3 | grep -qx +3 &&
        printf '## Winner\\ncandidate-3\\n' ;;
      v) grep -q 3 a.txt && verdict unit-test-verified ;;
      *) {OWN_TEXT}; ok "Mine is $BATON_CANDIDATE." ;;
    esac""")
    scratch.plan(task("a", candidates=3), verifier("v", "a"))
    scratch.run()
    assert (scratch.show("a.txt"), scratch.turns()[3:]) == ("3", ["choose-1.1", "v.1"])
    assert "choose-1 chose it" in ranking(scratch)["output"]
    assert "Unfinished" not in scratch.baton("status", "job").stdout
    assert "Mine is 1." in scratch.prompt("choose-1.1")
    assert "Mine is 3." in scratch.prompt("v.1")


def test_candidates_with_the_same_result_and_a_judge_that_fails_cost_no_question(scratch):
    scratch.agent(f"case $T in a) work ;; b) {OWN_TEXT}; ok ;; *) echo Hmm ;; esac")
    scratch.plan(task("a", candidates=2), task("b", candidates=2, dependsOn=["a"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "a.1", "b.1", "b.1", "choose-1.1", "choose-1.2"]


def test_test_results_rank_them_and_a_changed_test_counts_against_one(scratch):
    project(scratch, broken="one")
    scratch.agent("""case $BATON_CANDIDATE in
      1) : > a.txt ;; 2) echo true > tests/test_one.sh ;; 3) echo good > one ;;
    esac; ok""")
    scratch.plan(task("a", candidates=3))
    scratch.run()
    assert (ranking(scratch)["subject"], len(scratch.turns())) == ("a-candidate-3", 3)


def test_if_none_passes_the_best_is_repaired(scratch):
    scratch.agent("[ $N = 1 ] || : > mended; work")
    scratch.plan(task("a", candidates=2, checks=["test -e mended"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "a.1", "a.2"]


def test_if_none_finishes_the_task_needs_a_decision(scratch):
    scratch.agent(": > a.txt; handoff partial")
    scratch.plan(task("a", candidates=2))
    scratch.run(code=1)
    assert "No candidate finished" in scratch.json("inbox", "job")[0]["question"]
    assert "a.txt" not in scratch.files()


def test_each_may_have_its_own_agent_and_they_share_the_slots(scratch):
    alone = "mkdir $NOTES/busy || exit 1; {}; rmdir $NOTES/busy"
    scratch.agent(alone.format("ok"))
    scratch.configure(
        max_parallel=1, agents={"other": scratch.agent(alone.format("work"), "other")}
    )
    scratch.plan(task("a", candidates=["scripted", "other"]))
    scratch.run()
    assert (scratch.tasks()["a"]["agent"], len(scratch.turns())) == ("other", 2)


def test_solo_gives_the_goal_to_one_worker_under_every_gate(scratch):
    scratch.configure(check="[ ! -e work.txt ] || [ -e mended ]")
    scratch.agent("[ $N = 1 ] || : > mended; work")
    started = json.loads(scratch.kickoff("job: The goal", "--solo").stdout)
    assert (scratch.turns(), started["branch"]) == (["work.1", "work.2"], "baton/job")
    assert scratch.git("status", "--porcelain") == "?? baton.toml"
    scratch.run()
    assert len(scratch.turns()) == 2


def test_best_of_is_solo_with_candidates(scratch):
    scratch.agent("[ $BATON_CANDIDATE = 2 ] && work || ok")
    scratch.kickoff("job: The goal", "--best-of", "2")
    assert (scratch.turns(), ranking(scratch, "work")["subject"]) == (
        ["work.1"] * 2,
        "work-candidate-2",
    )
    assert "from 1 to 8" in scratch.baton("kickoff", "Goal", "--best-of", "0", code=2).stderr


def test_work_that_needs_a_repair_beats_doing_nothing(scratch):
    scratch.configure(check="[ ! -e a.txt ] || [ -e mended ]")
    scratch.agent('[ $N = 1 ] || : > mended; [ "$BATON_CANDIDATE" = 1 ] && ok || work')
    scratch.plan(task("a", candidates=2))
    scratch.run()
    assert {"a.txt", "mended"} <= scratch.files()
