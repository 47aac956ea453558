"""What a prompt says of the project's commands: which ones gate, and how the check stands."""

from baton.engine.test_results import TestResults
from baton.files import replace_file
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task
from baton.prompts import Prompts
from baton.rules import commands, holds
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
    is_known = holds.base_is_known(state)
    results = TestResults(home.path / "test-results")
    return {
        "check": check if check and (task.plans or check not in scope.red) else "",
        "checks": [each for each in every if each not in failing],
        "failing": [each for each in failing if not (progress and each == state.check)],
        "progress": progress,
        "tests": tests,
        "check_seconds": state.run.baseline.seconds if is_known and state.check else None,
        "base_file": "" if is_known else str(home.base_facts),
        "most_failing": results.most_failing(tally) if progress and task.plans else [],
    }


def tell_early_planner(state: State, home: Home, prompts: Prompts) -> None:
    """The root planner begins before the base has been tried, and finds the result in a file."""
    planner = state.root_planner
    is_early = planner and planner.phase == "running" and planner.turns == 1
    if planner and is_early and holds.base_is_known(state) and not home.base_facts.exists():
        facts = prompts.render("check", check_facts(state, home, state.root, planner))
        replace_file(home.base_facts, facts.encode())
