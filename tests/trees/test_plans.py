"""A plan that the user wrote, driven by `baton run`."""

import json
import re

import pytest

from tests.harness import eventually, task, verifier


def test_every_task_lands_on_one_branch(scratch):
    scratch.plan(task("a"), task("b"), task("c", dependsOn=["a", "b"]))
    out = scratch.run().stdout
    assert scratch.files() == {"README.md", "a.txt", "b.txt", "c.txt"}
    assert "git merge baton/job" in out
    assert "UNCHECKED" in out
    assert "cost unknown" in out
    assert sorted(scratch.turns()) == ["a.1", "b.1", "c.1"]


def test_a_dependent_gets_the_code_the_branch_and_the_handoff(scratch):
    scratch.agent("""case $T in
      a) echo a > a.txt; ok 'Chose the blue widget.' ;;
      b) cat a.txt > seen.txt; git rev-parse origin/orch/job/a orch/job/a > refs.txt; ok ;;
    esac""")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.show("seen.txt") == "a"
    assert scratch.show("refs.txt").split() == [scratch.git("rev-parse", "orch/job/a")] * 2
    assert "Chose the blue widget." in scratch.prompt("b.1")


def test_tasks_run_side_by_side_in_private_checkouts(scratch):
    scratch.agent("echo $T > $T.txt; signal $T; await a; await b; ls > $NOTES/saw.$T; ok")
    scratch.plan(task("a"), task("b"))
    scratch.run()
    assert (scratch.notes / "saw.a").read_text().split() == ["README.md", "a.txt"]


def test_the_longest_chain_goes_first(scratch):
    scratch.configure(max_parallel=1)
    scratch.plan(task("alone"), task("head"), task("tail", dependsOn=["head"]))
    scratch.run()
    assert scratch.turns()[0] == "head.1"


def test_the_workspace_has_the_plugins_files(scratch):
    scratch.agent("case $T in v) verdict live-ui-verified ;; *) work ;; esac")
    scratch.plan(task("a"), verifier("v", "a"))
    scratch.run()
    state = json.loads((scratch.workspace() / "state.json").read_text())
    assert set(state) == {"rootSlug", "tasks", "attention"}
    row = scratch.state()["a"]
    assert (row["status"], row["branch"]) == ("handed-off", "orch/job/a")
    assert (row["verification"], row["handoffPath"]) == ("live-ui-verified", "handoffs/a.md")
    assert re.fullmatch(r"\d{4}-.*Z", row["finishedAt"])
    handoff = (scratch.workspace() / "handoffs/a.md").read_text()
    assert handoff.startswith("<!-- orchestrate handoff\ntask: a\nbranch: orch/job/a\nagentId: ")
    assert handoff.endswith(scratch.baton("handoff", "job", "a").stdout)
    assert scratch.json("validate", scratch.workspace() / "state.json")["kind"] == "state"


def test_a_deleted_workspace_is_written_again(scratch):
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("clean", "-fdxq", "--", ".orchestrate")
    scratch.run()
    assert (scratch.workspace() / "handoffs/a.md").exists()
    assert scratch.turns() == ["a.1"]


def test_a_blocked_task_holds_its_dependents_until_it_is_answered(scratch):
    scratch.agent("case $T.$N in a.1) echo 1 > half.txt; handoff blocked ;; *) work ;; esac")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    assert "It handed off as blocked" in scratch.run(code=1).stdout
    assert scratch.tasks()["b"]["why"] == "waits for a"
    (question,) = scratch.json("inbox")
    scratch.baton("answer", "job", question["id"], "--use the other door")
    scratch.run()
    assert "--use the other door" in scratch.prompt("a.2")
    assert {"half.txt", "a.txt", "b.txt"} <= scratch.files()
    assert len(list((scratch.workspace() / "handoffs").glob("a*.md"))) == 2


def test_run_returns_at_the_first_decision_and_agents_go_on(scratch):
    scratch.agent("case $T in a) await b; handoff blocked ;; b) signal b; await go; work ;; esac")
    scratch.plan(task("a"), task("b"))
    scratch.run(code=1)
    scratch.signal("go")
    scratch.run("--exit-on-all-done", code=1)
    assert "b.txt" in scratch.files()
    assert sorted(scratch.turns()) == ["a.1", "b.1"]


