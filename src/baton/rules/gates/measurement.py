"""The values that the agent reports agree with those that Baton measures."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules import measurements
from baton.rules.faults import listing
from baton.rules.gates.finding import CommandResults, GateFinding


def judge(state: State, task: Task, ran: CommandResults) -> Iterator[GateFinding]:
    claims = (task.reply.handoff and task.reply.handoff.measurements) or []
    mismatches = []
    for each in task.spec.measurements:
        if each.name not in ran.result.values:
            yield GateFinding("not run", subject=each.name)
        elif (value := ran.result.values[each.name]) is None:
            why = ran.result.unmeasured.get(each.name, "")
            mismatches.append(f"{each.name}: `{each.command}` gave no value. {why}".strip())
        elif problem := measurements.mismatch(each, claims, value):
            mismatches.append(problem)
        else:
            yield GateFinding("passed", subject=f"{each.name} = {value}")
    if mismatches:
        yield GateFinding("failed", listing("Its measurements do not hold:", mismatches))
