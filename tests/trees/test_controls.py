"""The operator's controls, from another terminal, with an engine running and without."""

import json

import pytest

from tests.harness import eventually, need, task

WAITS = "echo thinking >&2; echo $T > $T.txt; signal $T.$N; await go; ok"


@pytest.fixture(params=["engine running", "engine stopped"])
def busy(scratch, request):
    """Task a is mid-turn; b waits for it, and c for b."""
    scratch.agent(WAITS)
    scratch.plan(task("a"), task("b", dependsOn=["a"]), task("c", dependsOn=["b"]))
    engine = scratch.start("run", "job", "--exit-on-all-done")
    scratch.await_signal("a.1")
    if request.param == "engine stopped":
        engine.kill()
        engine.wait()
    yield scratch
    engine.kill()
    engine.wait()


def statuses(scratch):
    return {key: each["status"] for key, each in scratch.tasks().items()}


def test_tail_and_inspect(busy):
    eventually(
        lambda: "| thinking" in busy.baton("inspect", "job", "a", "--timeout-sec", "0").stdout
    )
    tail = busy.start("tail", "job", "a", "--only-text")
    busy.signal("go")
    assert tail.wait() == 0
    followed = (busy.root / "background.log").read_text()
    assert "## Status\nsuccess" in followed
    assert "thinking" not in followed


def test_a_nudge_gets_the_agent_another_turn(busy):
    busy.baton("nudge", "job", "a", "Use tabs.")
    busy.baton("nudge", "job", "c", "Mind the docs.")
    busy.signal("go")
    busy.run()
    assert busy.turns() == ["a.1", "a.2", "b.1", "c.1"]
    assert "Use tabs." in busy.prompt("a.2")
    assert "Mind the docs." in busy.prompt("c.1")


def test_kill_prunes_dependents_and_respawn_brings_them_back(busy):
    busy.baton("kill", "job", "a", "-y")
    assert statuses(busy) == {"a": "cancelled", "b": "pruned", "c": "pruned"}
    busy.run(code=1)
    busy.signal("go")
    busy.baton("respawn", "job", "a", "--cascade", "--source", "night-shift")
    busy.run()
    assert busy.turns() == ["a.1", "a.2", "b.1", "c.1"]
    assert "respawned by night-shift" in busy.attention()


def test_a_cancelled_tasks_dependent_needs_a_decision_until_it_is_respawned(busy):
    busy.baton("kill", "job", "a", "--no-cascade")
    assert "which was cancelled" in busy.json("inbox")[0]["question"]
    busy.signal("go")
    busy.baton("respawn", "job", "a")
    busy.run()


def test_kill_stops_a_whole_run_only_when_confirmed(busy):
    assert "-y" in busy.baton("kill", "job", code=2).stderr
    busy.baton("kill", "job", "-y")
    eventually(lambda: not busy.processes(), "every process to end")
    assert busy.json("resume") == []
    assert "cancelled" in busy.run(code=1).stdout
    assert busy.turns() == ["a.1"]


@pytest.mark.parametrize("stage", ["root", "a"])
def test_kill_ends_a_check_too_when_no_engine_runs(scratch, stage):
    scratch.configure(
        check=f"[ $BATON_TASK != {stage} ] || {{ touch $NOTES/signal.checking; sleep 600; }}"
    )
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("checking")
    engine.kill()
    engine.wait()
    scratch.baton("kill", "job", "-y")
    assert not scratch.processes(["sleep", "600"].__eq__)
    assert scratch.json("status", "job")["status"] == "cancelled"


def test_spawn_adds_a_task_outside_the_plan(busy):
    busy.baton("spawn", "job", "--name", "x", "--goal", "Go", "--paths-allowed", "x.{txt,md},docs")
    (busy.root / "y.json").write_text(json.dumps(task("y", dependsOn=["x"])))
    busy.baton("spawn", "job", "--file", busy.root / "y.json")
    assert "taken" in busy.baton("spawn", "job", "--name", "a", "--goal", "Go", code=2).stderr
    assert "name" in busy.baton("spawn", "job", "--name", "A B", "--goal", "Go", code=2).stderr
    busy.signal("go")
    busy.run()
    assert {"x.txt", "y.txt"} <= busy.files()


def test_the_andon_holds_new_turns_until_it_is_cleared(busy):
    busy.baton("andon", "raise", "--reason", "Bad base", "--sender", "me", "--workspace", "job")
    busy.signal("go")
    engine = busy.start()
    eventually(lambda: "Andon" in busy.tasks()["b"]["why"])
    assert "paused by the Andon: Bad base" in busy.baton("status").stdout
    assert busy.turns() == ["a.1"]
    busy.baton("andon", "clear", "--note", "Fine", "--workspace", "job")
    assert engine.wait() == 0
    andon = json.loads((busy.workspace() / "state.json").read_text())["andon"]
    assert (andon["raisedBy"], andon["cleared"], andon["clearNote"]) == ("me", True, "Fine")


def test_a_sandboxed_agent_can_raise_the_andon_but_not_clear_it(scratch):
    need("bwrap")
    scratch.agent("""baton andon raise --reason 'The spec is wrong' --workspace .orchestrate/job >&2
      baton andon clear 2> $NOTES/refusal; work""")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.json("status", "job")["andon"] == "The spec is wrong"
    assert "may only" in (scratch.notes / "refusal").read_text()


def test_under_the_sandbox_neither_an_agent_nor_a_check_can_write_to_the_users_checkout(scratch):
    need("bwrap")
    targets = f"'{scratch.repo}/README.md' '{scratch.repo}/.git/config' ../../agent-9"
    attack = f"""for path in {targets}
      do if (echo x >> "$path"); then echo "$path" >> "$NOTES/hits"; fi; done"""
    scratch.configure(setup=attack, check=attack)
    scratch.agent(f"{attack}; work")
    scratch.plan(task("a"))
    assert "Unconfined" not in scratch.run().stderr
    assert not (scratch.notes / "hits").exists()


def test_what_runs_unconfined_is_named(scratch):
    (scratch.root / "bin/bwrap").unlink(missing_ok=True)
    scratch.configure(budget_usd=5)
    scratch.plan(task("a"))
    said = scratch.run().stderr
    assert "Unconfined, for want of bubblewrap: scripted, set-up and checks" in said
    assert "cannot count the cost of: scripted" in said
    assert "Unconfined" in scratch.baton("doctor").stdout


def test_init_proposes_and_doctor_checks(scratch):
    (scratch.repo / "baton.toml").unlink()
    scratch.commit({"package.json": '{"scripts": {"test": "vitest"}}'})
    assert scratch.json("init")["check"] == "npm test"
    assert "--force" in scratch.baton("init", code=2).stderr
    assert scratch.json("validate", "baton.toml")["check"] == "npm test"
    assert "No coding agent" in scratch.baton("doctor", code=2).stdout
    scratch.configure(check="true")
    assert "error" not in {each["level"] for each in scratch.json("doctor")}