def test_out_of_time_exits_100_and_a_rerun_collects(scratch):
    scratch.agent("await go; work")
    scratch.plan(task("a"))
    scratch.run("--max-runtime-sec", "0.5", code=100)
    assert "baton resume" in scratch.baton("status").stdout
    scratch.signal("go")
    assert scratch.json("resume") == ["job"]
    scratch.run()
    assert scratch.turns() == ["a.1"]


def test_an_unreadable_reply_is_asked_for_once_more(scratch):
    scratch.agent("case $T.$N in a.2) ok ;; *) echo $T > $T.txt; echo I did it ;; esac")
    scratch.plan(task("a"), task("b"))
    scratch.run("--exit-on-all-done", code=1)
    assert "I did it" in scratch.prompt("a.2")
    assert scratch.files() == {"README.md", "a.txt"}
    assert sorted(scratch.turns()) == ["a.1", "a.2", "b.1", "b.2"]
    assert (scratch.workspace() / "handoffs/b-finished-no-handoff.md").exists()


def test_the_plan_can_be_edited_during_a_run(scratch):
    scratch.agent("signal $T; [ $T != a ] || await go; work")
    scratch.plan(task("a"), task("old", dependsOn=["a"]))
    engine = scratch.start()
    scratch.await_signal("a")
    (scratch.workspace() / "plan.json").write_text('{"goal": "half wri')
    eventually(lambda: "last good one" in scratch.attention())
    scratch.plan(task("a"), task("new"))
    scratch.await_signal("new")
    scratch.signal("go")
    assert engine.wait() == 0
    assert scratch.files() == {"README.md", "a.txt", "new.txt"}
    assert scratch.state()["old"]["status"] == "pruned"
    assert scratch.run().stdout.startswith("Dropped:\n  old")


def test_a_decision_in_the_plan_is_applied_once(scratch):
    scratch.agent("handoff blocked")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.plan(task("a"), decisions=[{"task": "a", "action": "retry", "note": "Once more."}])
    scratch.run(code=1)
    scratch.run(code=1)
    assert scratch.turns() == ["a.1", "a.2"]


def test_reference_material_reaches_dependents_and_never_lands(scratch):
    scratch.agent("""case $T in
      a) mkdir -p .orchestrate/job; echo lore > .orchestrate/job/notes.md; ok ;;
      b) cp .orchestrate/job/notes.md copy.txt; git add -Af; git commit -qm All; ok ;;
    esac""")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    assert "a (no change" in scratch.run().stdout
    assert scratch.show("copy.txt") == "lore"
    assert ".orchestrate" not in scratch.git("log", "--name-only", "baton/job")
    assert (scratch.workspace() / "notes.md").read_text() == "lore\n"


def test_starting_points(scratch):
    scratch.git("checkout", "-qb", "side")
    scratch.commit({"side.txt": "side"})
    scratch.git("checkout", "-q", "main")
    scratch.configure(max_parallel=1)
    scratch.agent("ls > $NOTES/saw.$T; work")
    scratch.plan(
        task("a"),
        task("b"),
        task("merge-both", dependsOn=["a", "b"]),
        task("from-side", startingRef="side"),
        task("alone", openPR=True),
    )
    scratch.run(code=None)

    def saw(name):
        return set((scratch.notes / f"saw.{name}").read_text().split()) - {"README.md"}

    assert (saw("from-side"), saw("alone")) == ({"side.txt"}, set())
    assert {"a.txt", "b.txt", "merge-both.txt"} <= scratch.files("orch/job/both")
    assert "already merged" in scratch.prompt("merge-both.1")


def test_agent_and_model_by_role_and_task(scratch):
    other = scratch.agent("echo other.$T >> $NOTES/who; verdict unit-test-verified", "other")
    scratch.configure(
        agents={"other": other},
        roles={"verifier": {"agent": "other", "model": "careful"}},
        models={"composer-2": "quick"},
    )
    scratch.plan(task("a", model="composer-2"), verifier("v", "a"))
    scratch.run()
    tasks = scratch.tasks()
    assert (tasks["a"]["agent"], tasks["a"]["model"]) == ("scripted", "quick")
    assert (tasks["v"]["agent"], tasks["v"]["model"]) == ("other", "careful")
    assert (scratch.notes / "who").read_text() == "other.v\n"


