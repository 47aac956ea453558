"""How long each command takes to answer."""

import asyncio
import statistics
import sys
import time

from bench.rig import independent, one_line, rig, row, run, timed, typical
from tests.harness import BATON, eventually
from tests.hosts.test_mcp import connected


def read_only(scratch, size, limit):
    commands = ["status", "status job --json", "tree job", "list job", "inbox job", "diff job"]
    commands += [f"{name} job t50" for name in ("handoff", "prompt", "evidence", "tail", "inspect")]
    for command in commands:
        took = typical(scratch, BATON, *command.split(), times=5)
        target = (f"under {limit} s", took < limit) if limit else ()
        yield row(f"`{command}` on {size:,}", f"{took * 1000:.0f} ms", *target)


def commands():
    with rig(max_parallel=8) as scratch:
        scratch.plan(*independent(100))
        run(scratch)
        imports = (sys.executable, "-c", "import click, sqlite3, json")
        pairs = [
            (typical(scratch, BATON, "status", "job", times=1), typical(scratch, *imports, times=1))
            for _ in range(41)
        ]
        ours, floor = map(statistics.median, zip(*pairs, strict=True))
        figure = f"{ours * 1000:.0f} ms; imports {floor * 1000:.0f} ms; {ours / floor:.2f}x"
        yield row("`status` on 100 tasks", figure, "at most 1.5x", ours <= floor * 1.5)
        yield from read_only(scratch, 100, None)
        others = ["--help", "doctor", "validate .orchestrate/job/plan.json", "run job", "sync job"]
        others += ["andon clear --workspace job", "resume", "models", "init --force", "clean"]
        for command in others:
            took = typical(scratch, BATON, *command.split(), times=5)
            yield row(f"`{command}`", f"{took * 1000:.0f} ms")
        yield row("`demo`, piped", f"{typical(scratch, BATON, 'demo', times=1):.1f} s")


def refusals():
    for what, count, padding in (("17 MB", 1, 17 << 20), ("20,001 tasks", 20_001, 0)):
        with rig() as scratch:
            scratch.plan(*independent(count), summary="x" * padding)
            took = typical(scratch, "sh", "-c", f"! {BATON} run job", times=3)
        yield row(f"Refusing a plan of {what}", f"{took * 1000:.0f} ms", "under 1 s", took < 1)


def _once(scratch, command):
    took = timed(scratch, "sh", "-c", f"baton {command} || test $? = 1")
    return row(f"`{command.split()[0]}`", f"{took * 1000:.0f} ms")


def controls():
    """Each once, beside a live engine with four agents at work and 96 tasks queued."""
    agent = '#!/bin/sh\necho $BATON_TASK >> "$NOTES/turns"; exec sleep 600'
    with rig(agent=agent) as scratch:
        scratch.plan(*independent(100))
        scratch.start()
        eventually(lambda: len(scratch.turns()) == 4)
        for command in (
            "nudge job t1 Hello",
            "comment Hello --workspace job",
            "spawn job --name extra --goal Go",
            "andon raise --reason Stop --workspace job",
            "cancel job t2",
            "respawn job t2",
            "kill job -y",
            "crawl job",
            "kickoff 'other: Go'",
            "kill-tree other -y",
            "skill install",
        ):
            yield _once(scratch, command)
    with rig() as scratch:
        scratch.configure(agent="external")
        one_line(scratch, 2)
        header = "tag: need_user\nline: x\nnode: n\ngoal_status: waiting\nnext_role: user\n"
        (scratch.notes / "reply").write_text(header)
        yield _once(scratch, "claim job --wait")
        claim = scratch.tasks()["x"]["runId"]
        for command in (
            f"report job {claim} --no-claim < $NOTES/reply",
            "board job",
            "answer job q1 Yes",
            "line pause job x",
        ):
            yield _once(scratch, command)
        started, called = asyncio.run(_mcp(scratch))
        yield row(
            "MCP: start, then a `status` call", f"{started * 1000:.0f} ms, {called * 1000:.0f} ms"
        )


async def _mcp(scratch):
    began = time.perf_counter()
    async with connected(scratch) as (_, call):
        started, times = time.perf_counter() - began, []
        for _ in range(9):
            began = time.perf_counter()
            await call("status")
            times.append(time.perf_counter() - began)
    return started, statistics.median(times)
