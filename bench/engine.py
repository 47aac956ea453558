"""What a run costs, beside plain git, through the CLI."""

import heapq
import random
import statistics
import time

import psutil

from baton import Project
from baton.model.records import TurnRecord
from bench.fronts import read_only
from bench.rig import git_loop, independent, one_line, rig, row, run, run_watching_memory
from tests.harness import eventually, task

SUCCEED = 'touch $BATON_TASK; echo "## Status: success"'


def chain(count):
    return [task(f"t{n}", dependsOn=[f"t{n - 1}"] if n > 1 else []) for n in range(1, count + 1)]


def _against_git(work, count, limit, prepare, **settings):
    """The median of three runs, each beside a run of the loop."""
    ours, loop = [], []
    for _ in range(3):
        with rig(**settings) as scratch:
            prepare(scratch)
            ours.append(run(scratch))
        loop.append(git_loop(count))
    ours, loop = statistics.median(ours), statistics.median(loop)
    figure = f"{ours:.2f} s; git {loop:.2f} s; {ours / loop:.2f}x"
    return row(work, figure, f"at most {limit}x", ours / loop <= limit)


def overhead():
    yield _against_git("A chain of 50 tasks", 50, 4, lambda s: s.plan(*chain(50)))
    yield _against_git("A line of 50 rounds", 50, 4, lambda s: one_line(s, 50))
    yield _against_git(
        "200 independent tasks, 8 at once",
        200,
        2.5,
        lambda s: s.plan(*independent(200)),
        max_parallel=8,
    )


def reuse():
    install = "test -d deps || { mkdir deps; cd deps; sleep 3; seq 2000 | xargs touch; }"
    agent = '#!/bin/sh\ndate +%s.%N > "$NOTES/$BATON_TASK"; ' + SUCCEED
    with rig(5000, agent, setup=install) as scratch:
        scratch.plan(*chain(6))
        run(scratch)
        turns = Project(scratch.repo).open("job").history(TurnRecord)
        first, *later = (
            float((scratch.notes / t.task).read_text()) - t.started_at for _, t in turns
        )
    figure = f"first {first:.2f} s; later {statistics.median(later):.2f} s"
    yield row(
        "Start of a task: 5,000 files, slow set-up", figure, "a quarter", max(later) <= first / 4
    )


def _ideal(lengths, needs, slots):
    """The length of a schedule with no overhead, longest chain of dependents first."""
    rank = dict.fromkeys(lengths, 0)
    for name in reversed(lengths):
        for each in needs[name]:
            rank[each] = max(rank[each], rank[name] + 1)
    now, running, done, waiting = 0, [], set(), sorted(lengths, key=lambda name: -rank[name])
    while waiting or running:
        for name in [each for each in waiting if done.issuperset(needs[each])][
            : slots - len(running)
        ]:
            waiting.remove(name)
            heapq.heappush(running, (now + lengths[name], name))
        now = running[0][0]
        while running and running[0][0] == now:
            done.add(heapq.heappop(running)[1])
    return now


def scheduling():
    agent = "#!/bin/sh\nsleep ${BATON_TASK#*-}; " + SUCCEED
    for seed in (1, 2, 3):
        rng = random.Random(seed)
        lengths = {f"t{n}-{s}": s for n, s in enumerate(rng.choices(range(1, 6), k=24))}
        names = list(lengths)
        needs = {
            name: rng.sample(names[:n], min(n, rng.choice([0, 1, 1, 2])))
            for n, name in enumerate(names)
        }
        with rig(agent=agent, max_parallel=3) as scratch:
            scratch.plan(*(task(name, dependsOn=needs[name]) for name in names))
            took = run(scratch)
        ideal = _ideal(lengths, needs, 3)
        figure = f"{took:.1f} s; ideal {ideal} s; {took / ideal - 1:+.1%}"
        yield row(
            f"Uneven graph {seed}: 24 tasks, 3 slots", figure, "within 10%", took <= ideal * 1.1
        )


def _growth(what, sizes, prepare, afterwards=lambda *_: ()):
    least = float("inf")
    for size in sizes:
        with rig(max_parallel=8) as scratch:
            prepare(scratch, size)
            took, memory = run_watching_memory(scratch)
            least = min(least, took / size)
            figure = f"{took / size * 1000:.1f} ms each; engine {memory:.0f} MB"
            holds = took / size < least * 1.5 and memory < 200
            yield row(f"{size:,} {what}", figure, "under 1.5x and 200 MB", holds)
            yield from afterwards(scratch, size)


def many_tasks():
    def afterwards(scratch, size):
        return read_only(scratch, size, 0.5) if size == 10_000 else ()

    yield from _growth(
        "tasks", (100, 1000, 10_000), lambda s, n: s.plan(*independent(n)), afterwards
    )


def many_rounds():
    def afterwards(scratch, size):
        places = scratch.workspace(), scratch.repo / ".git/baton", scratch.root / "home"
        sizes = [path.lstat().st_blocks * 512 for each in places for path in each.rglob("*")]
        refs = len(scratch.git("for-each-ref").splitlines())
        objects = scratch.git("count-objects", "-v").split()
        git = int(objects[3]) + int(objects[objects.index("size-pack:") + 1])
        figure = (
            f"{sum(sizes) / 1e6:.1f} MB, {len(sizes):,} files, {refs} refs; git {git / 1e3:.0f} MB"
        )
        yield row(f"On disk after {size:,} rounds", figure)

    yield from _growth("rounds of a line", (100, 1000, 10_000), one_line, afterwards)


def in_flight():
    agent = '#!/bin/sh\necho $BATON_TASK >> "$NOTES/turns"; exec sleep 600'
    with rig(agent=agent, max_parallel=200) as scratch:
        scratch.plan(*independent(200))
        engine = psutil.Process(scratch.start().pid)
        eventually(lambda: len(scratch.turns()) == 200)
        time.sleep(2)
        idle = engine.cpu_percent(10)
        ours = scratch.processes(lambda command: command[:1] != ["sleep"])
        each = sum(process.memory_full_info().pss for process in ours) / 200e6
    yield row(
        "200 agents in flight: the idle engine", f"{idle:.1f}% of a core", "under 1%", idle < 1
    )
    yield row(
        "200 agents in flight: Baton's memory",
        f"{each:.1f} MB each (PSS)",
        "under 15 MB",
        each < 15,
    )
