"""Snapshots on baton-state/<slug>, and `crawl` and `kill-tree` over them."""

import json
from contextlib import closing

import pytest

from baton.git.repository import Repository
from baton.store.database import Store
from baton.store.home import Home
from baton.team.reader import Reader
from baton.team.snapshots import Snapshots
from tests.harness import eventually, task
from tests.team.fakes import Server

NESTED = """case $T.$N in
  sub.1) add_tasks '[{"name": "x"}, {"name": "y"}]'; ok ;;
  sub.*) ok ;;
  *) signal $T; await go; work ;;
esac"""


def row(name, status="running", **fields):
    branch = {"branch": f"orch/job/{name}", "startingRef": "main"}
    return {"name": name, "type": "worker", **branch, "status": status, **fields}


def state_file(slug, *rows):
    return {f".orchestrate/{slug}/state.json": json.dumps({"rootSlug": slug, "tasks": rows})}


def clone(scratch, origin):
    scratch.git("clone", "-q", "--single-branch", str(origin), str(scratch.root / "other"))
    return scratch.root / "other"


def test_state_stays_local_unless_asked_and_false_turns_it_off(scratch, origin):
    scratch.plan(task("a"))
    scratch.run()
    for name in ("state.json", "handoffs/a.md"):
        saved = scratch.show(f".orchestrate/job/{name}", "baton-state/job")
        assert saved == (scratch.workspace() / name).read_text().rstrip("\n")
    assert scratch.git("branch", "--format=%(refname:short)", cwd=origin) == "main"
    tip = scratch.git("rev-parse", "baton-state/job")
    scratch.run()
    assert scratch.git("rev-parse", "baton-state/job") == tip
    scratch.plan(task("a"), slug="off", syncStateToGit=False)
    scratch.run(slug="off")
    assert not scratch.git("branch", "--list", "baton-state/off")


def test_a_new_clone_carries_on_the_state_branch_whatever_its_remote_is_called(scratch, origin):
    scratch.git("remote", "rename", "origin", "hub")
    scratch.git("push", "-q", "hub", "main:baton-state/job")
    scratch.plan(task("a"), syncStateToGit=True)
    scratch.run()
    assert ".orchestrate/job/handoffs/a.md" in scratch.files("hub/baton-state/job")


def test_a_state_branch_that_is_checked_out_stays_put_and_catches_up(scratch):
    scratch.plan(task("a"))
    scratch.run()
    side = str(scratch.root / "side")
    scratch.git("worktree", "add", "-q", side, "baton-state/job")
    scratch.git("commit", "-q", "--allow-empty", "-m", "Mine", cwd=side)
    mine = scratch.git("rev-parse", "baton-state/job")
    scratch.plan(task("a"), task("b"))
    scratch.run()
    assert scratch.git("rev-parse", "baton-state/job") == mine
    scratch.git("worktree", "remove", side)
    scratch.run()
    assert scratch.git("rev-parse", "baton-state/job^") == mine
    assert ".orchestrate/job/handoffs/b.md" in scratch.files("baton-state/job")


@pytest.mark.parametrize("obstacle", ["checked out", "saved just after the look began"])
def test_what_one_snapshot_missed_is_in_the_next_though_nothing_more_happens(
    scratch, monkeypatch, obstacle
):
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("branch", "-D", "baton-state/job")
    home, side = Home(scratch.repo / ".git", "job"), str(scratch.root / "side")
    (home.path / "snapshots.json").unlink()
    with closing(Store.open(home.database)) as store:
        snapshots = Snapshots(home, Repository(scratch.repo / ".git", scratch.repo), store.load())
        reader = Reader(store)
        if obstacle == "checked out":
            scratch.git("worktree", "add", "-q", "-b", "baton-state/job", side)
            snapshots.look(reader)
            scratch.git("worktree", "remove", side)
        else:
            with monkeypatch.context() as patch:
                patch.setattr(store, "last_sequence", lambda: 0)
                snapshots.look(reader)
        snapshots.finish(reader)
    assert ".orchestrate/job/handoffs/a.md" in scratch.files("baton-state/job")


def test_a_rejected_push_is_one_entry_and_the_run_goes_on(scratch, refuse_pushes):
    scratch.plan(task("a"), syncStateToGit=True)
    assert "Will push baton-state/job to origin" in scratch.run().stderr
    scratch.run()
    [entry] = scratch.attention().splitlines()
    assert "baton-state/job could not be pushed" in entry and "pushes are frozen" in entry


