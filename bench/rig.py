"""A repository to measure in, an instant agent, and the plain git loop to compare with."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.harness import BATON, Scratch, task

FILES = 100
# Task N rewrites one of the repository's files, so that the repository keeps its size.
INSTANT = r"""#!/bin/sh
n=${BATON_LINE:+$BATON_TURN}; n=${n:-${BATON_TASK#t}}
echo $n > src/$((n % FILES)).txt
if [ -z "$BATON_LINE" ]; then printf '## Status\nsuccess\n'; exit; fi
[ $n = $ROUNDS ] && status=complete || status=partial
printf 'tag: autopilot\nline: x\nnode: n\ngoal_status: %s\nnext_role: none\n' $status
"""
GIT_LOOP = """set -e
git checkout -qb loop
for n in $(seq $1); do
  git worktree add -q -b loop-$n ../worktree
  (cd ../worktree; BATON_TASK=t$n ../agent.sh > /dev/null; git add -A; git commit -qm $n)
  git merge -q loop-$n
  git worktree remove ../worktree
done"""


@contextmanager
def rig(files=FILES, agent=INSTANT, **settings):
    root = Path(tempfile.mkdtemp(prefix="baton-bench-"))
    scratch = Scratch(root)
    try:
        scratch.write({f"src/{n}.txt": f"File {n}\n" * 20 for n in range(files)})
        scratch.commit({".gitignore": "deps/\n", "src/0.txt": "0"})
        scratch.git("add", "src")
        scratch.git("-c", "gc.autoDetach=false", "commit", "-qm", "Files")
        (root / "agent.sh").write_text(agent)
        scratch.env["FILES"] = str(files)
        scratch.configure(max_turns=10**6, max_turns_per_day=10**6, **settings)
        yield scratch
    finally:
        scratch.close()
        shutil.rmtree(root)


def timed(scratch, *command):
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(command, cwd=scratch.repo, env=scratch.env, check=True, **quiet)
    return time.perf_counter() - began


def typical(scratch, *command, times=15):
    return statistics.median(timed(scratch, *command) for _ in range(times))


def typical_with_cpu(scratch, *command, times=5):
    """The median of its seconds, and the mean of its processor time."""
    before = sum(os.times()[2:4])
    took = typical(scratch, *command, times=times)
    return took, (sum(os.times()[2:4]) - before) / times


def git_loop(tasks):
    """Seconds for the serial shell loop to do this many tasks."""
    with rig() as scratch:
        return timed(scratch, "sh", "-c", GIT_LOOP, "loop", str(tasks))


def run(scratch):
    return timed(scratch, BATON, "run", "job")


def run_watching_memory(scratch):
    """Seconds, and the engine's peak resident megabytes."""
    began, engine, peak = time.perf_counter(), scratch.start(), 0
    process = psutil.Process(engine.pid)
    while engine.poll() is None:
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            peak = max(peak, process.memory_info().rss)
            engine.wait(0.2)
    assert engine.returncode == 0, (scratch.root / "background.log").read_text()[-2000:]
    return time.perf_counter() - began, peak / 1e6


def independent(count):
    return [task(f"t{n}") for n in range(1, count + 1)]


def one_line(scratch, rounds):
    scratch.env["ROUNDS"] = str(rounds)
    scratch.board('[lines.x]\nend_node = "n"\nnodes.n.task = "Go"\n')


def row(work, figure, target="", holds=None):
    verdict = {None: "", True: "ok", False: "MISSED"}[holds]
    print(f"{work:44} {figure:54} {target:24} {verdict}".rstrip(), flush=True)
    return holds is not False
