"""A report as rows of an outline, and the choice of rows when they do not all fit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from baton.views import words
from baton.views.report import LineReport, Report, TaskReport
from baton.views.states import GROUPS, Word

Mood = Literal["working", "stuck", "checking", "waiting", "stopped", "done"]
# When not all rows fit, earlier moods are kept first.
MOODS: tuple[Mood, ...] = ("working", "stuck", "checking", "waiting", "stopped", "done")

_BEADS = {"passed": "●", "current": "◉", "ahead": "○"}
_LONGEST_TRACK = 6


@dataclass(slots=True)
class Row:
    """A task or a line."""

    key: str
    parent: str | None
    name: str
    role: str
    mood: Mood
    why: str
    # The task itself, or the line's present round.
    task: TaskReport | None = None
    # For a line: a symbol for each of its nodes, and the node that it is at.
    track: str = ""


def _mood(word: Word) -> Mood:
    """The word's group, but the view has room to tell the two kinds of moving apart."""
    group = GROUPS[word]
    if group == "moving":
        return "checking" if word == "checking" else "working"
    return "stuck" if group == "failed" else group


def _of_task(task: TaskReport) -> Row:
    mood, why = _mood(task.state), words.outcome(task) + words.waiting_nudges(task)
    if task.phase == "done" and task.repairs:
        why = why.replace(task.why, f"{task.why} after {words.count(task.repairs, 'repair')}", 1)
    elif task.phase == "judged":
        why = task.assurance or why
    return Row(task.key, task.parent, task.name, task.role, mood, why, task)


def _track(line: LineReport) -> str:
    beads = "─".join(_BEADS[place] for place in line.places.values())
    if len(line.places) > _LONGEST_TRACK:
        beads = f"{beads.count(_BEADS['passed'])}/{len(line.places)}"
    return f"{beads} {line.current_node}"


def _of_line(name: str, line: LineReport, task: TaskReport | None) -> Row:
    mood, why = _mood(line.state), line.why + words.waiting_nudges(line)
    present = None
    if task and mood in ("working", "checking"):
        present = replace(task, cost_usd=line.round_cost_usd)
    return Row(
        line.task or name, None, name, line.next_role or "", mood, why, present, _track(line)
    )


class RowOutline:
    """Every row of a run, each after its parent."""

    def __init__(self, report: Report) -> None:
        tasks = {task.key: task for task in report.tasks}
        rows = [_of_task(task) for task in report.tasks if not task.line]
        rows += [_of_line(n, line, tasks.get(line.task or "")) for n, line in report.lines.items()]
        below: dict[str | None, list[Row]] = defaultdict(list)
        for row in rows:
            # The report on a subplanner's workspace leaves that subplanner out.
            if row.parent not in tasks:
                row.parent = None
            below[row.parent].append(row)

        # The trees of a line's past rounds have no parent row, so they are left out.
        def walk(parent: str | None) -> Iterator[Row]:
            for row in below.get(parent, ()):
                yield row
                yield from walk(row.key)

        self.rows = list(walk(None))
        self._by_key = {row.key: row for row in self.rows}
        self._by_claim = sorted(self.rows, key=_claim)
        #: The moods of the work itself. That leaves out the root planner.
        self.tally = Counter(row.mood for row in self.rows if row.role != "planner" or row.track)
        self._chosen: dict[int, tuple[list[tuple[str, Row]], Counter[Mood]]] = {}

    def fit(self, room: int) -> tuple[list[tuple[str, Row]], Counter[Mood]]:
        """At most `room` rows, each with the lines that join it to its parent; and the rest."""
        if room not in self._chosen:
            keys = self._choose(room)
            shown = [row for row in self.rows if row.key in keys]
            hidden = Counter(row.mood for row in self.rows if row.key not in keys)
            self._chosen[room] = list(_with_guides(shown)), hidden
        return self._chosen[room]

    def _choose(self, room: int) -> set[str]:
        chosen: set[str] = set()
        for row in self._by_claim:
            lineage, key = set(), row.key
            while key in self._by_key and key not in chosen:
                lineage.add(key)
                key = self._by_key[key].parent or ""
            if len(chosen) + len(lineage) > room:
                break
            chosen |= lineage
        return chosen


def _claim(row: Row) -> tuple[int, float]:
    """A row's priority: by mood, then the latest to have ended, or else the plan's order."""
    return MOODS.index(row.mood), -((row.task and row.task.finished_at) or 0)


def _with_guides(rows: list[Row]) -> Iterator[tuple[str, Row]]:
    youngest = {row.parent: row for row in rows}
    indents: dict[str, str] = {}
    for row in rows:
        if row.parent is None:
            indents[row.key] = ""
            yield "", row
        else:
            indent, last = indents[row.parent], youngest[row.parent] is row
            indents[row.key] = indent + ("  " if last else "│ ")
            yield indent + ("└ " if last else "├ "), row
