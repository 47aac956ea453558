"""Trying set-up and the checks on the base, before any agent can be blamed for them."""

from baton.model.effects import Check, Note
from baton.model.events import Checked
from baton.model.plan import Plan
from baton.model.state import State
from baton.rules import gates, holds, inbox, tasks

_NOT_RUNNABLE = (126, 127)


def adopt(state: State, plan: Plan) -> None:
    """Take a plan's set-up and check. Each is pinned once it has been seen to run."""
    run = state.run
    if run.setup is None or run.setup != run.probed[0]:
        run.setup = None if run.config.setup else plan.setup or None
    if run.check is None or run.check != run.probed[1]:
        run.check = None if run.config.check else plan.check or None
    for name, given, pinned in (("setup", plan.setup, run.setup), ("check", plan.check, run.check)):
        if pinned and given not in (None, pinned):
            state.attention(f"the plan's `{name}` is pinned to `{pinned}`; baton.toml overrides it")
    try_again(state)


def try_again(state: State) -> None:
    state.run.broken = False
    inbox.withdraw(state, "setup", "")


def advance(state: State) -> None:
    root = state.root
    if not holds.base_is_known(state) and not (
        root.effect or state.run.broken or state.run.cancelled
    ):
        root.effect = state.emit(
            Check(purpose="base", commit=root.tip, commands=gates.project_checks(state))
        )
        state.scopes.put(root.key, root)


def abandon(state: State) -> None:
    effect = state.outbox.get(state.root.effect or "")
    if isinstance(effect, Check) and effect.purpose == "base":
        tasks.abort(state, effect.id)
        state.root.effect = None
        state.scopes.put("", state.root)


def on_checked(state: State, effect: Check, event: Checked) -> None:
    result = event.result
    if effect.commands != gates.project_checks(state):
        return
    broken = result.setup_failure or next((r for r in result.runs if r.code in _NOT_RUNNABLE), None)
    if broken:
        text = f"On the base, {gates.describe(broken)}\n{broken.output}".strip()
        on_broken(state, text, from_plan=broken.command in (state.run.setup, state.run.check))
        return
    failed = [run for run in result.runs if run.code]
    for scope in state.scopes.values():
        scope.red = [run.command for run in failed]
        state.scopes.put(scope.key, scope)
    root = state.root
    root.passed = None if state.check in root.red else effect.commit
    root.red_output = failed[0].output if failed else ""
    state.run.probed, state.run.recheck = holds.base_commands(state), False
    if root.passed == root.tip:
        inbox.withdraw(state, "red", "")
    if planner := state.root_planner:
        state.agenda[planner.key] = None
        if planner.stuck and planner.stuck.reason == "red" and root.passed == root.tip:
            planner.signing_off = True
            tasks.move(state, planner, "asleep")
    for run in failed:
        state.attention(f"`{run.command}` fails on the base; {_until_green(state, run.command)}")


def _until_green(state: State, command: str) -> str:
    if command == state.check:
        return "it gates once it has passed"
    if state.check in state.root.red:
        return "it gates once `check` has passed"
    return "`check` gates each task in its place" if state.check else "it does not gate"


def on_broken(state: State, text: str, *, from_plan: bool = False) -> None:
    state.run.broken = True
    planner = state.root_planner
    if from_plan and planner and planner.phase == "asleep" and planner.strike("commands") <= 2:
        tasks.queue(state, planner, Note("invalid", text))
    else:
        inbox.ask(state, "setup", "", f"{text}\n\nMend the command or the machine, then run again.")
