"""What a line waits for: other lines, or its own pace. And whether that can still happen."""

from baton.model.config import seconds
from baton.model.effects import Note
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
    state.lines.put(line.name, line)


def _resolve(state: State, reference: str) -> tuple[Line | None, str | None]:
    """Read "line/node" or "line" as an agent may have spelt it."""
    name, _, node = reference.lower().partition("/")
    line = next((each for each in state.lines.values() if each.name.lower() == name), None)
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
    if line.phase != "ready" or line.admitted or line.paused or line.node not in line.lap:
        return None
    every = line.spec.every
    return line.lap_at + seconds(every) if every and line.lap_at is not None else None


def starts_afresh(line: Line) -> bool:
    """A paced lap, or fresh input from another line, is not going round in circles."""
    return bool(line.spec.nodes[line.node].after or (line.spec.every and line.node in line.lap))


def admit(state: State, line: Line) -> bool:
    """Let the line into its node, with the reports that it waited for, if it may go in."""
    if line.admitted:
        return True
    if unmet_after(state, line) or (paced_until(line) or 0) > state.now:
        return False
    for reference in line.spec.nodes[line.node].after:
        _receive(state, line, *_resolve(state, reference))
    if starts_afresh(line):
        line.fruitless = 0
    if line.node in line.lap or not line.lap:
        line.lap, line.lap_at = [], None
    line.lap = [*line.lap, line.node]
    line.admitted, line.admissions[line.node] = True, state.run.completions
    return True


def _receive(state: State, line: Line, other: Line | None, node: str | None) -> None:
    if other and node in other.reports:
        assert node
        wake(state, line, Note("received", about=f"{other.name}/{node}", reply=other.reports[node]))


def _watched(state: State, line: Line) -> tuple[list[Line], str | None]:
    if line.waiting_on is None:
        return [each for each in state.lines.values() if each is not line], None
    other, node = _resolve(state, line.waiting_on)
    return [other] if other else [], node


def is_over(state: State, line: Line) -> bool:
    """Whether an idle line may run again. If so, it has the report that it waited for."""
    if any(note.kind in ("nudge", "answer", "received") for note in line.notes):
        return True
    others, wanted = _watched(state, line)
    for other in others:
        latest = max(other.completed, key=other.completed.__getitem__, default=None)
        if wanted in other.completed if wanted else latest and other.completed[latest] > line.began:
            _receive(state, line, other, wanted or latest)
            return True
    return False


def describe(state: State, line: Line) -> str:
    return (
        ", ".join(unmet_after(state, line)) or line.waiting_on or "another line to complete a node"
    )


def hopeless(state: State) -> Line | None:
    """A line whose wait can never end. A line in the inbox or paused can still move."""
    stalled = {
        line.name: line
        for line in state.lines.values()
        if not line.paused and (line.phase == "idle" or unmet_after(state, line))
    }
    while freed := [line for line in stalled.values() if _can_end(state, line, set(stalled))]:
        for line in freed:
            del stalled[line.name]
    # Prefer the cause of a stall to those who queue behind it.
    causes = (line for line in stalled.values() if not _can_end(state, line, {line.name}))
    return next(causes, None) or next(iter(stalled.values()), None)


def _can_end(state: State, line: Line, stalled: set[str]) -> bool:
    def moves(other: Line | None) -> bool:
        return other is not None and other.name not in stalled and other.phase != "done"

    if line.phase != "idle":
        return all(moves(_resolve(state, each)[0]) for each in unmet_after(state, line))
    others, wanted = _watched(state, line)
    return any(
        moves(other) and (wanted is None or wanted in other.spec.reachable(other.node))
        for other in others
    )
