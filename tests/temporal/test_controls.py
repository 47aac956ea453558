"""Watching and steering attempts that run elsewhere."""

import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness import eventually, task
from tests.hosts.host import SUCCESS, write
from tests.web.dashboard import Dashboard

pytestmark = pytest.mark.real


def test_a_remote_attempt_can_be_found_followed_and_cancelled(scratch, fleet):
    scratch.agent("""
        case $T in
          a) echo half > a.txt; echo "Thinking on $HOST." >&2
             await more; echo More. >&2; await never ;;
          *) work ;;
        esac
    """)
    special = scratch.agent("work", "special")
    fleet.configure({"host_timeout": "24s"}, agents={"special": special}, max_parallel=2)
    fleet.host("build-1").start("--agent", "scripted")
    scratch.plan(task("b", agent="special"), task("c", agent="special"), task("a"))
    engine = scratch.start("run", "job", "--exit-on-all-done")

    # The first two have no host, and do not keep the third from its slot.
    fleet.shows("no host is listening for special")
    eventually(lambda: fleet.tasks()["a"].host == "build-1")
    tail = scratch.start("tail", "job", "a")
    shown = (scratch.root / "background.log").read_text
    eventually(lambda: "Thinking on build-1." in shown())
    scratch.signal("more")
    eventually(lambda: "More." in shown())

    dashboard = Dashboard(scratch)
    row = dashboard.tasks()["a"]
    assert row["host"] == "build-1"
    assert "More." in str(dashboard.get(f"runs/job/turns/{row['runId']}/transcript"))
    dashboard.stop()

    scratch.baton("cancel", "job", "c")
    # With no engine, the command itself must stop the agent and collect its work.
    engine.kill()
    engine.wait()
    scratch.baton("cancel", "job", "a")
    assert scratch.show("a.txt", row["branch"]) == "half"
    assert tail.wait() == 0
    assert shown().count("More.") == 1

    fleet.host("build-2").start("--agent", "special")
    scratch.baton("run", "job", "--exit-on-all-done", code=1)
    assert [turn.host for turn in fleet.turns("b")] == ["build-2"]
    assert sorted(scratch.turns()) == ["a.1", "b.1"]
    assert fleet.remote_refs() == ["refs/heads/main"]


def test_a_drained_host_finishes_what_it_has_and_takes_no_more(scratch, fleet):
    scratch.agent('signal "$HOST"; await "go.$HOST"; work')
    fleet.configure({"host_timeout": "24s"})
    old = fleet.host("old").start()
    scratch.plan(task("a"), task("b"))
    engine = scratch.start()
    scratch.await_signal("old")
    fleet.shows("waiting for a free host for scripted")
    assert "has a worker already" in old.baton("worker", code=2).stderr

    with ThreadPoolExecutor() as pool:
        drained = pool.submit(old.baton, "worker", "--drain")
        old.says("Draining")
        assert not drained.done()
        scratch.signal("go.old")
        assert drained.result().stdout == "Drained.\n"
    assert old.process.wait() == 0
    assert len(scratch.turns()) == 1

    # A second signal does not wait, and leaves the agent for the next worker.
    new = fleet.host("new").start()
    scratch.await_signal("new")
    new.process.send_signal(signal.SIGTERM)
    new.says("Draining").process.send_signal(signal.SIGTERM)
    assert new.process.wait() == 0
    scratch.signal("go.new")
    new.start()

    assert engine.wait() == 0
    assert sorted(turn.host for name in "ab" for turn in fleet.turns(name)) == ["new", "old"]


def test_a_remote_agent_can_comment_and_its_andon_takes_back_the_turns_that_wait(scratch, fleet):
    scratch.agent("""
        [ -e "$NOTES/status" ] && { work; exit; }
        baton status job 2> "$NOTES/status"
        baton comment "Halfway there." >&2; await heard
        baton andon raise --reason "The base is broken." >&2 && work
    """)
    fleet.configure({"host_timeout": "24s"})
    fleet.host("one").start()
    scratch.plan(task("a"), task("b"), task("c"))
    engine = scratch.start()
    log = scratch.workspace() / "attention.log"
    eventually(lambda: engine.poll() or (log.exists() and "Halfway there." in log.read_text()))
    scratch.signal("heard")

    eventually(
        lambda: sorted(each.phase for each in fleet.tasks().values()) == ["done", *2 * ["queued"]]
    )
    assert "The base is broken." in fleet.status()
    assert len(scratch.turns()) == scratch.json("status", "job")["turns"] == 1
    assert "driven from another machine" in (scratch.notes / "status").read_text()
    scratch.baton("andon", "clear", "--workspace=job")
    assert engine.wait() == 0
    assert sorted(scratch.turns()) == ["a.1", "b.1", "c.1"]
    assert scratch.attention().count("Halfway there.") == 1


def test_external_work_is_claimed_here_and_checked_on_a_host(scratch, fleet):
    fleet.configure(check="test ! -e broken")
    fleet.host("build-1").start()
    scratch.plan(task("a", agent="external"), task("b", dependsOn=["a"]))
    claim = scratch.json("claim", "job", "--wait")
    write(claim, "broken")
    repair = scratch.json("report", "job", claim["id"], stdin=SUCCESS)
    assert "test ! -e broken" in repair["prompt"]
    Path(repair["checkout"], "broken").rename(Path(repair["checkout"], "a.txt"))
    scratch.baton("report", "job", repair["id"], "--no-claim", stdin=SUCCESS)
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "b.txt"}
    assert [turn.host for turn in fleet.turns("b")] == ["build-1"]


def test_a_host_has_its_clones_tags_and_starts_no_more_turns_of_an_agent_that_cannot_work(
    scratch, fleet
):
    scratch.agent("git describe --tags > $NOTES/version; echo 'Not logged in' >&2; exit 1")
    host = fleet.host("build-1")
    host.git("tag", "v1")
    host.start()
    scratch.plan(task("a"), task("b"), task("c"))
    assert "cannot work on build-1" in scratch.run(code=1).stdout
    assert (scratch.notes / "version").read_text() == "v1\n"
    # The others were waiting for the very slot that it freed.
    assert len(scratch.turns()) == 1
