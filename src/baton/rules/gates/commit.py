"""The commit could be made as the repository wants it, with nothing left aside."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task, Work
from baton.rules.gates.finding import GateFinding


def judge(state: State, task: Task, work: Work) -> Iterator[GateFinding]:
    if work.unlandable:
        yield GateFinding("failed", work.unlandable, needs_decision=True)
    elif work.rejection is not None:
        yield GateFinding("failed", work.rejection)
