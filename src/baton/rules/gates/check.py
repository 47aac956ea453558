"""The project's check and the task's own commands pass on the trial, or are no worse."""

from collections.abc import Iterator

from baton.model.records import GateResult
from baton.model.state import State
from baton.model.task import Task
from baton.rules import faults
from baton.rules.gates.finding import (
    CommandResults,
    GateFinding,
)


def judge(state: State, task: Task, ran: CommandResults) -> Iterator[GateFinding]:
    fault = faults.first(state, ran.check, ran.result)
    for run in ran.result.runs:
        if fault and run is fault.run:
            break
        tally = run.comparison.tally if run.comparison else None
        progress = faults.progress(tally, ran.check.bar.tests) if tally else ""
        result: GateResult = "cached" if ran.cached else "flaky" if run.flaky else "passed"
        if run.code:
            result = "no worse" if tally and ran.check.bar.tests else "not gating"
        text = f"{progress}\n{run.output if run.flaky else ''}".strip()
        yield GateFinding(result, text, run.command, seconds=run.seconds, tests=tally)
    if fault:
        run, text, blameless = fault
        tally = run.comparison.tally if run.comparison else None
        yield GateFinding(
            "failed", text, run.command, seconds=run.seconds, tests=tally, blameless=blameless
        )
    else:
        for command in ran.check.commands[len(ran.result.runs) :]:
            yield GateFinding("not run", subject=command)
