"""Run the library's original tests on what a side has made."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import msgspec

from baton import BatonError, Project, Run
from baton.model.agent import Usage
from baton.model.records import TurnRecord
from bench.outcome.case import output_of
from bench.outcome.cutting import held_back
from bench.outcome.timing import turn_times, wall_seconds
from bench.outcome.trial import Trial

_CHECK_SECONDS = 600


class Effort(msgspec.Struct):
    side: str
    status: str
    turns: int
    wall_seconds: float
    elapsed_seconds: float
    agent_seconds: float
    cost_usd: float | None


class Marks(msgspec.Struct):
    """Only tests that the original passes are counted."""

    held_back_passed: int
    held_back: int
    shown_passed: int
    shown: int
    failed: list[str]


def score(trial: Trial, started: float | None, finished: float | None) -> tuple[Effort, Marks]:
    """Score the repository's latest run or, if it has none, its working tree."""
    if runs := Project(trial.repo).runs():
        run = max(runs, key=lambda each: _span(each)[0])
        return _baton_effort(run), marks(trial, run.report().merge_ref)
    return _solo_effort(trial, started, finished), marks(trial)


def _span(run: Run) -> tuple[float, float | None]:
    with run.loaded() as (state, _):
        return state.run.created_at, state.run.finished_at


def _baton_effort(run: Run) -> Effort:
    report, (start, end) = run.report(), _span(run)
    if report.status == "running":
        raise BatonError(f"the run {run.slug} is still going: wait for it, or cancel it")
    turns = [turn_times(run, turn) for _, turn in run.history(TurnRecord)]
    end = end or max((turn.end for turn in turns), default=start)
    wall, worked = wall_seconds(start, end, turns), sum(turn.worked for turn in turns)
    return Effort("baton", report.status, len(turns), wall, end - start, worked, report.cost_usd)


def _solo_effort(trial: Trial, started: float | None, finished: float | None) -> Effort:
    def moment(given: float | None, name: str) -> float:
        if given is None and not trial.file(name).exists():
            raise BatonError(f"there is no run and no {trial.file(name)}: pass --{name}")
        return trial.file(name).stat().st_mtime if given is None else given

    took = moment(finished, "finished") - moment(started, "started")
    file = trial.file("usage.json")
    usage = msgspec.json.decode(file.read_bytes(), type=Usage) if file.exists() else Usage()
    return Effort("solo", "done", 1, took, took, took, usage.cost_usd)


def marks(trial: Trial, ref: str | None = None) -> Marks:
    """Mark a commit, or the working tree. Whatever the side did to the tests is undone."""
    case = trial.case
    with TemporaryDirectory() as scratch:
        original, work = case.fetch(trial.python, Path(scratch)), Path(scratch, "work")
        if ref:
            output_of("git", "archive", "--prefix=work/", "-o", f"{work}.tar", ref, cwd=trial.repo)
            output_of("tar", "-xf", f"{work}.tar", cwd=work.parent)
        else:
            shutil.copytree(trial.repo, work, ignore=shutil.ignore_patterns(".git", "__pycache__"))
        shutil.rmtree(work / case.tests, ignore_errors=True)
        shutil.copytree(original / case.tests, work / case.tests)
        hidden_ids = held_back(case, original)
        expected, broken = _results(trial, original)
        passed, _ = _results(trial, work)
    if broken or not expected:
        raise BatonError(
            f"the original does not pass its own tests: {sorted(broken) or 'none ran'}"
        )
    expected -= _among(expected, case.delete)
    hidden = _among(expected, hidden_ids)
    shown = expected - hidden
    failed = sorted(expected - passed)
    return Marks(len(hidden & passed), len(hidden), len(shown & passed), len(shown), failed)


def _results(trial: Trial, folder: Path) -> tuple[set[str], set[str]]:
    """The tests that pass and those that fail, by their dotted names in a JUnit report."""
    report = folder.with_name(f"{folder.name}.xml")
    options = ["--rootdir=.", "--continue-on-collection-errors", "--tb=no", f"--junitxml={report}"]
    try:
        subprocess.run(
            [*shlex.split(trial.check), *options],
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder.parent), "LANG": "C.UTF-8"},
            capture_output=True,
            timeout=_CHECK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise BatonError(f"the tests did not end within {_CHECK_SECONDS} seconds") from None
    passed, failed = set(), set()
    for test in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        name, marked = f"{test.get('classname')}.{test.get('name')}", {each.tag for each in test}
        if marked & {"failure", "error"}:
            failed.add(name)
        elif "skipped" not in marked:
            passed.add(name)
    return passed, failed


def _among(tests: set[str], ids: list[str]) -> set[str]:
    """The tests that these paths and pytest ids cover."""
    dotted = (
        f"{each}::".replace(".py::", "::").replace("::", ".").replace("/", ".") for each in ids
    )
    prefixes = tuple(dotted)
    return {test for test in tests if f"{test.partition('[')[0]}.".startswith(prefixes)}