def test_the_read_only_commands_work_before_and_after_a_run(scratch):
    scratch.plan(task("a", acceptance=["style={{color: red}}"]), task("b", dependsOn=["a"]))
    assert "not started" in scratch.baton("status", "job").stdout
    before = scratch.baton("prompt", scratch.workspace(), "a").stdout
    assert "style={{color: red}}" in before
    assert not (scratch.repo / ".git/baton").exists()
    scratch.run()
    assert scratch.prompt("a.1") == before == scratch.baton("prompt", "job", "a").stdout
    assert "└─ b" in scratch.baton("tree", "job").stdout
    assert [t["name"] for t in scratch.json("list", "job", "--status", "handed-off")] == ["a", "b"]
    assert "a.txt" not in scratch.baton("diff", "job", "b").stdout
    assert "+a\n" in scratch.baton("diff", "job").stdout
    assert "Did you mean" in scratch.baton("handoff", "job", "aa", code=2).stderr


def test_a_project_can_override_a_prompt(scratch):
    scratch.write({".baton/prompts/worker.md": "Ours: {{ task.name }} for {{ goal }}"})
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.prompt("a.1") == "Ours: a for The goal\n"


def _bad_plan(scratch):
    scratch.plan(task("a", dependson=["b"]), task("b", dependsOn=["b"]))
    return "dependsOn"


def _missing_agent(scratch):
    scratch.configure(agent="claude")
    return "claude is not on PATH"


def _no_agent_at_all(scratch):
    (scratch.repo / "baton.toml").unlink()
    return "No coding agent was found"


def _unknown_agent_in_a_task(scratch):
    scratch.plan(task("a", agent="nobody"))
    return "no agent named 'nobody'"


def _unfilled_placeholder(scratch):
    scratch.write({".baton/prompts/worker.md": "{{ gaol }}"})
    return "gaol"


def _misspelt_field_in_a_template(scratch):
    scratch.write({".baton/prompts/verifier.md": "{{ task.nmae }}"})
    return "nmae"


def _missing_base(scratch):
    scratch.plan(task("a"), baseBranch="nowhere")
    return "nowhere"


def _branch_in_the_way(scratch):
    scratch.git("branch", "baton")
    return "The branch baton is in the way"


@pytest.mark.parametrize(
    "spoil",
    [
        _bad_plan,
        _missing_agent,
        _no_agent_at_all,
        _unknown_agent_in_a_task,
        _unfilled_placeholder,
        _misspelt_field_in_a_template,
        _missing_base,
        _branch_in_the_way,
    ],
)
def test_bad_input_exits_2_before_anything_starts(scratch, spoil):
    scratch.plan(task("a"))
    cause = spoil(scratch)
    assert cause in scratch.run(code=2).stderr
    assert scratch.turns() == []
    assert scratch.git("for-each-ref", "refs/heads/baton/", "refs/baton") == ""


def test_a_folder_that_is_no_repository_exits_2(scratch):
    assert "not a git repository" in scratch.baton("kickoff", "x", cwd=scratch.notes, code=2).stderr


def test_a_finished_run_is_not_done_again_with_a_plan_that_is_now_invalid(scratch):
    scratch.plan(task("a"))
    scratch.run()
    scratch.plan(task("a"), task("b", dependson=["a"]))
    assert "dependsOn" in scratch.run(code=2).stderr
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "b.1"]


def test_an_agent_with_no_default_model_is_refused_before_anything_starts(scratch):
    refusal = scratch.kickoff("job: The goal", "--agent", "api", code=2).stderr
    assert "The agent api has no model for root" in refusal
    assert not scratch.workspace().exists()


def test_a_task_check_that_never_passed_blames_nobody(scratch):
    scratch.configure(check="test ! -e bad", task_check="false")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "b.1"]
    assert "`check` gates each task in its place" in scratch.attention()
