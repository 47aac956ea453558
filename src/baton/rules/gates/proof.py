"""The finished result passes in an empty checkout. Only a failure comes to a task."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules.gates.finding import (
    GateFinding,
    ProofFailed,
)


def judge(state: State, task: Task, proof: ProofFailed) -> Iterator[GateFinding]:
    text = f"In an empty checkout, as in a fresh clone, {proof.fault.text}"
    yield GateFinding("failed", text, proof.fault.run.command, blameless=proof.fault.blameless)
