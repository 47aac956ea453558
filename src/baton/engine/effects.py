"""Carrying out effects.

`prepare` reads the state, on the engine's thread. What it returns does the slow part, on a thread
of its own, and never looks at the state again.
"""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from baton.engine import base, briefing, jobs, reference
from baton.engine.briefing import Briefing
from baton.engine.fingerprint import fingerprint
from baton.engine.guarding import TrialGuard
from baton.engine.merging import Merger
from baton.engine.test_results import TestResults
from baton.errors import BatonError, InvalidFileError
from baton.files import replace_file
from baton.formats.board import read_board
from baton.formats.handoff import read_handoff
from baton.formats.plan import read_plan
from baton.formats.returns import read_return
from baton.git import refs
from baton.git.merge import Ancestry
from baton.git.repository import Repository
from baton.model import events
from baton.model.agent import Outcome
from baton.model.config import Config
from baton.model.effects import Check, Effect, Look, Merge, Move, Stop, Turn
from baton.model.jobs import CheckJob, CheckResult, Crash, Job, TurnJob, TurnResult
from baton.model.state import State
from baton.model.tallies import Bar, Tally
from baton.prompts import Prompts
from baton.rules import changed_tests
from baton.runners.folder import JobFolder
from baton.runners.runner import Runner
from baton.store.database import Store
from baton.store.home import Home

Work = Callable[[], events.Finished]


class Performer:
    def __init__(self, home: Home, repo: Repository, store: Store, runner: Runner) -> None:
        self._home, self._repo, self._store, self._runner = home, repo, store, runner
        self.prompts = Prompts(repo.worktree)
        self._merger = Merger(repo, home)
        self._base = ""
        self._landmarks: dict[str, str] = {}
        self._results = TestResults(home.path / "test-results")

    def prepare(self, state: State, effect: Effect) -> Work:
        task = state.tasks[effect.task] if effect.task else None
        if self._base != state.root.base:
            self._base = state.root.base
            self._landmarks = refs.landmarks(self._repo.git, state.run.base_ref, state.root.base)
        match effect:
            case Turn():
                assert task
                brief = briefing.brief(state, self._store, self._home, task, effect.notes)
                change = self._merger.change_of(state, task, effect.start)
                return partial(
                    self._turn,
                    effect,
                    jobs.for_turn(state, task, effect, brief, change),
                    brief,
                    task.number,
                )
            case Check():
                self._results.prune_now_and_then(state)
                job, tests = jobs.for_check(state, task, effect), state.run.baseline.bar.tests
                return partial(self._check, job, state.run.config, effect.held_to, tests)
            case Merge() if task and changed_tests.is_answerable(task):
                guard = TrialGuard(self._repo, self._home.private_refs, state, task)
                return partial(guard.after, self._merger.prepare(state, effect), effect.onto)
            case Merge():
                return self._merger.prepare(state, effect)
            case Move():
                return self._merger.prepare_move(state, effect)
            case Look():
                ancestry = Ancestry(self._repo, self._home.private_refs)
                return partial(base.look, ancestry, effect.id, state.run, replace(state.root))
            case Stop():
                return partial(self._stop, effect)

    def _run(self, job: Job) -> TurnResult | CheckResult:
        job.branches = self._landmarks | job.branches
        result = self._runner.run(job)
        if isinstance(result, Crash):
            raise BatonError(result.error)
        return result

    def _turn(self, turn: Turn, draft: TurnJob, brief: Briefing, number: int) -> events.Finished:
        refused = self._home.path / "refused" / str(number)
        job = JobFolder(self._home.jobs, turn.id).job()
        if not isinstance(job, TurnJob):
            job = self._complete(draft, turn, brief)
            if job.plan_file and refused.exists() and any(n.kind == "invalid" for n in turn.notes):
                job.files[job.plan_file] = refused.read_bytes()
        if turn.admission == "given":
            job.budget_usd = turn.budget_usd
            result = self._run(job)
        else:
            job.branches = self._landmarks | job.branches
            ended = self._runner.find_host(job)
            if ended is not None and turn.admission != "refused":
                return events.HostFound(turn.id, ended)
            result = TurnResult(outcome=Outcome(), withdrawn=True)
        assert isinstance(result, TurnResult)
        self._merger.end_turn(job, result)
        files, result.files = result.files, {}
        reference.keep(files, *brief.folders[-2:])
        event = events.TurnEnded(turn.id, result, job.commit)
        if result.outcome.failure or result.withdrawn:
            return event
        if brief.template == "round":
            event.returned = read_return(result.outcome.message)
        else:
            event.handoff = read_handoff(result.outcome.message)
        if job.plan_file:
            # If it is refused, the planner gets its own draft back to correct.
            replace_file(refused, files.get(job.plan_file, job.files[job.plan_file]))
            _read_draft(event, brief, job.plan_file, files.get(job.plan_file))
        return event

    def _complete(self, job: TurnJob, turn: Turn, brief: Briefing) -> TurnJob:
        """Fill in what takes git or the disk: the starting commit, the files and the prompts."""
        conflicts = self._merger.start_turn(job, turn, brief)
        material = reference.gather(brief.folders)
        job.files = material | brief.files
        job.prompt = brief.render(self.prompts, conflicts=conflicts, reference=list(material)[:50])
        if job.session:
            job.followup = brief.render_followup(self.prompts, conflicts)
        if job.setup:
            job.setup_warning = self.prompts.render("setup-failed", brief.values).strip()
        return job

    def _check(
        self, job: CheckJob, config: Config, bar: Bar, at_base: Tally | None
    ) -> events.Finished:
        given = fingerprint(self._repo, job.commit, config)
        result = self._run(job)
        assert isinstance(result, CheckResult)
        for run in result.runs:
            if run.tests:
                run.comparison, run.tests = self._results.compare(run.tests, bar, at_base), None
        return events.Checked(job.id, given, result)

    def _stop(self, stop: Stop) -> events.Finished:
        self._runner.stop(stop.target)
        return events.Finished(stop.id)


def _read_draft(event: events.TurnEnded, brief: Briefing, name: str, draft: bytes | None) -> None:
    try:
        if draft is None:
            event.problems = [f"{name} is missing, or is not a plain file of at most 16 MB"]
        elif name == "board.toml":
            event.board = read_board(draft, name, from_planner=True)
            replace_file(brief.folders[-1] / name, draft)
        else:
            event.plan = read_plan(draft, name, from_planner=True, existing=brief.ad_hoc)
    except InvalidFileError as error:
        event.problems = error.problems
