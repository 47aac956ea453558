"""The user goes on using git: on Baton's branches, and on what a run was started from."""

import pytest

from tests.harness import eventually, task


def commit_on(scratch, branch, files):
    scratch.git("switch", "-q", branch)
    commit = scratch.commit(files)
    scratch.git("switch", "-q", "main")
    return commit


@pytest.mark.parametrize(("command", "turns"), [("respawn", ["a.1", "a.2"]), ("accept", ["a.1"])])
def test_the_users_commit_on_a_stuck_tasks_branch_is_taken_up(scratch, command, turns):
    scratch.agent("case $N in 1) echo a > a.txt; handoff blocked ;; *) ok ;; esac")
    scratch.plan(task("a"))
    scratch.run(code=1)
    mine = commit_on(scratch, "orch/job/a", {"mine.txt": "A fix.\n"})
    scratch.baton(command, "job", "a")
    scratch.run()
    assert scratch.git("diff", mine, "baton/job") == ""
    assert scratch.turns() == turns


def test_a_result_branch_that_was_rewound_or_deleted_is_put_back(scratch):
    scratch.plan(task("a"))
    scratch.run()
    tip = scratch.git("rev-parse", "baton/job")
    for spoil in (["-f", "baton/job", "main"], ["-D", "baton/job"]):
        scratch.git("branch", *spoil)
        scratch.run()
        assert scratch.git("rev-parse", "baton/job") == tip


def test_a_users_red_commit_on_the_result_branch_is_kept_and_holds_the_run(scratch):
    scratch.configure(check="test ! -e bad")
    scratch.agent("case $T in a) work ;; *) handoff blocked ;; esac")
    scratch.plan(task("a"))
    scratch.run()
    mine = commit_on(scratch, "baton/job", {"bad": ""})
    scratch.run(code=1)
    scratch.baton("answer", "job", scratch.json("inbox", "job")[0]["id"], "drop")
    assert "has commits that were not merged in" in scratch.run(code=1).stdout
    assert scratch.git("rev-parse", "baton/job") == mine
    assert scratch.files("refs/baton/job/tip") == {"README.md", "a.txt"}


@pytest.mark.parametrize(
    "name",
    ["orch", "orch/job", "orch/job/a", "orch/job/a/old", "baton", "baton/job", "baton/job/x"],
)
def test_a_branch_that_is_in_the_way_is_refused_before_any_agent_starts(scratch, name):
    scratch.git("branch", name)
    scratch.plan(task("b"), task("a", dependsOn=["b"]))
    assert f"The branch {name} is in the way" in scratch.run(code=2).stderr
    assert scratch.turns() == []


def test_a_branch_that_gets_in_the_way_during_a_run_is_left_alone(scratch):
    scratch.agent("[ $T = b ] && signal b && await go; work")
    scratch.plan(task("b"), task("a", dependsOn=["b"]))
    engine = scratch.start()
    scratch.await_signal("b")
    scratch.git("branch", "orch/job/a")
    scratch.signal("go")
    assert engine.wait() == 1
    assert "orch/job/a is in the way" in scratch.json("inbox")[0]["question"]
    assert (scratch.files("orch/job/a"), scratch.turns()) == ({"README.md"}, ["b.1"])


def test_a_run_that_cannot_be_resumed_does_not_stop_the_others(scratch):
    scratch.git("branch", "old")
    scratch.plan(task("x", startingRef="old"), slug="broken")
    scratch.plan(task("a"))
    for slug in ("broken", "job"):
        scratch.run("--max-runtime-sec", "0", slug=slug, code=100)
    scratch.git("branch", "-D", "old")
    said = scratch.baton("resume", code=2).stderr
    assert "broken could not be resumed" in said
    assert "job was resumed" in said
    eventually(lambda: "a.1" in scratch.turns())


def test_a_run_outlives_the_worktree_that_it_was_started_in(scratch):
    linked = scratch.root / "linked"
    scratch.git("worktree", "add", "-q", "-b", "feature", str(linked))
    (linked / "baton.toml").write_text((scratch.repo / "baton.toml").read_text())
    scratch.agent("handoff blocked")
    scratch.baton("kickoff", "job: The goal", "--wait", cwd=linked, code=1)
    scratch.git("worktree", "remove", "--force", str(linked))
    scratch.baton("kill", "job", "-y")
    assert scratch.json("status", "job")["status"] == "cancelled"
    assert not linked.exists()
