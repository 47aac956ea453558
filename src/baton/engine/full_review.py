"""The parts of a review that take git, the results of each test, or every task's handoff."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from baton.engine.feedback import commits_of
from baton.engine.test_results import Outcomes, TestResults, lost_tests
from baton.git import sizes
from baton.git.command import GitError
from baton.git.landed import LandedCommit, landed_commits
from baton.git.repository import Repository
from baton.guards.places import is_test
from baton.model.records import Evidence
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task
from baton.store.database import Store
from baton.store.home import Home
from baton.views import assurance, notes, review, words
from baton.views.criteria import Sightings
from baton.views.report import Report, TaskReport
from baton.views.review import (
    CommitReview,
    Concern,
    DiffSize,
    FeedbackReview,
    Review,
    TestsReview,
    WorkReview,
)

_FILES = 100
_COMMITS_OF_A_LINE = 5
# Reading a handoff takes a millisecond, so only this many tasks have their notes shown.
_NOTED = 100


def full_review(home: Home, repo: Repository, state: State, store: Store, report: Report) -> Review:
    scope = next(each for each in state.scopes.values() if each.slug == report.slug)
    results = TestResults(home.path / "test-results")
    before = results.load_if_kept(state.run.baseline.bar.tests)
    now = results.load_if_kept(scope.tests.tally if scope.tests else None)
    found = review.brief(state, store, report, Sightings(_commands(state, report), now))
    found.tests = _tests(before, now)

    commits: list[LandedCommit] = []
    if report.tip != report.base:
        try:
            commits = landed_commits(repo.git, state.run.slug, report.base, report.tip)
            _add_files(found, found.tests, sizes.between(repo.git, report.base, report.tip))
        except GitError:
            found.attention.append(Concern("checks", "its commits are no longer in the repository"))
    found.work = _work(repo, state, store, report, scope, commits)
    found.feedback = list(_feedback(repo, state))
    if state.lines:
        found.attention += _overruled_rounds(state, store)
    return found


def _commands(state: State, report: Report) -> dict[str, str]:
    """What Baton saw of each command that it ran, in words."""
    passed_for = defaultdict(list)
    for task in report.tasks:
        for command in task.commands_passed if task.landed and not task.reverted else ():
            passed_for[command].append(task.key)
    seen = {cmd: f"`{cmd}` passed on the work of {keys[-1]}" for cmd, keys in passed_for.items()}
    if state.check:
        verdict = "passes" if report.check_passes else "has NOT passed"
        seen[state.check] = f"`{state.check}` {verdict} on the result"
    return seen


def _tests(before: Outcomes, now: Outcomes) -> TestsReview:
    passing = [name for name, outcome in now.items() if outcome == "passed"]
    return TestsReview(
        # With no report from the base, nothing says which of them are new.
        gained=[name for name in passing if before and name not in before],
        fixed=[name for name in passing if before.get(name) == "failed"],
        lost=lost_tests(before, now) if now else [],
        failing=[name for name, outcome in now.items() if outcome == "failed"],
    )


def _add_files(found: Review, tests: TestsReview, files: list[sizes.FileSize]) -> None:
    found.size = DiffSize(**_size(files))
    lists = {"A": tests.files_added, "D": tests.files_removed}
    for file in files:
        if is_test(file.path):
            lists.get(file.letter, tests.files_changed).append(file.path)


def _size(files: list[sizes.FileSize]) -> dict[str, int]:
    added, removed = sum(each.added for each in files), sum(each.removed for each in files)
    return {"file_count": len(files), "added": added, "removed": removed}


def _measured(repo: Repository, commits: list[LandedCommit]) -> dict[str, CommitReview]:
    changed = sizes.of_commits(repo.git, [each.id for each in commits])
    return {
        each.id: CommitReview(
            id=each.id,
            subject=each.subject,
            files=[file.path for file in changed.get(each.id, [])[:_FILES]],
            **_size(changed.get(each.id, [])),
        )
        for each in commits
    }


def _work(
    repo: Repository,
    state: State,
    store: Store,
    report: Report,
    scope: Scope,
    commits: list[LandedCommit],
) -> list[WorkReview]:
    """In the order in which it landed, and then what has no commit of its own."""
    tasks = {each.key: each for each in report.tasks}
    owned: defaultdict[str | None, list[LandedCommit]] = defaultdict(list)
    for commit in commits:
        line = (commit.task or "").partition("/")[0]
        owned[line if line in state.lines else commit.task].append(commit)
    for task in words.work(report):
        if task.type != "verifier" and task.phase == "done" and (task.landed or scope.key):
            owned.setdefault(task.key, [])
    shown = {
        key: each if key in tasks and key not in state.lines else each[-_COMMITS_OF_A_LINE:]
        for key, each in owned.items()
    }
    measured = _measured(repo, [commit for each in shown.values() for commit in each])
    found: list[WorkReview] = []
    for key, own in shown.items():
        if key in state.lines:
            work = WorkReview(key=key, outcome=f"{words.count(len(owned[key]), 'commit')} landed")
        elif key in tasks:
            work = _of_task(state, store, state.tasks[key], tasks[key])
            said = notes.on_work(state, store, state.tasks[key]) if len(found) < _NOTED else []
            work.notes = [each.says(text) for each in said if (text := each.notes())]
        else:
            work = WorkReview(key=key, outcome="landed" if key else "merged in")
        work.commits, work.commit_count = [measured[each.id] for each in own], len(owned[key])
        found.append(work)
    return found


def _of_task(state: State, store: Store, task: Task, plain: TaskReport) -> WorkReview:
    repairs = f", after {words.count(plain.repairs, 'repair')}" if plain.repairs else ""
    evidence = store.records(Evidence, task=task.key) if task.spec.measurements else ()
    numbers = (e for _, e in evidence if e.gate == "measurement" and e.commit == task.commit)
    return WorkReview(
        key=task.key,
        outcome=plain.why + ", mended by hand" * task.gating.by_hand + repairs,
        assurance=str(assurance.of_task(state, task)),
        measured=[*dict.fromkeys(each.subject for each in numbers if each.result == "passed")],
    )


def _feedback(repo: Repository, state: State) -> Iterator[FeedbackReview]:
    answers: dict[tuple[str | None, str, str], list[CommitReview]] = {}
    for each in state.feedback.values():
        # Comments that were answered in one turn share their commits.
        turn = (each.holder, each.since, each.until)
        if turn not in answers:
            answers[turn] = []
            with suppress(GitError):
                answers[turn] = [*_measured(repo, commits_of(repo, state, each)).values()]
        yield FeedbackReview(
            id=each.id,
            author=each.author,
            place=each.place,
            text=each.text,
            outcome=each.outcome or "open",
            holder=each.holder,
            commits=answers[turn],
        )


def _overruled_rounds(state: State, store: Store) -> Iterator[Concern]:
    """A line's task is used again, so only the records know of its earlier rounds."""
    for _, each in store.records(Evidence):
        task = state.tasks.get(each.task or "")
        if each.result == "overruled" and task and task.line and each.commit != task.commit:
            yield Concern("overruled", f"the {each.gate} gate, in an earlier round", task.line)
