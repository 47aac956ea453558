"""A long queue and a long history must not slow any command."""

import shutil
import subprocess
import sys
from contextlib import closing

from baton.store import shared
from baton.store.database import Store
from baton.store.home import Home
from baton.store.roster import Roster
from bench.rig import rig, row, typical_with_cpu
from tests.harness import BATON

GOALS, RUNS, LIMIT = 1000, 500, 0.5
HELD = '#!/bin/sh\n[ "${BATON_WORKSPACE##*/}" = job ] || exec sleep 600\n'
WORKS = HELD + "echo 1 > 1.txt; printf '## Status\\nsuccess\\n'"
FILL = f"""from baton import Project
queue = Project().queue
for n in range({GOALS}):
    queue.add(f"Goal {{n}}: " + "Some words. " * 40, solo=True, start=False)
queue.start()"""


def _measure(scratch, setting, commands):
    for command, limit in commands.items():
        took, cpu = typical_with_cpu(scratch, BATON, *command.split())
        target = (f"under {limit} s", took < limit) if limit else ()
        figure = f"{took * 1000:.0f} ms; {cpu * 1000:.0f} ms of CPU"
        yield row(f"`{command}`, {setting}", figure, *target)


def long_queue():
    """Beside two runs at work."""
    with rig(agent=WORKS) as scratch:
        subprocess.run([sys.executable, "-c", FILL], cwd=scratch.repo, env=scratch.env, check=True)
        commands = ["queue", "queue --json", "status", "kickoff --queue --force Go"]
        commands.append(f"queue move g{GOALS} 1")
        yield from _measure(scratch, f"{GOALS:,} goals", dict.fromkeys(commands, LIMIT))


def long_history():
    """One real run, and copies of it under the names that the same goal would be given."""
    with rig(agent=WORKS) as scratch:
        scratch.kickoff("job: Go", "--solo")
        alone = {"status job": LIMIT, "kickoff --force --solo other:": None}
        yield from _measure(scratch, "1 run", alone)
        for n in range(1, 6):
            scratch.baton("kill", f"other-{n}".removesuffix("-1"), "-y")
        _copy(scratch, "job", [f"job-{n}" for n in range(2, RUNS + 1)])
        commands = dict.fromkeys(("status", "status job-250", "inbox", "resume"), LIMIT)
        commands |= {"status --json": None, "kickoff --force --solo job:": None}
        yield from _measure(scratch, f"{RUNS} runs", commands)


def _copy(scratch, slug, copies):
    git_dir = scratch.repo / ".git"
    tip = scratch.git("rev-parse", f"baton/{slug}")
    with closing(shared.connect(git_dir)) as db, shared.transaction(db):
        roster = Roster(git_dir, db)
        original = roster.by_slug()[slug]
        for name in copies:
            home = Home(git_dir, name)
            shutil.copytree(Home(git_dir, slug).path, home.path, ignore=lambda *_: ["bell", "jobs"])
            with closing(Store.open(home.database, write=True)) as store:
                state = store.load()
                state.run.id = state.run.slug = state.root.slug = name
                state.run.workspace, state.root.branch = f".orchestrate/{name}", f"baton/{name}"
                state.touch_scope(state.root)
                store.save(state)
            roster.put(original._replace(id=name, slug=name))
            scratch.git("branch", f"baton/{name}", tip)
