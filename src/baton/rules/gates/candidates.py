"""The work is the best of the task's candidates. This gate only records why."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules.faults import listing
from baton.rules.gates.finding import GateFinding, Ranking


def judge(state: State, task: Task, ranking: Ranking) -> Iterator[GateFinding]:
    standings = [f"{name}: {standing}" for name, standing in ranking.standings.items()]
    yield GateFinding(
        "chosen", listing(f"It was taken because {ranking.why}.", standings), ranking.winner
    )
