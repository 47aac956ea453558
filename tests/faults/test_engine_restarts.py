"""The engine is interrupted, killed or started twice, and no turn is lost or repeated."""

import signal
from contextlib import suppress

import psutil

from tests.harness import eventually, task


def test_the_engine_is_killed_with_three_agents_running_and_one_ends_meanwhile(scratch):
    scratch.agent("await go-$T; work")
    scratch.plan(task("a"), task("b"), task("c"))
    engine = scratch.start()
    eventually(lambda: len(scratch.turns()) == 3)
    engine.kill()
    scratch.signal("go-a")
    eventually(lambda: scratch.git("branch", "--list", "orch/job/a"))
    again = scratch.start()
    scratch.signal("go-b")
    scratch.signal("go-c")
    assert (engine.wait(), again.wait()) == (-9, 0)
    assert sorted(scratch.turns()) == ["a.1", "b.1", "c.1"]
    assert len(scratch.files()) == 4


def test_two_runs_at_once_are_one_engine(scratch):
    scratch.plan(*(task(f"t{n}") for n in range(6)))
    engines = [scratch.start() for _ in range(3)]
    assert [each.wait() for each in engines] == [0, 0, 0]
    assert len(scratch.turns()) == 6


def test_a_background_engine_that_crashes_comes_back(scratch):
    scratch.agent("""case $T.$N in
      root.1) await go; add_tasks '[{"name": "a"}]' ;; root.*) ok ;; *) work ;;
    esac""")
    scratch.baton("kickoff", "job: Go")
    eventually(scratch.turns)
    found = scratch.processes(lambda command: "baton.background.engine_restarter" in command)
    _, engine, *_ = sorted(found, key=lambda each: (each.create_time(), each.pid))
    engine.kill()
    scratch.signal("go")
    eventually(lambda: scratch.json("status", "job")["status"] == "done")
    assert scratch.turns() == ["root.1", "a.1", "root.2"]


def test_after_a_reboot_status_says_to_resume(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;; root.*) ok ;;
      a.1) echo half > half.txt; signal working; sleep 600 ;; *) work ;;
    esac""")
    scratch.baton("kickoff", "job: Go")
    scratch.await_signal("working")
    for process in scratch.processes():
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    scratch.close()
    assert "`baton resume`" in scratch.baton("status").stdout
    scratch.baton("resume")
    scratch.run()
    assert scratch.files() == {"README.md", "half.txt", "a.txt"}


def test_ctrl_c_stops_dispatching_and_says_how_to_go_on(scratch):
    scratch.agent("signal working; await go; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    engine = scratch.start()
    scratch.await_signal("working")
    engine.send_signal(signal.SIGINT)
    assert engine.wait() == 130
    said = (scratch.root / "background.log").read_text()
    assert "baton run job" in said
    assert "baton kill job" in said
    scratch.signal("go")
    eventually(lambda: not scratch.processes())
    assert scratch.turns() == ["a.1"]
