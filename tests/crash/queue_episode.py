"""An episode of the crash campaign: a queue of goals, worked through while its processes die."""

import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import accumulate

import psutil

from baton import Project
from tests.harness import eventually

MAX_RUNS = 2
# Each run's one turn notes when it begins and ends.
AGENT = """me=$(basename "$BATON_WORKSPACE")
echo "+$me" >> $NOTES/spans; sleep 0.3; echo "-$me" >> $NOTES/spans; work"""
VICTIMS = {
    "queue": lambda c: "baton.background.queue_runner" in c or c[-2:] == ["queue", "run"],
    "engine": lambda c: "baton.background.engine_restarter" in c,
}


def queue_episode(scratch, rng, tally, goals=6, most_kills=30, longest_life=0.3):
    """Adds what was killed, dropped and duplicated to `tally`, and the runs "over the limit"."""
    scratch.agent(AGENT)
    scratch.configure(max_runs=MAX_RUNS, sandbox="off")
    names = [f"goal-{n}" for n in range(goals)]
    add = "for name in sys.argv[1:]: Project().queue.add(name + ': Go', solo=True, start=False)"
    argv = [sys.executable, "-c", f"import sys; from baton import Project\n{add}", *names]
    subprocess.run(argv, cwd=scratch.repo, env=scratch.env, check=True)

    project, worker = Project(scratch.repo), scratch.start("queue", "run")
    for _ in range(most_kills):
        if worker.poll() is not None:
            if worker.returncode != -9:
                break
            worker = scratch.start("queue", "run")
        # Most kills should come just as a run is being made, or soon after.
        seen = _progress(scratch)
        while worker.poll() is None and _progress(scratch) == seen:
            time.sleep(0.002)
        time.sleep(rng.choice([0, rng.uniform(0, 0.02), rng.uniform(0, longest_life)]))
        for victim in rng.choice([["queue"], ["engine"], ["queue", "engine"]]):
            found = scratch.processes(VICTIMS[victim])
            for process in found:
                with suppress(psutil.Error):
                    process.kill()
            tally[f"killed {victim}"] += bool(found)
            if victim == "queue":
                worker.wait()
    worker.kill()
    worker.wait()

    # As after a reboot: one command, and nobody there afterwards.
    scratch.baton("resume")
    eventually(lambda: not scratch.processes(VICTIMS["queue"]), "the end of the queue")
    _audit(scratch, project, names, tally)


def _progress(scratch):
    """This changes when a run is about to be stored, and when a turn begins or ends."""
    spans = scratch.notes / "spans"
    return len([*scratch.repo.glob(".orchestrate/*")]), spans.exists() and spans.stat().st_size


def _audit(scratch, project, names, tally):
    spans = (scratch.notes / "spans").read_text().split()
    begun = Counter(span[1:] for span in spans if span[0] == "+")
    done = {run.slug for run in project.runs() if run.status() == "done"}
    tally["attempts"] += begun.total()
    tally["dropped"] += len(set(names) - done)
    tally["duplicated"] += (begun - Counter(names)).total() + len(project.runs()) - len(done)
    at_once = accumulate(1 if span[0] == "+" else -1 for span in spans)
    tally["over the limit"] += max(0, max(at_once) - MAX_RUNS)
    logs = [scratch.root / "background.log", *scratch.repo.glob(".git/baton/*/*.log")]
    assert not [log for log in logs if "Traceback" in log.read_text()]
