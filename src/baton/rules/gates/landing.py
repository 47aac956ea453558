"""The project's check passes on the very tree that the result branch is about to have."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules import faults
from baton.rules.gates.finding import (
    GateFinding,
    LandingResult,
)


def judge(state: State, task: Task, landing: LandingResult) -> Iterator[GateFinding]:
    tests = landing.fault.run.comparison if landing.fault else landing.tests
    tally = tests.tally if tests else None
    progress = faults.progress(tests.tally, tests.earlier) if tests and tests.tally else ""
    if fault := landing.fault:
        # It passed this very check before the others landed.
        passed = task.gating.passed.get(fault.run.command) == task.commit
        moved = task.gating.bar.onto != state.scope_of(task).tip
        text = f"Merged with what has landed since, {fault.text}" if moved else fault.text
        blameless = fault.blameless or (passed and moved)
        yield GateFinding("failed", text, fault.run.command, tests=tally, blameless=blameless)
    elif state.check is None:
        yield GateFinding("not run", "No check is set.")
    elif landing.passed:
        yield GateFinding("passed", progress, state.check, tests=tally)
    elif tests and tests.tally and tests.earlier:
        yield GateFinding("no worse", progress, state.check, tests=tally)
    else:
        text = "The check did not gate, because it failed before this work too."
        yield GateFinding("not gating", text, state.check, tests=tally)
