"""Runs as users have them: with a set-up and a check, and in large repositories."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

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


def _four_tasks(scratch, slug):
    eventually(lambda: not any(scratch.root.glob("home/.cache/baton/checkouts/.trash/*")))
    scratch.plan(*independent(4), slug=slug)
    return timed(scratch, BATON, "run", slug)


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
        times = {"auto": [], "off": []}
        for number, sandbox in product(range(3), times):
            scratch.configure(sandbox=sandbox, **settings)
            times[sandbox].append(_four_tasks(scratch, f"{sandbox}-{number}"))
    inside, outside = map(statistics.median, times.values())
    figure = f"{inside:.2f} s; no sandbox {outside:.2f} s; {inside / outside:.2f}x"
    yield row("4 tasks with uv, in the sandbox", figure, "at most 1.2x", inside <= outside * 1.2)


def _megabytes(folder):
    listing = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout
    return int(listing.split()[0]) / 1000


def pnpm_project():
    """The tools of a TypeScript library. The disk is measured while all four agents are at work."""
    waits = 'until [ -e "$NOTES/signal.go" ]; do sleep 0.1; done'
    agent = f'#!/bin/sh\necho $BATON_TASK >> "$NOTES/turns"; {waits}; {SUCCEED}'
    files = {"package.json": json.dumps(_PACKAGE), ".gitignore": "node_modules\n"}
    check = 'pnpm exec tsc --version && touch "$NOTES/checked"'
    with rig(agent=agent, setup="pnpm install --frozen-lockfile", check=check) as scratch:
        programs = {name: TOOLS / "bin" / name for name in ("node", "pnpm")}
        _project(scratch, programs, files, "pnpm install")
        scratch.plan(*independent(4))
        engine = scratch.start()
        eventually(lambda: len(scratch.turns()) == 4, seconds=600)
        used = _megabytes(scratch.root / "home/.cache/baton/checkouts")
        one = _megabytes(scratch.repo / "node_modules")
        scratch.signal("go")
        assert engine.wait() == 0
        ending = time.time() - (scratch.notes / "checked").stat().st_mtime
    figure = f"{used:.0f} MB; node_modules {one:.0f} MB; {used / one:.2f}x"
    yield row("4 tasks with pnpm: their checkouts", figure, "at most 1.2x", used <= one * 1.2)
    yield row("From its last check to its exit", f"{ending:.2f} s", "under 1 s", ending < 1)


def large_repositories():
    """Git's loop runs afterwards in the same repository, which is packed as a clone is."""
    for what, files, tags in (("50,000 files", 50_000, 0), ("50,000 tags", FILES, 50_000)):
        with rig(files) as scratch:
            head = scratch.git("rev-parse", "HEAD")
            scratch.git("pack-refs", "--all")
            with (scratch.repo / ".git/packed-refs").open("a") as packed:
                packed.writelines(f"{head} refs/tags/v{n:05}\n" for n in range(tags))
            scratch.plan(*chain(8))
            ours = run(scratch)
            loop = timed(scratch, "sh", "-c", GIT_LOOP, "loop", "8")
        figure = f"{ours:.2f} s; git {loop:.2f} s; {ours / loop:.2f}x"
        yield row(f"A chain of 8 with {what}", figure, "at most 2x", ours <= loop * 2)
