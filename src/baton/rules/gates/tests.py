"""An author does not change what it is judged by, unless someone else agrees."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules import faults
from baton.rules.gates.finding import (
    GateFinding,
    TestChanges,
)


def judge(state: State, task: Task, changes: TestChanges) -> Iterator[GateFinding]:
    if not changes.contested:
        if changes.harmless:
            yield GateFinding("passed", faults.listing("It changes tests:", changes.harmless))
        return
    trial, reason = task.gating.trial, task.reply.tests_changed
    assert trial
    parts = [
        faults.listing("It changes what it is judged by:", changes.contested),
        changes.output,
        f"The whole change: `git diff {trial.onto[:12]} {trial.commit[:12]}`",
        f"Its author's reason: {reason}"
        if reason
        else "It gives no reason under `## Tests changed`.",
    ]
    text = "\n".join(filter(None, parts))
    if not reason:
        yield GateFinding("failed", text)
    # Where verifiers are overruled, none can judge this either.
    elif state.planner_of(task) or task.gating.waives("verifier") or task.gating.waives("tests"):
        yield GateFinding("failed", text, needs_decision=True)
    else:
        yield GateFinding("referred", text)
