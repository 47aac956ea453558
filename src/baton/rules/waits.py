"""What a line waits for: other lines, its own pace, the base. And whether that can still happen."""

from collections import defaultdict, deque
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import chain

from baton.model import cron
from baton.model.config import seconds
from baton.model.effects import Look, Note
from baton.model.run import Line
from baton.model.state import State


def complete(state: State, line: Line, reply: str | None) -> None:
    state.run.completions += 1
    line.completed[line.node] = state.run.completions
    if reply:
        line.reports[line.node] = reply


def wake(state: State, line: Line, note: Note) -> None:
    """Leave a note for the line's next round, and end an idle wait."""
    line.notes = [each for each in line.notes if each.about != note.about or not note.about]
    line.notes.append(note)
    state.touch_line(line)


def _resolve(state: State, reference: str) -> tuple[Line | None, str | None]:
    """Read "line/node" or "line" as an agent may have spelt it."""
    name, _, node = reference.lower().partition("/")
    line = state.line_named(name)
    if line is None or not node:
        return line, None
    node_name = next((each for each in line.spec.nodes if each.lower() == node), None)
    return (line, node_name) if node_name else (None, None)


def unmet_after(state: State, line: Line) -> list[str]:
    if line.phase != "ready" or line.admitted:
        return []
    since, unmet = line.admissions.get(line.node, 0), []
    for reference in line.spec.nodes[line.node].after:
        other, node = _resolve(state, reference)
        if other and other.phase != "done" and other.completed.get(node or "", 0) <= since:
            unmet.append(reference)
    return unmet


def paced_until(line: Line) -> float | None:
    """When a line that is about to begin a new lap may begin it."""
    if line.phase != "ready" or line.admitted or line.paused or not _begins_lap(line):
        return None
    every = line.spec.every
    if every and line.lap and line.lap_at is not None:
        return line.lap_at + seconds(every)
    return line.due_at


def _begins_lap(line: Line) -> bool:
    return line.node in line.lap or not line.lap


def set_due(state: State, line: Line) -> None:
    """Count from now, so that all the times which the line has missed make one lap."""
    line.due_at = cron.next_time(line.spec.at, state.now) if line.spec.at else None


def is_following_base(state: State) -> bool:
    """Whether the base's new commits are on their way in. See base_commits.py."""
    run = state.run
    sync = state.tasks.get(run.base_sync or "")
    return run.base_look is not None or bool(sync and not (sync.ended or sync.stuck))


def _look_at_base(state: State) -> None:
    if not is_following_base(state):
        state.run.base_look = state.emit(Look())


def starts_afresh(line: Line) -> bool:
    """A paced lap, or fresh input from another line, is not going round in circles."""
    paced = line.spec.every or line.spec.at
    return bool(line.spec.nodes[line.node].after or (paced and line.node in line.lap))


def admit(state: State, line: Line) -> bool:
    """Let the line into its node, with the reports that it waited for, if it may go in."""
    if line.admitted:
        return True
    if not _is_due(state, line):
        return False
    # Each new lap first takes the base's new commits. So does a first lap that waited for `at`.
    if line.node in line.lap or (line.spec.at and not line.lap):
        _look_at_base(state)
        state.base_waiters[line.name] = None
        return False
    _let_in(state, line)
    return True


def release(state: State) -> None:
    """Let in the lines that waited for the base, once there is no more to wait for."""
    if state.base_waiters and not is_following_base(state):
        names, state.base_waiters = state.base_waiters, {}
        for line in (state.lines[name] for name in names):
            if line.phase == "ready" and not (line.admitted or line.paused):
                if _is_due(state, line):
                    _let_in(state, line)
                state.touch_line(line)


def _is_due(state: State, line: Line) -> bool:
    return not unmet_after(state, line) and (paced_until(line) or 0) <= state.now


def _let_in(state: State, line: Line) -> None:
    for reference in line.spec.nodes[line.node].after:
        _receive(state, line, *_resolve(state, reference))
    if starts_afresh(line):
        line.fruitless = 0
    if _begins_lap(line):
        line.lap, line.lap_at = [], None
        set_due(state, line)
    line.lap = [*line.lap, line.node]
    line.admitted, line.admissions[line.node] = True, state.run.completions


