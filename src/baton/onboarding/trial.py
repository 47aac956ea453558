"""`baton doctor --run`: the set-up and the check, tried as a run would try them."""

import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace
from platformdirs import user_cache_path

from baton.engine.jobs import surroundings
from baton.git.checkout import Checkout
from baton.git.clone import remove
from baton.git.command import printable
from baton.git.differences import differences
from baton.git.repository import Repository
from baton.model.config import Config
from baton.model.jobs import CheckJob, CheckResult, CommandRun, Crash, Site
from baton.onboarding.finding import Finding
from baton.rules.commands import ROOT_VARIABLES
from baton.runners.local import LocalRunner
from baton.runners.process import tail_of

# How runners that wrote no report say how many tests they ran: cargo, jest, mocha, unittest, Node
# and ctest.
_SAID_COUNT = re.compile(
    r"^running (\d+) tests?$|^Tests: .*?(\d+) total|^ +(\d+) (?:passing|failing)|^Ran (\d+) tests?"
    r"|^[#ℹ] tests (\d+)|tests failed out of (\d+)",
    re.MULTILINE,
)
_SAID_NONE = re.compile(r"No tests (were )?found|No tests to run|No test files found")
_NO_TESTS = "The check runs no tests, so it would pass broken work."
_SHOWN_LINES, _SHOWN_NAMES = 15, 5


def try_out(repo: Repository, config: Config, commit: str) -> list[Finding]:
    """Uses an empty checkout of the commit, and removes it afterwards."""
    home = user_cache_path("baton").resolve() / "checkouts"
    home.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="doctor-", dir=home))
    places = (repo.git_dir, repo.worktree, folder / "jobs", folder)
    git_dir, worktree, jobs, checkouts = map(str, places)
    runner = LocalRunner(Site(git_dir, worktree, jobs, checkouts, private_refs=""))
    job = CheckJob(
        id=f"{folder.name}-setup",
        checkout="check",
        commit=commit,
        variables=ROOT_VARIABLES,
        setup=config.setup,
        **surroundings(config),
        check=config.check,
        test_report=config.test_report,
    )
    try:
        return list(_try(runner, job, repo, folder))
    except _TrialError as error:
        return [Finding("error", *error.args)]
    finally:
        runner.close()
        remove(folder)


class _TrialError(Exception):
    """The trial cannot go on. The arguments are a subject and a message."""


def _try(runner: LocalRunner, job: CheckJob, repo: Repository, folder: Path) -> Iterator[Finding]:
    checkout = Checkout(repo, folder / job.checkout)
    if job.setup:
        began = time.monotonic()
        _carry_out(runner, job)
        took = round(time.monotonic() - began, 1)
        yield Finding("ok", "setup run", f"Passed in {took} s, in an empty checkout.", took)
        if changed := sorted(differences(checkout)):
            message = f"It changes tracked files, and that will not land: {_some(changed)}."
            yield Finding("warning", "setup run", message)
    if not job.check:
        return
    job = replace(job, id=f"{folder.name}-check", commands=[job.check])
    run = _carry_out(runner, job).runs[0]
    yield _check_finding(run)
    logs = (folder / "jobs" / job.id).glob("command-*.log")
    log = max(logs, key=lambda each: int(each.stem.removeprefix("command-")))
    yield _tests_finding(run, tail_of(log, 8 << 20))
    if run.rewritten:
        message = f"A check must leave tracked files alone. It rewrites {_some(run.rewritten)}."
        yield Finding("error", "check run", message)
    left = checkout.git.fields("ls-files", "-z", "--others", "--exclude-standard")
    if left := [path for path in left if not checkout.is_private(path)]:
        message = f"Have git ignore what it leaves, or agents will commit that: {_some(left)}."
        yield Finding("warning", "check run", message)


def _carry_out(runner: LocalRunner, job: CheckJob) -> CheckResult:
    try:
        result = runner.run(job)
    except KeyboardInterrupt:
        # The job is a detached process, so it must be told, and waited for.
        runner.stop(job.id)
        runner.run(job)
        raise
    if not isinstance(result, CheckResult) or result.lost:
        raise _TrialError(
            "checkout", result.error if isinstance(result, Crash) else "It was ended."
        )
    if result.setup_failure:
        raise _TrialError("setup run", _failure(result.setup_failure))
    return result


def _check_finding(run: CommandRun) -> Finding:
    took = round(run.seconds, 1)
    if not run.code:
        return Finding("ok", "check run", f"Passed in {took} s.", took)
    # A run can start from failing tests, as long as it can tell which they are.
    if run.tests and "failed" in run.tests.outcomes.values():
        return Finding("warning", "check run", _failure(run), took)
    return Finding("error", "check run", _failure(run), took)


def _tests_finding(run: CommandRun, output: str) -> Finding:
    if run.tests is None:
        count = _count_in(output)
        if count == 0:
            return Finding("warning", "tests", _NO_TESTS, tests=0)
        said = f"{count}, by the check's output" if count else "Baton cannot tell if any ran"
        message = f"{said}. With no `test_report`, only the exit code counts."
        return Finding("warning", "tests", message, tests=count)
    if run.tests.problem:
        return Finding("error", "tests", run.tests.problem)
    outcomes = run.tests.outcomes
    counts = Counter(outcomes.values())
    tally = f"{len(outcomes)}: {', '.join(f'{n} {name}' for name, n in counts.most_common())}."
    if failed := [test for test, outcome in outcomes.items() if outcome == "failed"]:
        return Finding(
            "warning", "tests", f"{tally} Failing: {_some(failed)}.", tests=len(outcomes)
        )
    if not counts["passed"]:
        message = f"{tally} {_NO_TESTS}" if outcomes else _NO_TESTS
        return Finding("warning", "tests", message, tests=len(outcomes))
    return Finding("ok", "tests", tally, tests=len(outcomes))


def _count_in(output: str) -> int | None:
    if counts := _SAID_COUNT.findall(output):
        return sum(int("".join(groups)) for groups in counts)
    go_ran_none = "[no test files]" in output and not re.search(r"(?m)^(ok|FAIL)\s", output)
    return 0 if go_ran_none or _SAID_NONE.search(output) else None


def _failure(run: CommandRun) -> str:
    lines = [f"Failed with exit code {run.code}, after {run.seconds:.1f} s."]
    return "\n    ".join([*lines, *run.output.splitlines()[-_SHOWN_LINES:]])


def _some(names: Sequence[str]) -> str:
    more = len(names) - _SHOWN_NAMES
    return ", ".join(map(printable, names[:_SHOWN_NAMES])) + f" and {more} more" * (more > 0)
