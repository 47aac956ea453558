"""Which commands judge a commit, what they are given, and when a result can be used again."""

from msgspec.structs import replace

from baton.model.effects import Check, Purpose
from baton.model.jobs import CheckResult
from baton.model.run import Scope
from baton.model.state import State
from baton.model.tallies import Bar, Comparison
from baton.model.task import CandidatePart, Task, WorkerPart
from baton.rules import faults

_PASSES_KEPT = 200

ROOT_VARIABLES = {"BATON_ROLE": "planner", "BATON_TASK": "root", "BATON_TURN": "1"}


def of_project(state: State) -> list[str]:
    return list(dict.fromkeys(filter(None, (state.check, state.run.config.task_check))))


def for_task(state: State, task: Task) -> list[str]:
    """The quickest of the project's commands that can tell anything, and the task's own."""
    if task.spec.group:
        return task.spec.checks
    bar, check = task.gating.bar, state.check
    choices = filter(None, (state.run.config.task_check, check))
    telling = [each for each in choices if each not in bar.red or (each == check and bar.tests)]
    whole = [check] if check and (task.gating.thorough or mends_proof(task)) else []
    return list(dict.fromkeys(whole + telling[:1] + task.spec.checks))


def mends_proof(task: Task) -> bool:
    return task.part == WorkerPart(mends="proof")


def bar_of(state: State, scope: Scope) -> Bar:
    """What work on the scope's present tip is held to."""
    tests = scope.tests.tally if scope.tests else None
    return Bar(scope.tip, scope.red, tests, state.run.baseline.bar.rewritable)


def variables(state: State, task: Task | None, command: str | None = None) -> dict[str, str]:
    """The variables that say whose turn or command this is.

    The project's check judges a tree and not a task, so that one pass serves a task's gate and its
    landing. It gets the root's variables, unless its text shows that it asks for the task's.
    """
    if task is None or (command and command == state.check and "BATON_" not in command):
        return dict(ROOT_VARIABLES)
    found = {"BATON_ROLE": task.role, "BATON_TASK": task.spec.name, "BATON_TURN": str(task.turns)}
    if isinstance(part := task.part, CandidatePart):
        found |= {"BATON_TASK": state.tasks[part.of].spec.name, "BATON_CANDIDATE": str(part.number)}
    if task.line:
        node = state.lines[task.line].node
        found |= {"BATON_TASK": node, "BATON_LINE": task.line, "BATON_NODE": node}
    return found


def check(
    state: State, purpose: Purpose, owner: Task | Scope, commit: str, commands: list[str], bar: Bar
) -> Check:
    task = owner if isinstance(owner, Task) else None
    config, inputs = state.run.config, []
    given: list[object] = [state.setup, config.test_report]
    given += [config.sandbox, config.sandbox_write, config.sandbox_read]
    for command in commands:
        # One command may build what the next needs, so each digest covers those before it.
        given += [command, variables(state, task, command)]
        from hashlib import sha256  # slow to load, and `baton status` needs this module

        inputs.append(sha256(repr(given).encode()).hexdigest()[:32])
    return Check(
        task=task.key if task else None,
        scope=task.scope or "" if task else owner.key,
        purpose=purpose,
        commit=commit,
        commands=commands,
        inputs=inputs,
        measurements=task.spec.measurements if task and purpose == "gate" else [],
        bar=bar,
        fresh=purpose in ("base", "proof") or bool(task and mends_proof(task)),
    )


def tests_of(result: CheckResult) -> Comparison | None:
    """How the tests went, if the project's check was run and left a report."""
    found = (run.comparison for run in result.runs)
    return next((each for each in found if each and each.tally), None)


def cached(state: State, check: Check, fingerprint: str) -> CheckResult | None:
    """What the check gave before on the very same inputs, if that clears this bar too."""
    if check.fresh or check.measurements:
        return None
    result = CheckResult()
    for given in check.inputs:
        run = state.passes.get(f"{fingerprint} {given}")
        if run is None:
            return None
        if (tests := run.comparison) and tests.tally and tests.earlier != check.bar.tests:
            if tests.tally != check.bar.tests:
                return None
            same = replace(tests, earlier=tests.tally, newly_failing=[], broken=[], lost=[])
            run = replace(run, comparison=same)
        result.runs.append(run)
    return None if faults.first(state, check, result) else result


def remember(state: State, check: Check, fingerprint: str, result: CheckResult) -> None:
    """Keep the runs that cleared the bar at the first try."""
    if check.doubt or check.bar.excused or faults.first(state, check, result):
        return
    for given, run in zip(check.inputs, result.runs, strict=False):
        if run.code == 0 or (run.comparison and run.comparison.tally):
            state.passes.put(f"{fingerprint} {given}", run)
    while len(state.passes) > _PASSES_KEPT:
        state.passes.remove(next(iter(state.passes)))
