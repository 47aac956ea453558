"""What a prompt says of the project's commands: which ones gate, and how the check stands."""

from baton.engine.test_results import TestResults
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task
from baton.rules import commands
from baton.store.home import Home


def check_facts(state: State, home: Home, scope: Scope, task: Task) -> dict[str, object]:
    """Each command is in only one of `checks`, `progress` and `failing`."""
    check = state.check if task.plans else state.run.config.task_check or state.check
    # The project's commands judge a group as a whole, and none of its members.
    project = [] if task.spec.group else commands.of_project(state)
    check = check if project else None
    tally = scope.tests.tally if scope.tests else None
    tests = {"passed": tally.passed, "total": tally.total} if tally else None
    progress = (
        {"check": state.check, **tests} if tests and check and state.check in scope.red else None
    )
    every = list(dict.fromkeys([*project, *task.spec.checks]))
    failing = [each for each in every if each in scope.red]
    runs = [run for run in state.passes.values() if run.command == state.check]
    results = TestResults(home.path / "test-results")
    return {
        "check": check if check and (task.plans or check not in scope.red) else "",
        "checks": [each for each in every if each not in failing],
        "failing": [each for each in failing if not (progress and each == state.check)],
        "progress": progress,
        "tests": tests,
        "check_seconds": runs[-1].seconds if runs else None,
        "most_failing": results.most_failing(tally) if progress and task.plans else [],
    }
