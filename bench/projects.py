"""Runs as users have them: with a set-up and a check, and in large repositories."""

import json
import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from baton.runners.environment import command_environment
from bench.engine import SUCCEED, chain
from bench.rig import FILES, GIT_LOOP, independent, rig, row, run, timed
from tests.harness import BATON, eventually
from tests.real.install import TOOLS

_REGISTRY = re.compile(r"(?i)proxy|cert|_ca_|index|registry")
_PYPROJECT = """\
[project]
name = "sample"
version = "1"
description = "A sample"
requires-python = ">=3.11"

[dependency-groups]
dev = ["mypy", "pre-commit", "pyright", "pytest", "ruff", "tox"]

[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
"""
# It adopts the command's orphans (PR_SET_CHILD_SUBREAPER), so that they count as its children.
_REAPER = """\
import contextlib, ctypes, os, resource, subprocess, sys, time
ctypes.CDLL(None).prctl(36, 1)
began = time.time()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
ended = time.time()
with contextlib.suppress(ChildProcessError):
    while os.wait(): pass
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([ended - began, used.ru_utime + used.ru_stime, used.ru_oublock * 512 / 1e6, ended])
"""
_PACKAGE = {
    "private": True,
    "devDependencies": {"eslint": "9", "prettier": "3", "typescript": "5", "vitest": "3"},
}


def slow_commands():
    """16 tasks in 4 slots. The agent, the set-up and the check take 2 s each."""
    settings = {
        "setup": "echo x >> $NOTES/setups; sleep 2; mkdir -p deps; : > deps/x",
        "setup_inputs": [".gitignore"],
        "check": "echo x >> $NOTES/checks; sleep 2",
    }
    with rig(agent=f"#!/bin/sh\nsleep 2; {SUCCEED}", max_parallel_checks=2, **settings) as scratch:
        scratch.plan(*independent(16))
        took = run(scratch)
        setups, checks = (
            len((scratch.notes / n).read_text().split()) for n in ("setups", "checks")
        )
    figure = f"{setups} set-ups, {checks} checks, {took:.1f} s; {took / 8:.2f}x the agents' 8 s"
    holds = setups <= 8 and checks <= 10 and took <= 24
    yield row("16 tasks in 4 slots, all commands 2 s", figure, "8, 10 and 3x", holds)


def _project(scratch, programs, files, lock):
    """Real packages, from the registry that this environment's variables choose."""
    for name, path in programs.items():
        (scratch.root / "bin" / name).symlink_to(Path(path).resolve())
    given = command_environment(os.environ, [])
    scratch.env |= {name: value for name, value in given.items() if _REGISTRY.search(name)}
    scratch.write(files)
    timed(scratch, "sh", "-c", f"{lock} && git add . ':!baton.toml' && git commit -qm Packages")


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    ended: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.cpu:.1f} s CPU, {self.megabytes:.0f} MB written"


