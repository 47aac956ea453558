"""Archiving leaves no branch or checkout behind, and loses no work and no file."""

import os
import shutil

import pytest

from baton import BatonError, Project
from baton.git import refs
from baton.lifecycle import archiving, creation
from tests.harness import task


@pytest.fixture
def project(scratch, monkeypatch):
    """The scratch repository, for calls in this process, which cost far less than a command."""
    monkeypatch.setattr(os, "environ", scratch.env)
    return Project(scratch.repo)


def all_refs(scratch):
    return set(scratch.git("for-each-ref", "--format=%(refname)").split())


def test_merged_runs_leave_nothing_and_can_still_be_read(scratch, project):
    scratch.configure(check="true")
    scratch.kickoff("solo: Do it", "--solo")
    scratch.plan(task("a"), task("b"))
    scratch.write({".orchestrate/job/notes.md": "Mine.\n"})
    scratch.run()
    assert project.archive_merged() == []

    scratch.git("merge", "baton/solo")
    scratch.git("merge", "--squash", "baton/job")
    scratch.git("commit", "-m", "Squashed")
    shown = scratch.baton("status", "job").stdout
    assert "result: merged into main" in shown and "git merge" not in shown
    job, solo = scratch.json("archive", "--merged")
    assert (job["mergedInto"], job["kept"], solo["kept"]) == ("main", [], [])
    assert scratch.git("branch") == "* main"
    assert {ref.rpartition("/")[2] for ref in all_refs(scratch)} == {"main", "result"}
    assert not (scratch.repo / ".orchestrate").exists()
    assert not list((scratch.root / "home").glob(".cache/baton/checkouts/*"))
    kept = scratch.repo / job["folder"]
    assert (kept / "workspace/job/notes.md").read_text() == "Mine.\n"
    assert not (kept / "jobs").exists()

    scratch.git("gc", "-q", "--prune=now")
    assert project.runs() == project.resume() == []
    shown = scratch.baton("status", "job").stdout
    assert shown.startswith("job: archived\n") and "result: merged into main" in shown
    run = project.open(scratch.workspace())
    assert "+a" in run.diff() and "success" in run.handoff("a")
    for control in (run.drive, run.start, run.sync, run.clean, lambda: run.nudge("a", "More")):
        with pytest.raises(BatonError, match="job has been archived"):
            control()
    assert run.archive().branches == job["branches"]

    shutil.copytree(kept / "workspace/job", scratch.workspace(), ignore=lambda *_: ["state.json"])
    assert not project.open("job").started
    scratch.git("update-ref", "refs/remotes/origin/baton/solo", "main")
    assert not creation._is_free(project.repo, "solo")
    scratch.agent("echo again > $T.txt; ok")
    assert "git merge baton/job" in scratch.run().stdout


def test_what_is_unmerged_or_the_users_survives_a_crash_at_every_step(
    scratch, project, monkeypatch
):
    scratch.agent("""echo $T > $T.txt; git add .; git commit -qm "The agent's own"
      case $T in stuck | mine) handoff blocked ;; slow) signal began; await never ;; *) ok ;; esac
    """)
    scratch.plan(*map(task, ["landed", "stuck", "mine", "here"]), task("slow", dependsOn=["here"]))
    scratch.git("add", ".orchestrate/job/plan.json")
    scratch.git("commit", "-m", "Keep the plan")
    run = project.open("job")
    engine = scratch.start("run", "job", "--exit-on-all-done")
    scratch.await_signal("began")
    for name in ("landed", "stuck", "mine"):
        run.wait_for(name)
    engine.kill()
    engine.wait()
    with pytest.raises(BatonError, match="work in flight"):
        run.archive()
    scratch.baton("kill", "job", "-y")
    stopped = scratch.run(code=1).stdout
    assert "To go on: baton respawn job" in stopped and "To take the result" not in stopped

    scratch.git("switch", "orch/job/mine")
    mine = scratch.commit({"mine.txt": "By hand.\n"})
    scratch.git("switch", "orch/job/here")
    steps = [
        (refs, "update", 0),
        (refs, "update", 1),
        (shutil, "move", 1),
        (archiving, "remove", 1),
    ]
    for module, name, spared in steps:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(module, name, dying(getattr(module, name), spared))
            project.open("job").archive()
        with pytest.raises(BatonError, match="`baton archive job` finishes it"):
            run.respawn("stuck")

    said = scratch.baton("archive", "--merged").stdout
    assert "orch/job/mine, because it has your own commits" in said
    assert "orch/job/here, because it is checked out" in said
    kept = {ref.split("/", 3)[3]: ref for ref in all_refs(scratch) if ref in said.split()}
    assert {"result", "work/stuck", "work/slow"} == set(kept)
    assert scratch.show("stuck.txt", kept["work/stuck"]) == "stuck"
    assert {"landed.txt", "here.txt"} <= scratch.files(kept["result"])
    branches = {"refs/heads/main", "refs/heads/orch/job/mine", "refs/heads/orch/job/here"}
    assert all_refs(scratch) == {*kept.values(), *branches}
    assert scratch.git("rev-parse", "orch/job/mine") == mine
    assert scratch.git("status", "--porcelain") == "?? baton.toml"

    # The committed plan stays, and is not taken for a new run until it is saved again.
    assert project.open("job").report().result.state == "archived"
    (scratch.workspace() / "plan.json").touch()
    assert not project.open("job").started


def dying(function, spared):
    calls = iter(range(spared))

    def call(*args):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return function(*args)

    return call