def _receive(state: State, line: Line, other: Line | None, node: str | None) -> None:
    if other and node in other.reports:
        assert node
        wake(state, line, Note("received", about=f"{other.name}/{node}", reply=other.reports[node]))


def _watched(state: State, line: Line) -> tuple[Iterable[Line], str | None]:
    """The lines of which an idle line waits for any one, and the node if it names one."""
    if line.waiting_on is None:
        return (each for each in state.lines.values() if each is not line), None
    other, node = _resolve(state, line.waiting_on)
    return [other] if other else [], node


def is_over(state: State, line: Line) -> bool:
    """Whether an idle line may run again. If so, it has the report that it waited for."""
    if any(note.kind in ("nudge", "answer", "received") for note in line.notes):
        return True
    others, wanted = _watched(state, line)
    for other in others if wanted or state.run.completions > line.began else ():
        latest = max(other.completed, key=other.completed.__getitem__, default=None)
        if wanted in other.completed if wanted else latest and other.completed[latest] > line.began:
            _receive(state, line, other, wanted or latest)
            return True
    return False


def watch(state: State, line: Line) -> None:
    """Have a waiting line looked at again when what it waits for has changed, or is due."""
    if line.phase == "idle" and line.waiting_on is None:
        state.line_waiters[None][line.name] = None
    elif line.phase in ("idle", "ready"):
        for reference in [line.waiting_on] if line.waiting_on else unmet_after(state, line):
            if other := _resolve(state, reference)[0]:
                state.line_waiters[other.name][line.name] = None
    if (until := paced_until(line) or 0) > state.now and state.lap_times.get(line.name) != until:
        state.lap_times[line.name] = until
        heappush(state.laps_due, (until, line.name))


def next_lap(state: State) -> float | None:
    """When the next paced line is due. Any that are due by now go on the agenda."""
    while state.laps_due:
        until, name = state.laps_due[0]
        if until > state.now and until == paced_until(state.lines[name]):
            return until
        heappop(state.laps_due)
        state.lap_times.pop(name, None)
        state.line_agenda[name] = None
    return None


def describe(state: State, line: Line) -> str:
    return (
        ", ".join(unmet_after(state, line)) or line.waiting_on or "another line to complete a node"
    )


def hopeless(state: State, suspects: Iterable[Line]) -> Line | None:
    """A line whose wait can never end, among these and the stalled lines that they wait for."""
    stalled: dict[str, list[list[Line]]] = {}
    waiters: defaultdict[str, list[str]] = defaultdict(list)
    todo = deque(line for line in suspects if _is_stalled(state, line))
    while todo:
        if (line := todo.popleft()).name not in stalled:
            stalled[line.name] = _obstacles(state, line)
            for other in chain.from_iterable(stalled[line.name]):
                waiters[other.name].append(line.name)
                todo.append(other)

    names = list(stalled)
    while names:
        name = names.pop()
        choices = stalled.get(name)
        if choices is not None and all(any(o.name not in stalled for o in c) for c in choices):
            del stalled[name]
            names += waiters[name]
    # Prefer the cause of a stall to those who queue behind it.
    causes = (name for name, choices in stalled.items() if [] in choices)
    return state.lines.get(next(causes, None) or next(iter(stalled), ""))


def _is_stalled(state: State, line: Line) -> bool:
    """A line that is paused or in the inbox is not, since a person can move it."""
    return not line.paused and (line.phase == "idle" or bool(unmet_after(state, line)))


def _obstacles(state: State, line: Line) -> list[list[Line]]:
    """For each of its waits that no moving line can end: the stalled lines of which one could."""
    if line.phase == "idle":
        waits = [_watched(state, line)]
    else:
        awaited = (_resolve(state, each)[0] for each in unmet_after(state, line))
        waits = [([other], None) for other in awaited if other]
    found = []
    for others, node in waits:
        choices = []
        for other in others:
            can_come = node is None or node in other.spec.reachable(other.node)
            if other is not line and other.phase != "done" and can_come:
                if not _is_stalled(state, other):
                    break
                choices.append(other)
        else:
            found.append(choices)
    return found
