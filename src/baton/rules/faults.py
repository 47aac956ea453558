"""Whether a check's results clear the bar, and if not, why not in words."""

import re
from typing import NamedTuple

from baton.model.effects import Check
from baton.model.jobs import CheckResult, CommandRun
from baton.model.state import State
from baton.model.tallies import Comparison, Tally

LISTED = 50
_PORT_TAKEN = re.compile(r"address already in use|EADDRINUSE|port is already allocated", re.I)
# As coverage.py, pytest-cov, jest, vitest, c8 and nyc word it.
_LOW_COVERAGE = re.compile(
    r"Coverage failure: total|Required test coverage of \S+ not reached"
    r"|coverage threshold for .{1,40} not met|Coverage for .{1,40} does not meet"
)


class Fault(NamedTuple):
    run: CommandRun
    text: str
    # The cause may well lie outside the work.
    blameless: bool = False


def first(state: State, check: Check, result: CheckResult) -> Fault | None:
    if setup := result.setup_failure:
        return Fault(setup, describe(setup))
    for run in result.runs:
        if text := _fault(state, check, run):
            if run.flaky:
                text += "\nIt passes on some runs and fails on others, which it did not do before."
            # Baton can keep its own checks apart, but not the tests that agents run.
            if port_taken := bool(_PORT_TAKEN.search(text)):
                text += (
                    "\nAnother program may have held that port, so the work may not be at fault."
                )
            return Fault(run, text, port_taken)
    return None


def _fault(state: State, check: Check, run: CommandRun) -> str | None:
    bar, tests = check.held_to, run.comparison or Comparison()
    worse = tests.newly_failing if check.purpose == "old tests" else tests.broken
    if run.code and run.command not in bar.red:
        return describe(run)
    if worse:
        return _name_tests(f"`{run.command}` fails tests that did not fail before:", worse, tests)
    if run.command == state.check and tests.tally is None:
        promised = state.run.config.test_report and not run.code
        if promised or (bar.tests and bar.tests.passed):
            text = f"`{run.command}` left no results of its tests. {tests.problem}"
            return f"{text.strip()}\n{run.output}".strip()
    if check.purpose == "proof" and tests.lost:
        return listing(f"`{run.command}` skips or lacks tests that passed before:", tests.lost)
    rewritten = [path for path in run.rewritten if path not in bar.rewritable]
    if rewritten and check.purpose not in ("base", "old tests"):
        heading = f"`{run.command}` changes tracked files, so it did not test what would land:"
        return listing(heading, rewritten)
    return None


def lacks_only_coverage(run: CommandRun) -> bool:
    tests = run.comparison
    return bool(tests and tests.tally and not tests.failing and _LOW_COVERAGE.search(run.output))


def describe(run: CommandRun) -> str:
    text, tests = f"`{run.command}` failed with exit code {run.code}.", run.comparison
    if tests and tests.failing:
        text = _name_tests(f"{text} These tests fail:", tests.failing, tests)
    return f"{text}\n{run.output}".strip()


def _name_tests(heading: str, names: list[str], tests: Comparison) -> str:
    causes = (" ".join(tests.messages.get(name, "").split())[:300] for name in names)
    items = [
        f"{name}: {cause}" if cause else name for name, cause in zip(names, causes, strict=True)
    ]
    return listing(heading, items)


def listing(heading: str, items: list[str]) -> str:
    more = [f"and {len(items) - LISTED} more"] if len(items) > LISTED else []
    return "\n".join([heading, *(f"- {item}" for item in items[:LISTED] + more)])


def progress(now: Tally, before: Tally | None) -> str:
    """Such as "412 of 471 tests pass, up from 230"."""
    text = f"{now.passed:,} of {now.total:,} tests pass"
    if before is None or before.passed == now.passed:
        return text
    return f"{text}, {'up' if now.passed > before.passed else 'down'} from {before.passed:,}"
