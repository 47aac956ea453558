"""Hundreds of attempts in flight at once, on a real Temporal server and workers on this machine.

    python bench/temporal.py [ATTEMPTS [WORKERS]]

Each agent waits at a lock until every other one has started, so the run cannot finish unless all
of them are in flight together. The server comes from `python tests/real/install.py temporal`.
"""

import fcntl
import sys
import tempfile
import time
from contextlib import closing
from math import ceil
from pathlib import Path

import psutil

# This file's folder is first on the path. The repository's root has the test harness.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.harness import Scratch, eventually, task
from tests.real.install import BIN
from tests.temporal.fleet import Fleet, Server

QUIET_SECONDS = 5


def cpu(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def measure(scratch, fleet, attempts, workers):
    scratch.agent('flock --shared "$NOTES/gate" true; work')
    fleet.configure(max_parallel=attempts)
    hosts = [fleet.host(f"h{n}").start(slots=ceil(attempts / workers)) for n in range(workers)]
    for host in hosts:
        host.says("is listening")
    scratch.plan(*(task(f"t{number}") for number in range(attempts)))

    with (scratch.notes / "gate").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        began = time.monotonic()
        engine = scratch.start()
        eventually(lambda: len(scratch.turns()) == attempts, "every attempt to start", 600)
        yield "all in flight after", f"{time.monotonic() - began:.1f} s"

        parts = {"engine": engine, "one worker": hosts[0].process, "server": fleet.server.process}
        before = {name: cpu(process) for name, process in parts.items()}
        time.sleep(QUIET_SECONDS)
        for name, process in parts.items():
            share = (cpu(process) - before[name]) / QUIET_SECONDS
            yield f"{name}, while they wait", f"{share:.0%} of a core, {megabytes(process):.0f} MB"
        asked = time.monotonic()
        located = sum(bool(each["host"]) for each in scratch.tasks().values())
        yield "status", f"{time.monotonic() - asked:.2f} s, {located} attempts located"
        released = time.monotonic()

    assert engine.wait() == 0, (scratch.root / "background.log").read_text()
    yield "all landed, from their release", f"{time.monotonic() - released:.1f} s"
    assert sorted(scratch.turns()) == sorted(f"t{number}.1" for number in range(attempts))
    assert len(scratch.files()) == attempts + 1
    assert fleet.remote_refs() == ["refs/heads/main"]


def main(attempts=200, workers=4):
    if not (BIN / "temporal").exists():
        sys.exit("Run `python tests/real/install.py temporal` first.")
    print(f"{attempts} attempts on {workers} workers; each ran once, or this fails")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Scratch(Path(folder))) as scratch,
        Server(str(BIN / "temporal"), Path(folder, "server")) as server,
        Fleet(scratch, server) as fleet,
    ):
        for what, value in measure(scratch, fleet, attempts, workers):
            print(f"  {what:<32}{value}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
