"""A task's candidates, side by side."""

from msgspec import Struct

from baton.model.state import State
from baton.model.task import CandidatePart, Task, WorkerPart
from baton.views.report import TaskReport
from baton.views.states import GROUPS, Group, Word


class TestCount(Struct):
    passed: int
    total: int


class CandidateReport(Struct, rename="camel", kw_only=True):
    key: str
    number: int
    agent: str | None
    model: str | None
    chosen: bool
    state: Word
    group: Group
    why: str
    tests: TestCount | None
    files: list[str]
    seconds: float
    cost_usd: float | None
    cost_estimated: bool


def beside(state: State, task: Task, reports: dict[str, TaskReport]) -> list[CandidateReport]:
    """The candidates for this task, or all of those that it is one of."""
    contest = state.tasks[task.competes_for or task.key]
    winner = contest.part.winner if isinstance(contest.part, WorkerPart) else None
    found = []
    for rival in state.members_of(contest.scope or ""):
        if isinstance(rival.part, CandidatePart) and rival.part.of == contest.key:
            now, tally = reports[rival.key], rival.gating.tests and rival.gating.tests.tally
            end = now.finished_at or now.halted_at or state.now
            found.append(
                CandidateReport(
                    key=rival.key,
                    number=rival.part.number,
                    agent=now.agent,
                    model=now.model,
                    chosen=rival.key == winner,
                    state=now.state,
                    group=GROUPS[now.state],
                    why=now.why,
                    tests=TestCount(tally.passed, tally.total) if tally else None,
                    files=rival.gating.files,
                    seconds=end - (now.started_at or end),
                    cost_usd=now.cost_usd,
                    cost_estimated=now.cost_estimated,
                )
            )
    return found
