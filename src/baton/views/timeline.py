"""Where a run's time went, and the chain of work that decided how long it took."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from baton.model.effects import Turn
from baton.model.records import Evidence, Record, TurnRecord
from baton.model.state import State
from baton.model.task import Task
from baton.views import evidence, turns
from baton.views.report import Report
from baton.views.states import GROUPS, Word


class Span(Struct, omit_defaults=True):
    """A stretch of one task's time: an agent's turn, or the gates and landing after one."""

    task: str
    kind: Literal["turn", "gates"]
    start: float
    end: float
    label: str = ""
    # For a turn that is over: what came of it, as its task's page says.
    state: Word | None = None
    failed: bool = False
    # Still going: `end` is the present.
    open: bool = False
    critical: bool = False


class GateMark(Struct):
    """A gate that failed. It is a point, since a quick check has no width on a long run."""

    task: str
    at: float
    gate: str
    text: str


class Timeline(Struct, rename="camel"):
    start: float
    end: float
    spans: list[Span]
    marks: list[GateMark]
    # The tasks of the critical spans, in order.
    critical_path: list[str]


def of_run(state: State, records: Sequence[Record], report: Report) -> Timeline:
    spans = _spans(state, records, report)
    failures = (each for each in records if isinstance(each, Evidence) and each.result == "failed")
    held_up_by = {key: list(_held_up_by(state, state.tasks[key])) for key in spans}
    path = critical_path(spans, held_up_by)
    for span in path:
        span.critical = True
    every = sorted((span for own in spans.values() for span in own), key=lambda span: span.start)
    keys = [span.task for span in path]
    return Timeline(
        start=state.run.created_at,
        end=max((span.end for span in every), default=state.run.created_at),
        spans=every,
        marks=[GateMark(e.task or "", e.at, e.gate, evidence.describe(e)) for e in failures],
        critical_path=[key for n, key in enumerate(keys) if n == 0 or key != keys[n - 1]],
    )


def _turns(state: State, records: Iterable[Record], report: Report) -> dict[str, turns.TurnReport]:
    own: defaultdict[str | None, list[Record]] = defaultdict(list)
    for record in records:
        own[record.task].append(record)
    return {
        turn.id: turn for now in report.tasks for turn in turns.read(state, own[now.key], now)[0]
    }


def _spans(state: State, records: Sequence[Record], report: Report) -> dict[str, list[Span]]:
    """Each task's spans, in order."""
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    latest: dict[str, float] = {}
    taken = _turns(state, records, report)

    def gates(key: str, end: float, *, failed: bool = False, going: bool = False) -> None:
        own, start = spans[key], latest.get(key, end)
        if own and own[-1].kind == "gates" and own[-1].end == start and not own[-1].failed:
            start = own.pop().start
        own.append(Span(key, "gates", start, end, failed=failed, open=going))

    for record in records:
        key = record.task
        if key is None or key not in state.tasks or not isinstance(record, TurnRecord | Evidence):
            continue
        if isinstance(record, TurnRecord):
            turn = taken[record.id]
            span = Span(key, "turn", record.started_at, record.at, turn.name, turn.state)
            span.failed = turn.group == "failed"
            spans[key].append(span)
        # The time before a verdict is the verifier's, and before an overruling a person's.
        elif record.gate != "verifier" and record.result != "overruled":
            gates(key, record.at, failed=record.result == "failed")
        if isinstance(record, Evidence) and record.result == "failed" and spans[key]:
            spans[key][-1].label = spans[key][-1].label or evidence.describe(record)
        latest[key] = record.at

    for now in report.tasks:
        task, moving = state.tasks[now.key], GROUPS[now.state] == "moving"
        if isinstance(effect := state.outbox.get(task.effect or ""), Turn):
            label, end = turns.in_flight(task, effect, now).name, now.halted_at or state.now
            lost = now.state == "interrupted"
            span = Span(task.key, "turn", effect.at, end, label, failed=lost, open=not lost)
            span.state = now.state if lost else None
            spans[task.key].append(span)
        elif moving and task.phase in ("gating", "landing"):
            gates(task.key, state.now, going=True)
    return spans


def _held_up_by(state: State, task: Task) -> Iterator[str]:
    """The tasks that this one may have had to wait for."""
    yield from (task.sibling(name) for name in task.spec.needs)
    yield from (each.key for each in state.verifiers(task))
    if task.scope is not None and (planner := state.scopes[task.scope].planner):
        yield planner
    if task.plans:
        yield from state.members[task.leads]
    if line := state.lines.get(task.line or ""):
        awaited = {each.partition("/")[0] for n in line.spec.nodes.values() for each in n.after}
        awaited.add(line.name)
        yield from (key for key in state.members[""] if state.tasks[key].line in awaited)


def critical_path(
    spans: Mapping[str, Sequence[Span]], held_up_by: Mapping[str, Sequence[str]]
) -> list[Span]:
    """From the span that ends last, back through whatever each had to wait for longest."""
    # Of those still going, the one that began last has the most behind it.
    lasts = [own[-1] for own in spans.values() if own]
    span = max(lasts, key=lambda each: (each.end, each.start), default=None)
    path: dict[int, Span] = {}
    while span:
        path[id(span)] = span
        before: list[Span] = []
        for key in (span.task, *held_up_by.get(span.task, ())):
            own = spans.get(key, ())
            n = bisect_right(own, span.start, key=lambda each: each.end)
            while n and id(own[n - 1]) in path:
                n -= 1
            before += own[n - 1 : n] if n else []
        span = max(before, key=lambda each: each.end, default=None)
    return list(reversed(path.values()))
