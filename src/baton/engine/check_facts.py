"""What a prompt says of the project's commands: which ones gate, and how the check stands."""

from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task
from baton.rules import commands


def check_facts(state: State, scope: Scope, task: Task) -> dict[str, object]:
    """Each command is in only one of `checks`, `progress` and `failing`."""
    check = state.check if task.plans else state.run.config.task_check or state.check
    tally = scope.tests.tally if scope.tests else None
    tests = {"passed": tally.passed, "total": tally.total} if tally else None
    progress = {"check": state.check, **tests} if tests and state.check in scope.red else None
    every = list(dict.fromkeys([*commands.of_project(state), *task.spec.checks]))
    failing = [each for each in every if each in scope.red]
    return {
        "check": check if check and (task.plans or check not in scope.red) else "",
        "checks": [each for each in every if each not in failing],
        "failing": [each for each in failing if not (progress and each == state.check)],
        "progress": progress,
        "tests": tests,
    }
