"""Killing a worker, the server or the engine in the middle of a run."""

import json
import signal

import pytest

from tests.harness import eventually, task
from tests.real.agents import program
from tests.temporal.fleet import Fleet, Server

pytestmark = pytest.mark.real

WAITS = 'echo "$HOST" > "$T.txt"; signal "began.$T.$N"; await "go.$T.$N"; ok "From $HOST."'
# Short heartbeats, and still time for a worker to start on a busy machine.
PATIENT = {"host_timeout": "24s"}


def assert_done_once(scratch, fleet, *names):
    assert sorted(scratch.turns()) == [f"{name}.1" for name in names]
    for name in names:
        assert [turn.ending for turn in fleet.turns(name)] == ["finished"]
        assert f"{name}.txt" in scratch.files()
    assert fleet.remote_refs() == ["refs/heads/main"]


def test_a_restarted_worker_rejoins_its_agents(scratch, fleet):
    scratch.agent(WAITS)
    fleet.configure(PATIENT)
    host = fleet.host("one").start(slots=2)
    scratch.plan(task("a"), task("b"))
    engine = scratch.start()
    scratch.await_signal("began.a.1")
    scratch.await_signal("began.b.1")

    host.kill()
    scratch.signal("go.a.1")
    eventually(lambda: any(host.clone.glob(".git/baton-worker/runs/*/jobs/*/result.json")))
    host.start(slots=2).says("rejoined")
    scratch.signal("go.b.1")

    assert engine.wait() == 0
    assert_done_once(scratch, fleet, "a", "b")


def test_a_killed_engine_collects_what_finished_without_it(scratch, fleet):
    scratch.agent(WAITS)
    host = fleet.host("one").start(slots=2)
    scratch.plan(task("a"), task("b"), task("c"), task("d"))
    engine = scratch.start()
    eventually(lambda: len(scratch.turns()) == 2)

    # One will have ended, one is running, and two have no host yet.
    engine.kill()
    engine.wait()
    first = scratch.turns()[0]
    scratch.signal(f"go.{first}")
    host.says("ended")
    engine = scratch.start()
    eventually(lambda: len(scratch.turns()) == 3, "the freed slot to be used")
    for name in "abcd":
        scratch.signal(f"go.{name}.1")

    assert engine.wait() == 0
    assert_done_once(scratch, fleet, "a", "b", "c", "d")


@pytest.mark.parametrize("durable", [True, False], ids=["it remembers", "it forgets"])
def test_a_killed_server_is_waited_for(scratch, durable):
    scratch.agent(WAITS)
    with (
        Server(program("temporal"), scratch.root / "server", durable=durable) as server,
        Fleet(scratch, server) as fleet,
    ):
        fleet.configure({"host_timeout": "40s"})
        host = fleet.host("one").start()
        scratch.plan(task("a"), task("b"))
        engine = scratch.start()
        (first,) = eventually(scratch.turns)

        server.kill()
        fleet.shows("waiting for the Temporal server")
        scratch.signal(f"go.{first}")
        host.says("ended")
        server.start()
        scratch.signal("go.a.1")
        scratch.signal("go.b.1")

        assert engine.wait() == 0
        assert_done_once(scratch, fleet, "a", "b")


def test_a_late_result_from_a_superseded_attempt_changes_nothing(scratch, fleet):
    scratch.agent(WAITS)
    fleet.configure({"host_timeout": "4s"})
    cut_off, other = fleet.host("cut-off").start(), fleet.host("other")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("began.a.1")

    cut_off.process.send_signal(signal.SIGSTOP)
    other.start()
    scratch.await_signal("began.a.2")
    scratch.signal("go.a.1")
    (late,) = eventually(
        lambda: list(cut_off.clone.glob(".git/baton-worker/*/*/jobs/*/result.json"))
    )
    cut_off.process.send_signal(signal.SIGCONT)
    cut_off.says("superseded")
    assert scratch.git("for-each-ref", "refs/heads/orch") == ""
    scratch.signal("go.a.2")

    assert engine.wait() == 0
    lost, second = fleet.turns("a")
    assert (lost.host, lost.commit, lost.outcome.failure.mode) == ("cut-off", None, "unknown")
    assert (second.host, second.ending) == ("other", "finished")
    assert scratch.show("a.txt") == "other"
    assert "From other." in scratch.baton("handoff", "job", "a").stdout
    commit = json.loads(late.read_text())["commit"]
    assert scratch.git("cat-file", "-t", commit, check=False) == ""
    assert cut_off.git("rev-parse", f"refs/baton/job/unsent/{lost.id}") == commit
    assert fleet.remote_refs() == ["refs/heads/main"]


def test_a_result_on_the_remote_outlives_its_host(scratch, fleet):
    scratch.agent(WAITS)
    fleet.configure({"host_timeout": "4s"})
    host = fleet.host("one").start()
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("began.a.1")

    # The worker dies when the remote has taken its result, and before it can say so.
    hook = fleet.remote / "hooks/post-receive"
    hook.write_text(f'#!/bin/sh\nrm "{hook}"\nkill -9 {host.process.pid}\n')
    hook.chmod(0o755)
    scratch.signal("go.a.1")

    assert host.process.wait() == -signal.SIGKILL
    assert engine.wait() == 0
    assert_done_once(scratch, fleet, "a")

    # Back again, it has a result that it never saw leave, and must not leave that lying there.
    host.start().says("ended")
    eventually(lambda: fleet.remote_refs() == ["refs/heads/main"])


def test_a_remote_that_is_away_is_waited_for_and_a_refusal_loses_no_work(scratch, fleet):
    scratch.agent(WAITS)
    host = fleet.host("one").start()
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("began.a.1")

    hook = fleet.remote / "hooks/update"
    hook.write_text('#!/bin/sh\ncase $1 in */result) echo "too large"; exit 1;; esac\n')
    hook.chmod(0o755)
    away = fleet.remote.rename(fleet.remote.with_name("away"))
    scratch.signal("go.a.1")
    fleet.shows("waiting for the git remote origin")
    away.rename(fleet.remote)

    assert engine.wait() == 1
    question = scratch.baton("inbox", "job").stdout
    ref = host.git("for-each-ref", "--format=%(refname)", "refs/baton")
    assert "too large" in question and f"kept as {ref} in" in question
    assert host.git("show", f"{ref}:a.txt") == "one"