def test_another_clone_crawls_the_tree_and_its_own_clone_kills_it(scratch, origin):
    other = clone(scratch, origin)
    scratch.agent(NESTED)
    scratch.plan(task("sub", type="subplanner"), task("b"), syncStateToGit=True)
    engine = scratch.start()
    for name in "xyb":
        scratch.await_signal(name)
    agents = {node["key"]: node["agentId"] for node in scratch.json("crawl", "job")["tasks"]}
    assert list(agents) == ["sub", "sub/x", "sub/y", "b"]
    eventually(lambda: scratch.git("branch", "--list", "baton-state/job", cwd=origin))
    place = ("baton-state/job", "job")
    assert "syncStateToGit" in scratch.baton("crawl", other, *place, "--no-fetch", code=2).stderr
    assert "another clone" in scratch.baton("kill-tree", other, *place, "-y", code=2).stderr

    assert "-y" in scratch.baton("kill-tree", "job", code=2).stderr
    assert (
        "no agent" in scratch.baton("kill-tree", "job", "-y", "--agent-id", "ag-0", code=2).stderr
    )
    stopped = scratch.json("kill-tree", ".", *place, "-y", "--agent-id", agents["sub"])["stopped"]
    assert sorted(stopped) == ["sub", "sub/x", "sub/y"]
    assert scratch.tasks()["b"]["status"] == "running"
    assert scratch.json("kill-tree", "job", "-y")["stopped"] == ["b"]
    assert engine.wait() == 1
    eventually(lambda: not scratch.processes(), "every agent to end")
    seen = scratch.json("crawl", other, *place)["tasks"]
    assert {node["key"]: node["status"] for node in seen} == dict.fromkeys(agents, "cancelled")
    assert seen[1]["parentAgentId"] == agents["sub"]


class Cloud(Server):
    def __init__(self):
        super().__init__()
        self.cancelled = []

    def answer(self, verb, path, values, headers):
        if verb == "POST":
            self.cancelled.append(path.split("/")[3])
        return 200, {"latestRunId": "run-1"}


@pytest.fixture
def plugins_tree(scratch, origin):
    """As the plugin leaves it: each planner's state on that planner's branch."""
    other = clone(scratch, origin)
    sub = row("sub", type="subplanner", agentId="bc-sub", parentAgentId="bc-root")
    sub["branch"] = "`orch/job/sub` (pushed)"
    lost = row("lost", "error", type="subplanner", agentId="bc-lost")
    scratch.git("switch", "-q", "-c", "cursor/job")
    scratch.commit(state_file("job", sub, row("b", agentId="bc-b", parentAgentId="bc-root"), lost))
    scratch.git("switch", "-q", "-c", "orch/job/sub")
    below = [
        row("x", agentId="bc-x"),
        row("y", "handed-off", agentId="bc-y"),
        sub | {"status": "error"},
    ]
    scratch.commit(state_file("sub", *(each | {"parentAgentId": "bc-sub"} for each in below)))
    scratch.git("push", "-q", "origin", "cursor/job", "orch/job/sub")
    return other, "cursor/job", "job"


def test_crawl_follows_the_plugins_subplanners_to_their_branches(scratch, plugins_tree):
    tree = scratch.json("crawl", *plugins_tree)
    assert [node["key"] for node in tree["tasks"]] == [
        "sub",
        "sub/x",
        "sub/y",
        "sub/sub",
        "b",
        "lost",
    ]
    assert "No state was found for the subplanner lost." in tree["problems"]
    assert "    x " in scratch.baton("crawl", *plugins_tree, "--no-fetch").stdout


def test_kill_tree_cancels_the_plugins_cloud_agents_under_one_agent(scratch, plugins_tree):
    command = ("kill-tree", *plugins_tree, "-y", "--agent-id", "bc-sub")
    with Cloud() as cloud:
        scratch.env["CURSOR_BACKEND_URL"] = cloud.url
        assert "CURSOR_API_KEY" in scratch.baton(*command, code=2).stderr
        # Part of the tree could not be read, so something may still be running.
        scratch.baton(*command, env={"CURSOR_API_KEY": "dummy"}, code=1)
    assert cloud.cancelled == ["bc-sub", "bc-x"]
