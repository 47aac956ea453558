"""Workspaces that the plugin wrote."""

import json
import shutil

import pytest

from tests.harness import task, verifier
from tests.team.test_state_branch import row, state_file

SCRIPTED = """case $BATON_ROLE in
  verifier) verdict unit-test-verified ;;
  *) mkdir -p docs
     case $T in marker) f=smoke-test ;; *) f=$T ;; esac
     echo $T > docs/$f.md; ok ;;
esac"""


def branch(scratch, name, files, start="main"):
    scratch.git("switch", "-q", "-c", name, start)
    scratch.commit(files)
    scratch.git("switch", "-q", "main")


def workspaces(corpus, name):
    found = [path.parent for path in sorted(corpus.glob(f"*/*/{name}"))]
    assert found
    return found


def test_every_corpus_plan_runs_unchanged(scratch, corpus, github):
    scratch.agent(SCRIPTED)
    # The plans name repositories on github.com. Git may use only paths, and the API is the fake.
    scratch.git("remote", "set-url", "origin", str(github.bare))
    wanted = []
    for source in workspaces(corpus, "plan.json"):
        plan, text = (
            json.loads((source / "plan.json").read_text()),
            (source / "plan.json").read_bytes(),
        )
        if plan["baseBranch"] != "main":
            scratch.git("branch", plan["baseBranch"])
        slug = plan["rootSlug"]
        scratch.workspace(slug).mkdir(parents=True)
        shutil.copyfile(source / "plan.json", scratch.workspace(slug) / "plan.json")
        scratch.run(slug=slug)
        assert (scratch.workspace(slug) / "plan.json").read_bytes() == text
        assert {each["status"] for each in scratch.state(slug).values()} == {"handed-off"}
        assert github.tip(f"baton-state/{slug}")
        wanted += [f"orch/{slug}/{each['name']}" for each in plan["tasks"] if each.get("openPR")]
    assert [pull["head"] for pull in github.pulls] == wanted


def test_every_corpus_state_can_be_read_where_none_of_its_branches_exist(scratch, corpus):
    for source in workspaces(corpus, "state.json"):
        folder = shutil.copytree(source, scratch.workspace(source.name))
        rows = json.loads((source / "state.json").read_text())["tasks"]
        listed = {each["name"]: each for each in scratch.json("list", folder)}
        for each in rows:
            assert listed[each["name"]]["status"] == each["status"]
            assert each["agentId"] in (None, listed[each["name"]]["agentId"])
        assert rows[0]["name"] in scratch.baton("tree", source.name).stdout
        assert len(scratch.json("crawl", source.name)["tasks"]) == len(rows)
        if path := rows[0]["handoffPath"]:
            handoff = scratch.baton("handoff", source.name, rows[0]["name"]).stdout
            assert "## Status" in handoff and (source / path).read_text().endswith(handoff)
        assert (folder / "state.json").read_bytes() == (source / "state.json").read_bytes()
    assert not (scratch.repo / ".git/baton").exists()
    assert "no plan.json" in scratch.run(slug="model-discovery", code=2).stderr
    assert "cursor/smoke-test-cli" in scratch.run(slug="smoke-test-cli", code=2).stderr


def test_a_finished_corpus_workspace_is_landed_with_no_agent_turn(scratch, corpus):
    [source] = corpus.glob("*/scholarly-harden")
    branch(scratch, "orch/scholarly-harden/phase-a-truth-contracts", {"theirs.txt": "x"})
    folder = shutil.copytree(source, scratch.workspace(source.name), copy_function=shutil.copyfile)
    for each in (folder, folder / "handoffs"):
        each.chmod(0o755)
    scratch.run(slug=source.name)
    assert not scratch.turns()
    assert "theirs.txt" in scratch.files(f"baton/{source.name}")
    for handoff in (source / "handoffs").iterdir():
        assert (folder / "handoffs" / handoff.name).read_bytes() == handoff.read_bytes()


