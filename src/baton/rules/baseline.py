"""Trying set-up and the checks on the base, before any agent can be blamed for them."""

from baton.model.effects import Check, Note, Purpose
from baton.model.jobs import CheckResult
from baton.model.plan import Plan
from baton.model.run import Notice
from baton.model.state import State
from baton.model.tallies import Bar
from baton.rules import commands, faults, holds, inbox, tasks
from baton.rules.faults import describe

_NOT_RUNNABLE = (126, 127)
_MAX_BROKEN_COMMANDS = 2


def adopt(state: State, plan: Plan) -> None:
    """Take a plan's set-up and check. Each is pinned once it has been seen to run."""
    own, config = state.run.baseline, state.run.config
    if own.setup is None or own.setup != own.tried.setup:
        own.setup = None if config.setup else plan.setup or None
    if own.check is None or own.check != own.tried.check:
        own.check = None if config.check else plan.check or None
    for name, given, pinned in (("setup", plan.setup, own.setup), ("check", plan.check, own.check)):
        if pinned and given not in (None, pinned):
            state.attention(f"the plan's `{name}` is pinned to `{pinned}`; baton.toml overrides it")
    try_again(state)


def try_again(state: State) -> None:
    state.run.baseline.broken = False
    inbox.withdraw(state, "setup", "")


def advance(state: State) -> None:
    root, run, planner = state.root, state.run, state.root_planner
    if planner and planner.as_planner.signing_off:
        # It waits for the base to be known, which an edit to the commands can bring about too.
        state.agenda[planner.key] = None
    if not (holds.base_is_known(state) or root.effect or run.baseline.broken or run.cancelled):
        wanted = commands.of_project(state)
        root.effect = state.emit(commands.check(state, "base", root, root.tip, wanted, Bar()))
        state.touch_scope(root)


def abandon(state: State, *purposes: Purpose) -> None:
    """Stop a check of the root's tip that is no longer wanted."""
    effect = state.outbox.get(state.root.effect or "")
    if isinstance(effect, Check) and effect.purpose in purposes:
        tasks.abort(state, effect.id)
        state.root.effect = None
        state.touch_scope(state.root)


def on_checked(state: State, effect: Check, result: CheckResult) -> None:
    own = state.run.baseline
    if effect.commands != commands.of_project(state):
        return
    broken = result.setup_failure or next((r for r in result.runs if r.code in _NOT_RUNNABLE), None)
    if broken:
        from_plan = broken.command in (own.setup, own.check)
        on_broken(state, f"On the base, {describe(broken)}", from_plan=from_plan)
        return
    if (fault := faults.first(state, effect, result)) and not fault.run.code:
        on_broken(state, f"On the base, {fault.text}")
        return
    own.seconds = next((run.seconds for run in result.runs if run.command == state.check), 0.0)
    failed = [run for run in result.runs if run.code]
    for scope in state.scopes.values():
        scope.red, scope.tests = [run.command for run in failed], None
        state.touch_scope(scope)
    root = state.root
    root.passed = None if state.check in root.red else effect.commit
    root.red_output = failed[0].output if failed else ""
    root.tests, root.disproved = commands.tests_of(result), None
    root.proved = root.passed
    if own.tried != state.commands:
        own.bar = Bar(rewritable=sorted({path for run in result.runs for path in run.rewritten}))
        own.bar = commands.bar_of(state, root)
    if own.bar.rewritable:
        text = f"The check rewrites tracked files on the base: {', '.join(own.bar.rewritable[:10])}"
        state.notice(Notice("checks", text))
    own.tried, own.recheck = state.commands, False
    for key in state.in_phase["gating"]:
        tasks.interrupt(state, state.tasks[key])  # It is being held to the old bar.
    if root.passed == root.tip:
        inbox.withdraw(state, "red", "")
    if planner := state.root_planner:
        state.agenda[planner.key] = None
        if planner.stuck and planner.stuck.reason == "red" and root.passed == root.tip:
            planner.as_planner.signing_off = True
            tasks.move(state, planner, "replan")
    for run in failed:
        state.attention(f"`{run.command}` fails on the base; {_until_green(state, run.command)}")


def _until_green(state: State, command: str) -> str:
    if command == state.check and (tests := state.root.tests) and tests.tally:
        return f"{faults.progress(tests.tally, None)}, and no task may break one of those"
    if command == state.check:
        return "it gates once it has passed"
    if state.check in state.root.red:
        return "it gates once `check` has passed"
    return "`check` gates each task in its place" if state.check else "it does not gate"


def on_broken(state: State, text: str, *, from_plan: bool = False) -> None:
    """The commands cannot run at all. A planner that chose them may choose again."""
    state.run.baseline.broken = True
    planner = state.root_planner
    may_choose = planner and planner.strikes.broken_commands < _MAX_BROKEN_COMMANDS
    if from_plan and may_choose and planner and planner.phase == "asleep":
        planner.strikes.broken_commands += 1
        tasks.move(state, planner, "wake", Note("invalid", text))
    else:
        inbox.ask(state, "setup", "", f"{text}\n\nMend the command or the machine, then run again.")
        if planner and planner.phase == "running" and planner.turns == 1:
            # The planner began early. Stop it, so that the run reports the broken set-up at once.
            tasks.interrupt(state, planner)
            tasks.move(state, planner, "again")
