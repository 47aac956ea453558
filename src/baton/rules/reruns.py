"""A failed check is run again, alone, until it is clear who is to blame.

fails again at once               the work is at fault
passes several times in a row     it collided with another check, or failed once by chance
fails only in its first checkout  what an earlier job left there is at fault
passes, and then fails again      it is flaky, and is run without the work:
  fails there too                 it was flaky before, and the work goes on
  never fails there               the work has made it flaky, and is at fault
"""

from msgspec.structs import replace

from baton.model.effects import Check, Doubt
from baton.model.jobs import CheckResult, CommandRun
from baton.model.run import Notice
from baton.model.state import State
from baton.rules import commands, faults

# A test that fails half of the time gets through this many runs one time in sixteen.
_RUNS = 4
_FLAKY_KEPT = 200
_NAMED = 5
# The checkout for a second opinion, which leaves the first as it was.
_SPARE = 0


def weigh(state: State, check: Check, result: CheckResult) -> Check | CheckResult:
    """The check to run next, or the result that stands."""
    fault, doubt = faults.first(state, check, result), check.doubt
    if doubt is None:
        return _weigh_first(state, check, result, failed=fault is not None)

    doubt = replace(doubt, runs=doubt.runs + 1)
    failure = _failure(state, check, doubt)
    known = _names(failure) <= set(state.run.flaky)
    if doubt.without:
        if fault and _names(fault.run) & _names(failure):
            state.run.flaky = [*state.run.flaky, *sorted(_names(fault.run))][-_FLAKY_KEPT:]
            state.run.late_flakes |= doubt.without.onto != state.run.baseline.bar.onto
            return _excuse(state, check, doubt, "is flaky, as it was before")
        return _again(check, doubt) if doubt.runs < _RUNS else _blame(doubt, failure)
    if fault and doubt.passed is None:
        return _again(check, doubt) if known and doubt.runs < _RUNS else result
    if doubt.passed and doubt.reused is not None:
        doubt.reused = None
        if fault:
            return _again(replace(check, fresh=True), replace(doubt, stale=True, runs=0))
    if fault:
        doubt = replace(doubt, failed=result, runs=0)
        if fault.run.command not in commands.of_project(state):
            return _blame(doubt, fault.run)
        without = state.run.baseline.bar if check.purpose == "proof" else check.bar
        return _again(check, replace(doubt, without=without))

    doubt.passed = result
    if doubt.reused is not None and not known:
        return _again(replace(check, fresh=False, wants=doubt.reused), doubt)
    return _weigh_pass(state, check, doubt, known=known and not _is_wary(state, check))


def _weigh_first(
    state: State, check: Check, result: CheckResult, *, failed: bool
) -> Check | CheckResult:
    if not failed:
        if _is_wary(state, check) and check.passes + 1 < _RUNS:
            return replace(check, checkout=None, overlapped=False, passes=check.passes + 1)
        return result
    doubt = Doubt(result, check.overlapped)
    if check.fresh or check.purpose == "old tests":
        return _again(check, doubt)
    return _again(replace(check, fresh=True, wants=_SPARE), replace(doubt, reused=check.checkout))


def _is_wary(state: State, check: Check) -> bool:
    """The last proof is where a flake that slipped through its own gate is held to the base."""
    return check.purpose == "proof" and state.run.late_flakes


def _weigh_pass(state: State, check: Check, doubt: Doubt, *, known: bool) -> Check | CheckResult:
    """It has passed on every run since the failure that is in doubt."""
    assert doubt.passed
    failure = _failure(state, check, doubt)
    if not doubt.stale:
        if known or doubt.failed.setup_failure or check.purpose in ("base", "old tests"):
            return _excuse(state, check, doubt, "failed, and then passed on the same commit")
        if not doubt.overlapped and _is_new_test(failure):
            return _blame(doubt, failure)
    if doubt.runs < _RUNS:
        return _again(replace(check, fresh=check.purpose == "proof"), doubt)
    if doubt.stale:
        text = f"`{failure.command}` failed only in a reused checkout, which Baton then emptied."
        state.notice(Notice("checks", text))
        return doubt.passed
    if not doubt.overlapped:
        return _excuse(state, check, doubt, f"failed once, and then passed {_RUNS} times")
    state.run.checks_collide = True
    text = (
        f"`{failure.command}` failed beside another check and passed alone, so checks now run "
        "one at a time. Tests that take their ports from $BATON_PORT can overlap."
    )
    state.notice(Notice("checks", text))
    return doubt.passed


def _again(check: Check, doubt: Doubt) -> Check:
    return replace(check, checkout=None, overlapped=False, doubt=doubt)


def _failure(state: State, check: Check, doubt: Doubt) -> CommandRun:
    fault = faults.first(state, replace(check, doubt=None), doubt.failed)
    # The settings may have changed since.
    return fault.run if fault else doubt.failed.runs[0]


def _names(run: CommandRun) -> set[str]:
    return set((run.comparison and run.comparison.newly_failing) or [run.command])


def _is_new_test(run: CommandRun) -> bool:
    tests = run.comparison
    return bool(tests and tests.earlier and tests.newly_failing and not tests.broken)


def _blame(doubt: Doubt, failure: CommandRun) -> CheckResult:
    failure.flaky = True
    return doubt.failed


def _excuse(state: State, check: Check, doubt: Doubt, what_happened: str) -> CheckResult:
    assert doubt.passed
    failure = _failure(state, check, doubt)
    tests = sorted(_names(failure) - {failure.command})[:_NAMED]
    named = f": {', '.join(tests)}" if tests else ""
    state.notice(Notice("flaky", f"`{failure.command}` {what_happened}{named}", check.task))
    for run in doubt.passed.runs:
        if run.command == failure.command:
            run.flaky, run.output = True, failure.output
    return doubt.passed
