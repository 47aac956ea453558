"""CI passes on the pull request. Only a failure is heard of, after the work has landed."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.model.team import CiFailed
from baton.rules.gates.finding import GateFinding


def judge(state: State, task: Task, failure: CiFailed) -> Iterator[GateFinding]:
    yield GateFinding("failed", f"{failure.summary}\n{failure.output}".strip())
