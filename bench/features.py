"""Checking, reviewing and revising a run, through each front, in a small and a large project."""

import json
import shlex
import statistics
import sys
import time
from contextlib import contextmanager
from itertools import count
from subprocess import PIPE, Popen
from typing import NamedTuple

from anyio.from_thread import start_blocking_portal

from bench.rig import rig, row, run, timed
from tests.harness import BATON, task
from tests.hosts.test_mcp import connected
from tests.web.dashboard import Dashboard

# Tasks, files and tests.
SIZES = {"small": (12, 100, 100), "large": (400, 20_000, 20_000)}
AGENT = r"""#!/bin/sh
case $BATON_ROLE in
  verifier) printf '## Verification\nunit-test-verified\n\n## Winner\ncandidate-1\n' ;;
  *) seq 50 | sed "s/^/$BATON_ATTEMPT /" > src/$BATON_TASK.py
     echo "def test_it(): assert '$BATON_TASK'" > tests/test_$BATON_TASK.py
     printf '## Status\nsuccess\n\n## Commit message\nAdd %s\n' $BATON_TASK ;;
esac
"""
CHECK = r"""{ echo '<testsuite>'; { seq %d; ls tests; } |
  sed 's,.*,<testcase classname="tests.all" name="&"/>,'; echo '</testsuite>'; } > deps.xml"""
# Answers each line of Python with an empty line, so that the API is timed in a warm process.
CALLER = """import sys
from baton import Project
project = Project()
for line in sys.stdin:
    run = project.open("job")
    exec(line)
    print(flush=True)"""


class Feature(NamedTuple):
    """What to ask of each front. `{n}` is a number that has not been used yet."""

    name: str
    cli: str
    api: str
    mcp: tuple[str, dict] | None
    http: str | tuple[str, dict] | None
    # What it sets going is timed too, until the run is done again.
    lands: bool = False


JOB = {"workspace": "job"}
FEATURES = [
    Feature("status", "status job", "run.report()", ("status", JOB), "runs/job"),
    Feature("review", "review job", "run.review()", ("review", JOB), "runs/job/review"),
    Feature("evidence", "evidence job t9", "run.evidence('t9')", None, "runs/job/tasks/t9"),
    Feature("diff", "diff job", "run.diff()", None, "runs/job/changes"),
    Feature(
        "dependents",
        "revert job t9 --dry-run",
        "run.dependents('t9')",
        ("revert", JOB | {"task": "t9", "dry_run": True}),
        "runs/job/dependents?task=t9",
    ),
    Feature("open", "open job", "run.open()", ("open", JOB), None),
    Feature(
        "revise",
        "revise job Change-{n} --at src/t9.py:1",
        "run.revise('Change-{n}', at='src/t9.py:1')",
        ("revise", JOB | {"text": "Change-{n}", "at": "src/t9.py:1"}),
        ("runs/job/revise", {"comments": [{"text": "Change-{n}", "path": "src/t9.py", "line": 1}]}),
        lands=True,
    ),
    Feature(
        "revert",
        "revert job t{n}",
        "run.revert('t{n}')",
        ("revert", JOB | {"task": "t{n}"}),
        ("runs/job/tasks/t{n}/revert", {}),
        lands=True,
    ),
]


def plan(tasks):
    """One task in three is in a group, and the last has two candidates."""
    grouped = [task(f"t{n}", group=f"g{n // 4}") for n in range(tasks - tasks // 3, tasks)]
    alone = [task(f"t{n}", acceptance=["It works"]) for n in range(tasks - tasks // 3)]
    return [*alone, *grouped, task("hard", candidates=2)]


@contextmanager
def fronts(scratch):
    """For each front, a function that asks it for something and waits for the answer."""
    pipes = {"stdin": PIPE, "stdout": PIPE, "text": True}
    caller = Popen([sys.executable, "-c", CALLER], cwd=scratch.repo, env=scratch.env, **pipes)
    dashboard = Dashboard(scratch)

    def api(code):
        print(code, file=caller.stdin, flush=True)
        assert caller.stdout.readline()

    def http(asked):
        if isinstance(asked, str):
            return dashboard.http.get(f"/api/{asked}").raise_for_status()
        return dashboard.post(asked[0], **asked[1])

    with (
        caller,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(connected(scratch)) as (_, call),
    ):
        yield {
            "cli": lambda command: timed(scratch, BATON, *shlex.split(command)),
            "api": api,
            "mcp": lambda asked: portal.call(lambda: call(asked[0], **asked[1])),
            "http": http,
        }
    dashboard.stop()


def measure(feature, asks):
    numbers = count(1)
    for front, ask in asks.items():
        if not (wanted := getattr(feature, front)):
            continue
        times = []
        for _ in range(1 if feature.lands else 5):
            asked = json.loads(json.dumps(wanted).replace("{n}", str(next(numbers))))
            began = time.perf_counter()
            ask(asked)
            if feature.lands:
                asks["api"]("assert run.wait().status == 'done'")
            times.append(time.perf_counter() - began)
        yield f"{front} {statistics.median(times) * 1000:.0f}"


def features():
    for size, (tasks, files, tests) in SIZES.items():
        with rig(files, AGENT, check=CHECK % tests, test_report="deps.xml") as scratch:
            scratch.commit({"tests/test_old.py": "", ".gitignore": "deps.xml\n"})
            scratch.plan(*plan(tasks))
            took = run(scratch)
            what = f"{tasks} tasks, {files:,} files, {tests:,} tests"
            yield row(what, f"{took:.1f} s; {took / tasks * 1000:.0f} ms each")
            with fronts(scratch) as asks:
                for feature in FEATURES:
                    yield row(f"{feature.name}, {size}", ", ".join(measure(feature, asks)) + " ms")
            for command in ("kickoff --solo --wait one:", "kickoff --best-of 2 --wait two:"):
                took = timed(scratch, BATON, *command.split())
                yield row(f"`{command.partition(' --wait')[0]}`, {size}", f"{took * 1000:.0f} ms")
            took = timed(scratch, BATON, "archive", "job")
            yield row(f"`archive`, {size}", f"{took * 1000:.0f} ms")
