"""The project's check and the task's own commands pass on the trial."""

from collections.abc import Iterator

from baton.model.records import GateResult
from baton.model.state import State
from baton.model.task import Task
from baton.rules.gates.finding import (
    CommandResults,
    GateFinding,
    describe,
    first_failure,
)


def judge(state: State, task: Task, ran: CommandResults) -> Iterator[GateFinding]:
    for run in ran.result.runs:
        if run.code == 0:
            result: GateResult = "cached" if ran.cached else "flaky" if run.flaky else "passed"
            yield GateFinding(result, run.output, run.command, seconds=run.seconds)
    if failed := first_failure(ran.result):
        yield GateFinding("failed", describe(failed), failed.command, seconds=failed.seconds)
    else:
        for command in ran.commands[len(ran.result.runs) :]:
            yield GateFinding("not run", subject=command)
