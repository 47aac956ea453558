"""Commands end on time, and leave nothing behind."""

import os
import subprocess
import sys
import uuid

import pytest

from baton.runners import process
from baton.runners.process import Exit, end_marked, run_logged, tail_of
from tests.agents.supervised import running, wait_until

ENV = {"PATH": os.defpath}
# A child that ignores SIGTERM in a session of its own, whose parent is gone.
ESCAPE = f"""
({sys.executable} -c "import os, signal, time
os.setsid(); signal.signal(15, signal.SIG_IGN); open('escaped', 'w'); time.sleep(600)" &)
until [ -e escaped ]; do sleep 0.01; done"""


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(process, "TERM_GRACE", 0.5)


@pytest.fixture
def run(tmp_path):
    """Runs a script in tmp_path. It can cancel itself by writing to the pipe `stop`."""
    os.mkfifo(tmp_path / "stop")
    stop = os.open(tmp_path / "stop", os.O_RDWR)

    def run(script, timeout=60, **more):
        argv = ["sh", "-c", script] if isinstance(script, str) else script
        log = tmp_path / "log"
        return run_logged(argv, cwd=tmp_path, env=ENV, log=log, timeout=timeout, stop=stop, **more)

    yield run
    os.close(stop)


def test_output_is_added_to_the_log_and_stdin_is_empty(run, tmp_path):
    assert run("echo one; cat; echo two >&2; exit 3") == Exit(3, "exit")
    assert run("echo value; echo three >&2", stdout=tmp_path / "out") == Exit(0, "exit")
    assert (tmp_path / "log").read_text() == "one\ntwo\nthree\n"
    assert (tmp_path / "out").read_text() == "value\n"


def test_a_missing_program_exits_127_with_the_cause(run, tmp_path):
    assert run(["no-such-program"]) == Exit(127, "exit")
    assert "no-such-program" in (tmp_path / "log").read_text()


def test_a_hang_times_out(run, tmp_path):
    assert run("sleep 600", timeout=0.05).ended == "timeout"
    assert not running(tmp_path)


def test_a_cancel_gives_sigterm_first_and_stays_readable(run, tmp_path):
    script = "trap 'echo tidied; exit 5' TERM; sleep 600 & echo > stop; wait"
    assert run(script).ended == "stopped"
    assert "tidied" in (tmp_path / "log").read_text()
    assert run("sleep 600").ended == "stopped"


@pytest.mark.parametrize("ending", ["true", "echo > stop; sleep 600"])
def test_an_escaped_child_is_ended_and_a_neighbour_is_not(run, tmp_path, ending):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=tmp_path) as neighbour:
        run(f"{ESCAPE}; {ending}")
        assert [found.pid for found in running(tmp_path)] == [neighbour.pid]


def test_time_asleep_does_not_count(run, monkeypatch):
    class Sleepy:
        """A clock on which an hour passes during the first wait."""

        sleep = staticmethod(process.time.sleep)
        readings = iter([0.0])
        now = staticmethod(process.time.monotonic)

        def monotonic(self):
            return next(self.readings, self.now() + 3600)

    monkeypatch.setattr(process, "time", Sleepy())
    monkeypatch.setattr(process, "_TICK", 0.01)
    assert run("sleep 0.2", timeout=600) == Exit(0, "exit")


def test_end_marked_ends_one_attempt_only(tmp_path):
    mine, other = uuid.uuid4().hex, uuid.uuid4().hex
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={**ENV, "BATON_ATTEMPT": other}) as p:
        subprocess.run(["sh", "-c", ESCAPE], cwd=tmp_path, env={**ENV, "BATON_ATTEMPT": mine})
        assert running(tmp_path)
        end_marked(mine)
        assert not running(tmp_path)
        assert p.poll() is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has subreapers")
def test_a_supervisor_ends_an_unmarked_orphan_but_spares_an_earlier_daemon(tmp_path):
    supervisor = f"""
import os, subprocess, sys
from pathlib import Path
from baton.runners import process
process.TERM_GRACE = 0.2
process.adopt_orphans()
subprocess.run(["sh", "-c", "exec 3<&0; cat <&3 & echo $! > daemon"])
argv = ["env", "-i", "PATH={os.defpath}", "sh", "-c", sys.argv[1]]
process.run_logged(argv, cwd=Path(), env={{}}, log=Path("log"), timeout=60, stop=os.pipe()[0])
"""
    argv = [sys.executable, "-c", supervisor, ESCAPE]
    with subprocess.Popen(argv, cwd=tmp_path, stdin=subprocess.PIPE) as started:
        assert started.wait() == 0
        assert (tmp_path / "escaped").exists()
        assert [p.pid for p in running(tmp_path)] == [int((tmp_path / "daemon").read_text())]
    wait_until(lambda: not running(tmp_path))


def test_the_tail_of_a_file_is_text_whatever_the_bytes(tmp_path):
    (tmp_path / "log").write_bytes("中文".encode() + b"\xff end")
    assert tail_of(tmp_path / "log", 8) == "文\ufffd end"
    assert tail_of(tmp_path / "log", 1000).startswith("中文")
    assert tail_of(tmp_path / "none", 10) == ""
