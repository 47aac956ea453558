"""Killing a worker, the server or the engine in the middle of a run."""

import json
import signal

import pytest

from tests.harness import eventually, task
from tests.real.agents import program
from tests.store.test_upgrade import release  # noqa: F401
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


def test_a_killed_engine_collects_what_finished_without_it(scratch, fleet):
    scratch.agent(f'echo "Before." >&2; await more; echo "After." >&2; {WAITS}')
    fleet.configure(PATIENT)
    host = fleet.host("one").start(slots=2)
    scratch.plan(task("a"), task("b"), task("c"), task("d"))
    engine = scratch.start()
    transcripts = eventually(lambda: len(found := fleet.transcripts("Before.")) == 2 and found)

    # One will have ended, one is running, and two have no host yet.
    engine.kill()
    engine.wait()
    scratch.signal("more")
    scratch.signal(f"go.{scratch.turns()[0]}")
    host.says("ended")
    assert len(scratch.turns()) == 2
    engine = scratch.start()
    eventually(lambda: len(fleet.transcripts("After.")) == 3, "the freed slot to be used")
    for name in "abcd":
        scratch.signal(f"go.{name}.1")

    assert engine.wait() == 0
    assert_done_once(scratch, fleet, "a", "b", "c", "d")
    assert [each.read_text().count("Before.") for each in transcripts] == [1, 1]


def test_a_restarted_worker_rejoins_its_agents_even_those_of_the_release(scratch, fleet, release):  # noqa: F811
    scratch.agent(f'echo "Early." >&2; {WAITS}')
    fleet.configure(PATIENT)
    usual, scratch.env = scratch.env, scratch.env | release
    host = fleet.host("one").start(slots=2)
    scratch.plan(task("a"), task("b"), task("c"))
    engine = scratch.start()
    eventually(lambda: len(fleet.transcripts("Early.")) == 2)

    # One ends during the upgrade, one runs through it, and one has no host yet.
    engine.kill()
    engine.wait()
    host.kill()
    scratch.signal(f"go.{scratch.turns()[0]}")
    scratch.env = usual
    del host.env["PYTHONPATH"]
    host.start(slots=2)
    engine = scratch.start()
    eventually(lambda: len(scratch.turns()) == 3)

    # Then it is restarted under an engine that stays.
    host.kill()
    host.start(slots=2).says("rejoined")
    eventually(lambda: len(fleet.transcripts("Early.")) == 3)
    for name in "abc":
        scratch.signal(f"go.{name}.1")

    assert engine.wait() == 0
    assert_done_once(scratch, fleet, "a", "b", "c")
    assert scratch.json("status", "job")["turns"] == 3


def test_a_killed_server_is_waited_for_whether_it_remembers_or_forgets(scratch):
    scratch.agent(WAITS)
    with (
        Server(program("temporal"), scratch.root / "server", durable=True) as server,
        Fleet(scratch, server) as fleet,
    ):
        fleet.configure({"host_timeout": "40s"})
        host = fleet.host("one").start()
        scratch.plan(task("a"), task("b"), task("c"))
        engine = scratch.start()

        # Each time, one turn ends while it is away and another waits for the slot.
        for ended, forgets in enumerate([False, True], start=1):
            eventually(lambda n=ended: len(scratch.turns()) == n)
            server.kill()
            fleet.shows("waiting for the Temporal server")
            before = host.log().count("ended")
            scratch.signal(f"go.{scratch.turns()[-1]}")
            eventually(lambda n=before: host.log().count("ended") > n)
            for path in server.folder.glob("temporal.db*") if forgets else ():
                path.unlink()
            server.start()
        for name in "abc":
            scratch.signal(f"go.{name}.1")

        assert engine.wait() == 0
        assert_done_once(scratch, fleet, "a", "b", "c")


def test_a_lost_hosts_work_is_carried_on_only_if_it_had_reached_the_remote(scratch, fleet):
    scratch.agent(f'[ -e "$T.txt" ] && {{ ok; exit; }}; {WAITS}')
    fleet.configure({"host_timeout": "4s"})
    hosts = {name: fleet.host(name).start() for name in ("one", "two")}
    scratch.plan(task("a"), task("b"))
    engine = scratch.start()
    scratch.await_signal("began.a.1")
    scratch.await_signal("began.b.1")
    cut_off, dying = (hosts[fleet.tasks()[name].host] for name in "ab")

    # One worker dies when the remote has taken its commit, and before it can say so.
    hook = fleet.remote / "hooks/post-receive"
    is_result = "grep /result | grep -q '^00000000'"
    hook.write_text(f'#!/bin/sh\n{is_result} && rm "{hook}" && kill -9 {dying.process.pid}\n')
    hook.chmod(0o755)
    cut_off.process.send_signal(signal.SIGSTOP)
    scratch.signal("go.b.1")
    assert dying.process.wait() == -signal.SIGKILL
    jobs = scratch.repo / ".git/baton/job/jobs"
    ends = [jobs / each.run_id / "result.json" for each in fleet.tasks().values()]
    eventually(lambda: all(each.exists() for each in ends))

    # Back again, it has a commit that it never saw leave, and must not leave that lying there.
    dying.start().says("superseded")
    scratch.await_signal("began.a.2")
    scratch.signal("go.a.1")
    (late,) = eventually(
        lambda: list(cut_off.clone.glob(".git/baton-worker/*/*/jobs/*/result.json"))
    )
    cut_off.process.send_signal(signal.SIGCONT)
    cut_off.says("superseded")
    assert scratch.git("for-each-ref", "refs/heads/orch/job/a") == ""
    scratch.signal("go.a.2")

    assert engine.wait() == 0
    assert sorted(scratch.turns()) == ["a.1", "a.2", "b.1", "b.2"]
    lost, second = fleet.turns("a")
    assert (lost.host, lost.commit, lost.outcome.failure.mode) == (cut_off.name, None, "unknown")
    assert (second.host, second.ending) == (dying.name, "finished")
    salvaged, last = fleet.turns("b")
    assert (salvaged.ending, last.ending, last.start) == ("failed", "finished", salvaged.commit)
    assert scratch.show("a.txt") == scratch.show("b.txt") == dying.name
    assert f"From {dying.name}." in scratch.baton("handoff", "job", "a").stdout
    commit = json.loads(late.read_text())["commit"]
    assert scratch.git("cat-file", "-t", commit, check=False) == ""
    assert cut_off.git("rev-parse", f"refs/baton/job/unsent/{lost.id}") == commit
    eventually(lambda: fleet.remote_refs() == ["refs/heads/main"])


def test_a_remote_that_is_away_is_waited_for_and_a_refusal_loses_no_work(scratch, fleet):
    scratch.agent(WAITS)
    fleet.configure(PATIENT)
    host, road = fleet.host("one"), scratch.root / "road.git"
    host.git("remote", "set-url", "origin", str(road))
    road.symlink_to(fleet.remote)
    host.start().says("is listening")
    road.unlink()
    scratch.plan(task("a"))
    engine = scratch.start()

    # The turn has been let start, and then the Andon is raised before the host can begin it.
    fleet.shows("sent to one, and waiting for the git remote origin")
    host.kill()
    scratch.baton("andon", "raise", "--workspace=job", "--reason", "Wait.")
    road.symlink_to(fleet.remote)
    host.start()
    eventually(lambda: fleet.tasks()["a"].phase == "queued")
    assert scratch.turns() == [] and scratch.json("status", "job")["turns"] == 0
    scratch.baton("andon", "clear", "--workspace=job")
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
