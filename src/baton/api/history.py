"""A run's past: its timeline, its tests, each task's turns, and what each of them changed."""

import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from baton.api.reading import RunReader
from baton.errors import BatonError
from baton.git import patches
from baton.git.landed import LandedCommit, landed_commits
from baton.model.records import Evidence, GateResult, Record, RoundRecord, TurnRecord
from baton.model.state import State
from baton.model.task import Task, WorkerPart
from baton.rules.controls import why_no_retry
from baton.runners.folder import JobFolder
from baton.store.database import Store
from baton.views import assurance, candidates, jobs, offers, overview, report, turns
from baton.views import timeline as timelines
from baton.views.candidates import CandidateReport
from baton.views.report import Report
from baton.views.states import Group
from baton.views.turns import GateReport, RoundReport, Spending, TurnReport


class TaskHistory(Struct, kw_only=True):
    """All that is known of one task. For a line's, that is every round of the line."""

    task: overview.TaskOverview
    goal: str
    # Who vouches for it, as headings with their text.
    assurance: list[tuple[str, str]]
    controls: list[offers.Control]
    # For a task that was cancelled and cannot be respawned as things stand: why, and the way out.
    obstacle: str | None
    turns: list[TurnReport]
    rounds: list[RoundReport]
    total: Spending
    evidence: list[GateReport]
    candidates: list[CandidateReport]


class TestsPoint(Struct):
    """One run of the project's check: on the base, at a task's gate, or at a landing."""

    at: float
    kind: Literal["base", "check", "landing"]
    task: str | None
    commit: str
    result: GateResult
    group: Group
    passed: int | None
    total: int | None


def _report(run: RunReader, state: State, *, live: bool) -> Report:
    found = report.of_run(state, live=live, workspace="")
    jobs.correct(run.home, state, found, driven=live or not run.started)
    return found


def timeline(run: RunReader) -> timelines.Timeline:
    """Every turn and every pass through the gates, with the critical path marked."""
    live = run.home.is_live()
    # Records first: a turn that ends in between is missed for a moment, and never doubled.
    records = [record for _, record in run.events()]
    with run.loaded() as (state, _):
        return timelines.of_run(state, records, _report(run, state, live=live))


def task(run: RunReader, name: str) -> TaskHistory:
    live, key = run.home.is_live(), run.task(name).key
    with run.loaded() as (state, store):
        found, whole = state.tasks[key], _report(run, state, live=live)
        reports, line = {each.key: each for each in whole.tasks}, whole.lines.get(found.line or "")
        own = (
            [each for each in state.members_of("") if each.line == found.line] if line else [found]
        )
        taken: list[TurnReport] = []
        gates: list[GateReport] = []
        ended: list[RoundRecord] = []
        for each in own:
            records = _records(store, each)
            its_turns, its_gates = turns.read(state, records, reports[each.key])
            taken, gates = taken + its_turns, gates + its_gates
            ended += (record for record in records if isinstance(record, RoundRecord))
        taken.sort(key=lambda turn: turn.started_at)
        ended.sort(key=lambda record: record.round)
        return TaskHistory(
            task=overview.of_task(state, reports[key], line),
            goal=found.spec.scoped_goal,
            assurance=assurance.of_task(state, found).by_source(),
            controls=offers.for_task(state, found),
            obstacle=why_no_retry(state, found) if found.phase == "cancelled" else None,
            turns=taken,
            rounds=turns.rounds(ended, taken, line, state.now) if line else [],
            total=turns.spending(taken, state.now),
            evidence=sorted(gates, key=lambda gate: gate.at),
            candidates=candidates.beside(state, found, reports),
        )


def _records(store: Store, task: Task) -> list[Record]:
    """In order. A task that has taken a candidate's work begins with that one's turns."""
    winner = task.part.winner if isinstance(task.part, WorkerPart) else None
    found: list[tuple[int, Record]] = [*store.records(TurnRecord, task=winner)] if winner else []
    found += store.records(TurnRecord, task=task.key)
    found += store.records(Evidence, task=task.key)
    found += store.records(RoundRecord, task=task.key)
    return [record for _, record in sorted(found, key=lambda each: each[0])]


def tests(run: RunReader) -> list[TestsPoint]:
    """How the project's check has gone, oldest first."""
    with run.loaded() as (state, store):
        bar, points = state.run.baseline.bar, []
        if state.check and bar.onto:
            result: GateResult = "failed" if state.check in bar.red else "passed"
            at = state.run.created_at
            base = Evidence(at=at, gate="base", commit=bar.onto, result=result, tests=bar.tests)
            points.append(_point(base, "base"))
        for _, each in store.records(Evidence):
            if each.gate in ("check", "landing") and each.subject == state.check:
                # Only what lands on the result branch itself shows how the result is doing.
                lands = each.gate == "landing" and each.result != "failed"
                on_result = lands and not state.tasks[each.task or ""].scope
                points.append(_point(each, "landing" if on_result else "check"))
    return [each for each in points if each.result != "not run"]


def _point(found: Evidence, kind: Literal["base", "check", "landing"]) -> TestsPoint:
    passed, total = (found.tests.passed, found.tests.total) if found.tests else (None, None)
    group = turns.GATE_GROUPS[found.result]
    return TestsPoint(found.at, kind, found.task, found.commit, found.result, group, passed, total)


def commits(run: RunReader) -> list[LandedCommit]:
    """What the result has added to its base, oldest first."""
    return landed_commits(run.repo.git, run.slug, *run.span())


def changes(
    run: RunReader,
    *,
    task: str | None = None,
    turn: str | None = None,
    commit: str | None = None,
    path: str | None = None,
) -> patches.Diff:
    """As `Run.diff`, or for one commit, as data. `path` gives one file, even a large one."""
    if commit is None:
        return patches.between(run.repo.git, *run.span(task, turn=turn), path)
    git = run.repo.git
    new = re.fullmatch(r"[0-9a-f]{7,64}", commit) and git.resolve(commit)
    if not (new and (old := git.resolve(f"{new}^"))):
        raise BatonError(f"{run.slug} has no commit {commit}.")
    return patches.between(git, old, new, path)


def turn_prompt(run: RunReader, turn: str) -> str:
    """The prompt that was sent for one turn."""
    prompt = JobFolder(run.home.jobs, Path(turn).name).prompt
    try:
        return prompt.read_bytes().decode(errors="replace")
    except FileNotFoundError:
        raise BatonError(f"{run.slug} has no prompt for a turn {turn}.") from None


def turn_handoff(run: RunReader, turn: str) -> str:
    """The final message of one turn, whole, or an account of how it died."""
    with run.loaded() as (_, store):
        record = store.turn(turn)
    if record is None:
        raise BatonError(f"{run.slug} has no finished turn {turn}.")
    return run.handoff_of(record)
