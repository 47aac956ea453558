"""Which commands judge a commit, what they are given, and when a pass can be used again."""

from hashlib import sha256

from baton.model.effects import Check, Purpose
from baton.model.events import Checked
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task

_PASSES_KEPT = 1000


def of_project(state: State) -> list[str]:
    return list(dict.fromkeys(filter(None, (state.check, state.run.config.task_check))))


def for_task(state: State, task: Task) -> list[str]:
    choices = filter(None, (state.run.config.task_check, state.check))
    gating = [command for command in choices if command not in state.scope_of(task).red]
    return list(dict.fromkeys(gating[:1] + task.spec.checks))


def variables(state: State, task: Task | None, command: str | None = None) -> dict[str, str]:
    """The variables that say whose turn or command this is.

    The project's check judges a tree and not a task, so that one pass serves a task's gate and its
    landing. It gets the root's variables, unless its text shows that it asks for the task's.
    """
    if task is None or (command and command == state.check and "BATON_" not in command):
        return {"BATON_ROLE": "planner", "BATON_TASK": "root", "BATON_TURN": "1"}
    found = {"BATON_ROLE": task.role, "BATON_TASK": task.spec.name, "BATON_TURN": str(task.turns)}
    if task.line:
        node = state.lines[task.line].node
        found |= {"BATON_TASK": node, "BATON_LINE": task.line, "BATON_NODE": node}
    return found


def inputs(state: State, task: Task | None, commands: list[str]) -> list[str]:
    """A digest for each command of what it is given, which includes the commands before it."""
    config, digests = state.run.config, []
    given: list[object] = [state.setup, config.sandbox, config.sandbox_write]
    for command in commands:
        given += [command, variables(state, task, command)]
        digests.append(sha256(repr(given).encode()).hexdigest()[:32])
    return digests


def have_passed(state: State, task: Task | None, fingerprint: str, commands: list[str]) -> bool:
    return all(f"{fingerprint} {each}" in state.passes for each in inputs(state, task, commands))


def check(
    state: State, purpose: Purpose, owner: Task | Scope, commit: str, commands: list[str]
) -> Check:
    task = owner if isinstance(owner, Task) else None
    return Check(
        task=task.key if task else None,
        scope=task.scope or "" if task else owner.key,
        purpose=purpose,
        commit=commit,
        commands=commands,
        inputs=inputs(state, task, commands),
        measurements=task.spec.measurements if task else [],
    )


def remember_passes(state: State, check: Check, event: Checked) -> None:
    result = event.result
    for given, run in zip(check.inputs, result.runs, strict=False):
        if run.code == 0:
            state.passes.put(f"{event.fingerprint} {given}", True)
    for run in result.runs:
        if run.flaky:
            state.attention(f"flaky: `{run.command}` failed, then passed on the same tree")
    while len(state.passes) > _PASSES_KEPT:
        state.passes.remove(next(iter(state.passes)))