def cost_of_four_tasks(scratch, slug):
    """Of all the run's processes, with those that delete its checkouts after it has ended."""
    scratch.plan(*independent(4), slug=slug)
    command = [sys.executable, "-c", _REAPER, BATON, "run", slug]
    done = subprocess.run(
        command, cwd=scratch.repo, env=scratch.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return Cost(*json.loads(done.stdout))


def uv_project():
    """The development tools of a small library, with uv's cache warm."""
    files = {"pyproject.toml": _PYPROJECT, "src/sample/__init__.py": "", ".gitignore": ".venv\n"}
    settings = {
        "setup": "uv sync --locked",
        "setup_inputs": ["pyproject.toml", "uv.lock"],
        "check": "uv run --no-sync python -c 'import pytest, sample'",
    }
    with rig() as scratch:
        _project(scratch, {"uv": TOOLS / "uv/bin/uv", "python3": sys.executable}, files, "uv sync")
        yield from compare_with_uv(scratch, settings)


def compare_with_uv(scratch, settings, times=3):
    """Without the sandbox each checkout has a copy, so that run is easy to beat. The run to match
    is one that has only hard links, into an environment where Baton does not look for them.
    """
    linked = "export UV_LINK_MODE=hardlink UV_PROJECT_ENVIRONMENT=$PWD/../venv; "
    ways = {
        "in the sandbox": settings,
        "with no sandbox": settings | {"sandbox": "off"},
        "with unsafe hard links": settings
        | {"sandbox": "off", **{key: linked + settings[key] for key in ("setup", "check")}},
    }
    costs = {way: [] for way in ways}
    for number, way in enumerate([*ways] * times):
        scratch.configure(**ways[way])
        costs[way].append(cost_of_four_tasks(scratch, f"run-{number}"))
    inside, *others = (Cost(*map(statistics.median, zip(*c, strict=True))) for c in costs.values())
    one = _megabytes(scratch.repo / ".venv")
    holds = inside.megabytes < one
    yield row("4 tasks with uv, in the sandbox", str(inside), f"under .venv's {one:.0f} MB", holds)
    for way, other in zip([*ways][1:], others, strict=True):
        ratios = inside.seconds / other.seconds, inside.cpu / other.cpu
        figure = "{}; {:.2f}x, {:.2f}x".format(other, *ratios)
        yield row(f"The same {way}", figure, "at most 1.2x each", max(ratios) <= 1.2)


def _megabytes(*folders):
    """What the last folder takes beyond the others. A file with several names counts once."""
    listing = subprocess.run(["du", "-sk", *folders], capture_output=True, text=True).stdout
    return int(listing.splitlines()[-1].split()[0]) * 1024 / 1e6


def pnpm_project():
    """The tools of a TypeScript library, with pnpm's store warm."""
    files = {"package.json": json.dumps(_PACKAGE), ".gitignore": "node_modules\n"}
    with rig() as scratch:
        programs = {name: TOOLS / "bin" / name for name in ("node", "pnpm")}
        _project(scratch, programs, files, "pnpm install")
        yield from measure_with_pnpm(scratch, "pnpm exec tsc --version")


def measure_with_pnpm(scratch, check):
    """The disk is fullest in the last proof, whose check waits while it is measured."""
    home, one = scratch.root / "home", _megabytes(scratch.repo / "node_modules")
    waits = "touch $NOTES/signal.proof; until [ -e $NOTES/signal.go ]; do sleep 0.1; done"
    is_proof = f'[ "$(git rev-parse HEAD)" = "$(git -C {scratch.repo} rev-parse baton/job)" ]'
    has_all = "[ $(git rev-list --count main..HEAD) = 4 ]"
    scratch.configure(
        setup="pnpm install --frozen-lockfile",
        setup_inputs=["**/package.json", "pnpm-lock.yaml"],
        check=f"{check} && if {has_all} && {is_proof}; then {waits}; fi",
    )
    with ThreadPoolExecutor() as pool:
        running = pool.submit(cost_of_four_tasks, scratch, "job")
        eventually(
            lambda: (scratch.notes / "signal.proof").exists() or running.done(), seconds=3600
        )
        used = _megabytes(home / ".local/share/pnpm", home / ".cache/baton")
        scratch.signal("go")
        cost = running.result()
    ending = cost.ended - (scratch.notes / "signal.go").stat().st_mtime
    figure = f"{used:.0f} MB; node_modules {one:.0f} MB; {used / one:.2f}x"
    yield row(
        "4 tasks with pnpm: the disk at its fullest", figure, "at most 1.2x", used <= one * 1.2
    )
    yield row("The whole run", str(cost), "written: at most 1.5x", cost.megabytes <= one * 1.5)
    yield row("From its last check to its exit", f"{ending:.2f} s", "under 1 s", ending < 1)


def _chain_of_eight(files, tags):
    """Git's loop runs afterwards in the same repository, which is packed as a clone is."""
    with rig(files) as scratch:
        head = scratch.git("rev-parse", "HEAD")
        scratch.git("pack-refs", "--all")
        with (scratch.repo / ".git/packed-refs").open("a") as packed:
            packed.writelines(f"{head} refs/tags/v{n:05}\n" for n in range(tags))
        scratch.plan(*chain(8))
        return run(scratch), timed(scratch, "sh", "-c", GIT_LOOP, "loop", "8")


def large_repositories():
    for what, files, tags, times, limit in (
        ("50,000 files", 50_000, 0, 1, 2),
        ("50,000 tags", FILES, 50_000, 7, 2),
        ("neither", FILES, 0, 7, None),
    ):
        pairs = [_chain_of_eight(files, tags) for _ in range(times)]
        ours, loop = map(statistics.median, zip(*pairs, strict=True))
        figure = f"{ours:.2f} s; git {loop:.2f} s; {ours / loop:.2f}x"
        target = (f"at most {limit}x", ours <= loop * limit) if limit else ()
        yield row(f"A chain of 8 with {what}", figure, *target)