def test_run_lands_what_was_handed_off_and_does_the_rest(scratch):
    branch(scratch, "orch/job/merged", {"merged.txt": "x"})
    scratch.git("merge", "-q", "orch/job/merged")
    branch(scratch, "cursor/a-1f", {"a.txt": "theirs", ".orchestrate/job/notes.md": "state"})
    scratch.git("update-ref", "refs/remotes/origin/cursor/a-1f", "cursor/a-1f")
    scratch.git("branch", "-D", "cursor/a-1f")
    for name in ("extra", "sub"):
        branch(scratch, f"orch/job/{name}", {f"{name}.txt": "x"})
    scratch.configure(check="test -f merged.txt")
    scratch.agent("case $T in v) cp a.txt $NOTES; verdict live-ui-verified ;; *) work ;; esac")
    tasks = [task(name) for name in ("merged", "a", "failed", "pruned")]
    scratch.plan(
        *tasks, task("sub", type="subplanner"), verifier("v", "a"), task("b", dependsOn=["a"])
    )
    rows = [
        row("merged", "handed-off"),
        row("a", "handed-off", branch="`cursor/a-1f` (pushed to origin)", agentId="bc-a"),
        row("extra", "handed-off", adHoc=True),
        row("sub", "handed-off", type="subplanner"),
        row("failed", "error"),
        row("pruned", "pruned"),
    ]
    scratch.write(state_file("job", *rows))
    scratch.write({".orchestrate/job/handoffs/a.md": "## Status\nsuccess\n\nChose blue.\n"})
    scratch.run()
    assert sorted(scratch.turns()) == ["b.1", "failed.1", "v.1"]
    assert scratch.files() == {"README.md"} | {
        f"{name}.txt" for name in ("merged", "a", "extra", "sub", "failed", "b")
    }
    assert (scratch.notes / "a.txt").read_text() == "theirs"
    assert "Chose blue." in scratch.prompt("b.1")
    assert scratch.state()["a"]["agentId"] == "bc-a"


def test_the_plugins_state_reaches_neither_the_result_nor_its_history(scratch):
    scratch.commit({".orchestrate/old/notes.md": "the base's own"})
    branch(scratch, "cursor/job", {".orchestrate/job/attention.log": "state"})
    scratch.git("config", "user.name", "Cloud Agent")
    files = {"a.txt": "first", ".orchestrate/old/notes.md": "changed"}
    branch(scratch, "orch/job/a", files, "cursor/job")
    branch(scratch, "orch/job/b", {"a.txt": "second"}, "orch/job/a")
    branch(scratch, "orch/job/idle", {".orchestrate/idle/state.json": "{}"}, "cursor/job")
    scratch.git("config", "user.name", "Test")
    scratch.plan(task("a"), task("b"), task("idle"))
    scratch.write(state_file("job", *(row(name, "handed-off") for name in ("a", "b", "idle"))))
    scratch.run()
    assert not scratch.turns() and scratch.show("a.txt") == "second"
    assert not scratch.git("log", "--full-history", "main..baton/job", "--", ".orchestrate")
    authors = scratch.git("log", "--no-merges", "--format=%an", "main..baton/job")
    assert authors.splitlines() == ["Cloud Agent"] * 2


@pytest.mark.parametrize("start", ["orch/job/a", "cursor/job"])
def test_a_task_that_starts_from_the_plugins_branch_leaves_its_state_behind(scratch, start):
    branch(scratch, "cursor/job", {".orchestrate/job/attention.log": "state", "theirs.txt": "x"})
    branch(scratch, "orch/job/a", {"a.txt": "x"}, "cursor/job")
    scratch.plan(task("a"), task("b", startingRef=start, dependsOn=["a"]))
    scratch.write(state_file("job", row("a", "handed-off"), row("b", "pending")))
    scratch.run()
    assert scratch.files() == {"README.md", "theirs.txt", "a.txt", "b.txt"}
    assert not scratch.git("log", "--full-history", "main..baton/job", "--", ".orchestrate")


@pytest.mark.parametrize("trouble", ["is not here", "blocked"])
def test_a_handoff_that_cannot_be_landed_needs_a_decision(scratch, trouble):
    if trouble == "blocked":
        branch(scratch, "orch/job/a", {"half.txt": "x"})
        scratch.write({".orchestrate/job/handoffs/a.md": "## Status\nblocked\n"})
    scratch.agent("case $T in v) verdict live-ui-verified ;; *) work ;; esac")
    scratch.plan(task("a"), verifier("v", "a"))
    scratch.write(
        state_file("job", row("a", "handed-off"), row("v", "handed-off", type="verifier"))
    )
    scratch.run(code=1)
    [question] = scratch.json("inbox", "job")
    assert trouble in question["question"] and not scratch.turns()
    scratch.baton("answer", "job", question["id"], "retry")
    scratch.run()
    assert scratch.turns() == ["a.2", "v.2"]
