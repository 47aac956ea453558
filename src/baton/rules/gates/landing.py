"""The project's check passes on the very tree that the result branch is about to have."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules.gates.finding import (
    GateFinding,
    LandingResult,
    describe,
)


def judge(state: State, task: Task, landing: LandingResult) -> Iterator[GateFinding]:
    if failure := landing.failure:
        text = f"Merged with what has landed since, {describe(failure)}"
        yield GateFinding("failed", text, failure.command)
    elif state.check is None:
        yield GateFinding("not run", "No check is set.")
    elif landing.passed:
        yield GateFinding("passed", subject=state.check)
    else:
        text = "The check did not gate, because it failed before this work too."
        yield GateFinding("not gating", text, state.check)
