"""Looking at a run. Nothing here changes it, and all of it works with or without an engine."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.agent import Activity
from baton.model.records import Evidence, Record, TurnRecord
from baton.model.run import Options, RunStatus, Scope
from baton.model.state import State
from baton.model.task import IN_GATES, Task, task_key
from baton.runners.folder import JobFolder
from baton.store.database import Store, stored_run
from baton.store.home import Home
from baton.views import jobs, report, result
from baton.views.report import QuestionReport, Report, TaskReport

R = TypeVar("R", bound=Record)


class RunReader:
    """A task is named by its name, its key ("api/routes" below a subplanner) or its agent id."""

    def __init__(
        self, repo: Repository, home: Home, *, scope: str = "", unstarted: Path | None = None
    ) -> None:
        self.repo, self.home = repo, home
        #: The key of the subplanner whose workspace was opened, or "" for the whole run.
        self.scope = scope
        self._unstarted = unstarted

    @property
    def slug(self) -> str:
        return self.home.slug

    @property
    def started(self) -> bool:
        """False for a workspace that has been written but never run."""
        return self.home.database.exists()

    @contextmanager
    def loaded(self) -> Iterator[tuple[State, Store]]:
        """For the rest of `baton.api`. Neither type is part of the stable API."""
        if self.started or self._unstarted is None:
            with closing(Store.open(self.home.database)) as store:
                state = store.load()
                state.now = time.time()
                yield state, store
            return
        from baton.engine import settings
        from baton.lifecycle.creation import from_workspace

        state = from_workspace(self.repo, self._unstarted, Options(), to_read=True)
        state.run.config = settings.read(self.repo.worktree)
        with closing(Store.in_memory()) as store:
            store.save(state)
            yield state, store

    def _find(self, state: State, name: str) -> Task:
        line = state.lines.get(name)
        key = line.task if line and line.task else task_key(self.scope, name)
        if task := state.tasks.get(key) or state.tasks.get(name):
            return task
        found = [
            task
            for task in state.tasks.values()
            if name
            in (task.spec.name, state.agent_id(task), task.line and state.lines[task.line].node)
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise BatonError(
                f"{name} could be {' or '.join(task.key for task in found[:5])}. Say which."
            )
        if line:
            now = report.of_line(state, line)
            raise BatonError(f"{name} has had no round yet ({now.state}: {now.why}).")
        from difflib import get_close_matches

        near = get_close_matches(name, list(state.tasks)[:2000], 3) or list(state.tasks)[:10]
        raise BatonError(f"{self.slug} has no task {name}. Did you mean: {', '.join(near)}?")

    def status(self) -> RunStatus:
        """The run's status alone, which is quick at any size."""
        if not self.started:
            return "running"
        return stored_run(self.home).status

    def report(self, *, driven: bool = False) -> Report:
        """Where everything stands. `driven` says that it is about to have an engine."""
        return reports([self], driven=driven)[0]

    @contextmanager
    def _reported(self, *, driven: bool = False) -> Iterator[tuple[State, Store, Report]]:
        """The state, and its report as far as the store knows it. `_place` adds what git knows."""
        # The lock is read before the state, so a departed engine's last step is seen.
        live = driven or self.home.is_live()
        with self.loaded() as (state, store):
            folder = self.home.workspace(state.run, state.scopes[self.scope].slug)
            found = report.of_run(state, live=live, workspace=str(folder), scope=self.scope)
            jobs.correct(self.home, state, found, driven=live or not self.started)
            if not self.started:
                found.started, found.dropped = False, []
            yield state, store, found

    def _place(self, found: Report, place: result.Result) -> None:
        found.result = place
        if self.home.is_archived():
            self._show_as_archived(found)

    def _show_as_archived(self, found: Report) -> None:
        from baton.store.archive import note_of

        note, now = note_of(self.home), found.result
        # What was kept may have been merged since.
        into = note.merged_into or now.merged_into
        left = 0 if note.merged_into else now.commits_left
        found.result = result.Result("archived", into, left, kept=tuple(note.unmerged))
        kept = f"{note.refs}/result"
        found.merge_ref, found.inbox = kept if kept in note.keep else found.tip[:12], []

    def task(self, name: str) -> TaskReport:
        live = self.home.is_live()
        with self.loaded() as (state, _):
            return self._task(state, self._find(state, name), live=live)

    def _task(self, state: State, task: Task, *, live: bool) -> TaskReport:
        found = report.of_task(state, task)
        if not live and self.started:
            jobs.task_without_engine(self.home, state, found)
        return found

    def _lacks(self, state: State, task: Task, what: str) -> BatonError:
        now = self._task(state, task, live=self.home.is_live())
        return BatonError(f"{task.key} has no {what} yet ({now.state}: {now.why}).")

    def inbox(self) -> list[QuestionReport]:
        """The open questions, oldest first."""
        with self.loaded() as (state, _):
            return report.inbox_of(state)

    def changes(self, interval: float = 0.05) -> Iterator[bool]:
        """Yields for ever, every `interval` seconds, whether the run has changed. True at first."""
        with closing(Store.open(self.home.database)) as store:
            seen = None
            while True:
                revision = store.revision()
                yield revision != seen
                seen = revision
                time.sleep(interval)

    def history(self, kind: type[R], *, after: int = 0) -> list[tuple[int, R]]:
        """The run's records of one kind, each with a number to pass as `after` next time."""
        if not self.started:
            return []
        with closing(Store.open(self.home.database)) as store:
            return list(store.records(kind, after=after))

    def events(self, after: int = 0) -> list[tuple[int, Record]]:
        """As `history`, for every kind of record."""
        with closing(Store.open(self.home.database)) as store:
            return list(store.log(after))

    def last_event(self) -> int:
        with closing(Store.open(self.home.database)) as store:
            return store.last_sequence()

    def turns(self, task: str) -> list[TurnRecord]:
        """The task's finished turns, oldest first."""
        with self.loaded() as (state, store):
            return [each for _, each in store.records(TurnRecord, task=self._find(state, task).key)]

    def evidence(self, task: str) -> list[Evidence]:
        """The result of each gate on each of the task's commits, oldest first."""
        with self.loaded() as (state, store):
            return [each for _, each in store.records(Evidence, task=self._find(state, task).key)]

    def handoff(self, task: str) -> str:
        """The final message of the task's last turn, whole, or an account of how that turn died."""
        with self.loaded() as (state, store):
            found = self._find(state, task)
            last = store.turn(found.attempt.turn_id)
            died = last and last.ending == "failed" and found.stuck
            turn = last if died else store.turn(found.reply.turn_id)
            if turn is None and found.line:
                rounds = [each for _, each in store.records(TurnRecord, task=found.key)]
                turn = rounds[-1] if rounds else None
            if turn is None:
                raise self._lacks(state, found, "handoff")
        return self.handoff_of(turn)

    def handoff_of(self, turn: TurnRecord) -> str:
        """As `handoff`, for one of the records that `turns` returns."""
        from baton.views import handoffs

        if turn.ending == "cancelled" and turn.outcome.failure:
            return f"This turn left no handoff: {turn.remark or 'it was stopped'}.\n"
        if turn.outcome.failure:
            with self.loaded() as (state, _):
                return handoffs.failure_report(state.tasks[turn.task or ""], turn)
        whole = JobFolder(self.home.jobs, turn.id).reply
        if not whole.exists():
            return turn.outcome.message
        return whole.read_bytes().decode(errors="replace")

    def prompt(self, task: str) -> str:
        """The prompt as it would be sent now; for a task with no turn to come, its last one."""
        from baton.engine import briefing, reference
        from baton.prompts import Prompts
        from baton.rules import planners

        with self.loaded() as (state, store):
            found = self._find(state, task)
            sent = JobFolder(self.home.jobs, found.attempt.turn_id or "none").prompt
            if found.phase not in ("pending", "queued") and sent.exists():
                return sent.read_bytes().decode()
            notes = found.notes
            if found.plans:
                if found.leads not in state.scopes:
                    planners.open_scope(state, found, state.scope_of(found).tip)
                notes = notes + planners.collect_news(state, found)
            brief = briefing.brief(state, store, self.home, found, notes)
        prompts = Prompts(self.repo.worktree)
        prompts.check()
        return brief.render(prompts, reference=list(reference.gather(brief.folders))[:50])

    def diff(self, task: str | None = None, *, stat: bool = False, turn: str | None = None) -> str:
        """What the run has added to its base, what one task changes, or what one turn did.

        `turn` is a `TurnRecord.id`.
        """
        from baton.git.patches import DIFF

        shape = ("--stat=120",) if stat else ("--patch", "-U3")
        span = self.span(task, turn=turn)
        patch = self.repo.git.call("-c", "core.quotePath=false", *DIFF, *shape, *span, "--")[1]
        return patch.encode(errors="surrogateescape").decode(errors="replace")

    def span(self, task: str | None = None, *, turn: str | None = None) -> tuple[str, str]:
        """The two commits that `diff` compares."""
        from baton.git.merge import Ancestry

        with self.loaded() as (state, store):
            if turn is not None:
                return self._span_of_turn(store.turn(turn), turn)
            if task is None:
                scope = state.scopes[self.scope]
                return self._fork(state, scope), scope.tip
            found = self._find(state, task)
            trial = found.gating.trial
            if trial and found.phase in (*IN_GATES, "done"):
                return trial.onto, trial.commit
            own = state.scopes.get(found.leads) if found.plans else None
            commit = own.tip if own else found.commit
            if commit is None:
                raise self._lacks(state, found, "commit")
            since = trial.onto if trial else own.base if own else found.work.contains
            since = since or state.scope_of(found).tip
        git = Ancestry(self.repo, self.home.private_refs).git
        return git.merge_base(since, commit) or since, commit

    def _span_of_turn(self, record: TurnRecord | None, turn: str) -> tuple[str, str]:
        if record is None:
            raise BatonError(f"{self.slug} has no finished turn {turn}, so no change of its yet.")
        # Earlier versions noted where a turn started only in its job.
        job = None if record.start else JobFolder(self.home.jobs, record.id).job()
        start = job.commit if job else record.start
        if start is None:
            raise BatonError(f"Where turn {record.turn} of {record.task} began is not on record.")
        return start, record.commit or start

    def _fork(self, state: State, scope: Scope) -> str:
        """The newest commit of the base's that the result has, unless the base has the result."""
        git, now = self.repo.git, self.repo.user_git.resolve(state.run.base_ref)
        fork = now and not scope.key and git.merge_base(now, scope.tip)
        return fork if fork and fork != scope.tip and git.contains(fork, scope.base) else scope.base

    def transcript(self, turn: str, offset: int = 0) -> tuple[list[Activity], int]:
        """Part of what a turn's agent has done, and the offset at which to ask for more.

        `turn` is a task's `run_id`, or a `TurnRecord.id`. A negative offset counts from the end.
        """
        import msgspec

        path = JobFolder(self.home.jobs, Path(turn).name).transcript
        if not path.exists():
            return [], 0
        with path.open("rb") as file:
            file.seek(offset if offset >= 0 else max(0, path.stat().st_size + offset))
            if offset < 0 and file.tell():
                file.readline()
            start, block = file.tell(), file.read(1 << 20)
        block = block[: block.rfind(b"\n") + 1]
        return msgspec.json.Decoder(Activity).decode_lines(block), start + len(block)

    def tail(self, task: str, *, seconds: float | None = None) -> Iterator[Activity]:
        """Follow the task's agent, from the start of its present turn until it takes no more."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        now = self.task(task)
        turn, offset = now.run_id, 0
        for changed in self.changes(0.1) if self.started else ():
            now = self.task(task) if changed else now
            collected = now.phase not in ("running", "queued", "pending") or not self.home.is_live()
            over = collected and not (turn and JobFolder(self.home.jobs, turn).is_running())
            while turn:
                activities, offset = self.transcript(turn, offset)
                yield from activities
                if not activities:
                    break
            if turn != now.run_id:
                turn, offset = now.run_id, 0
            elif over or time.monotonic() >= deadline:
                return


def reports(runs: Sequence[RunReader], *, driven: bool = False) -> list[Report]:
    """The reports of one repository's runs, for the git commands of one."""
    read = []
    for run in runs:
        with run._reported(driven=driven) as (state, _, found):
            read.append((found, result.stored(state)))
    places = result.locate(runs[0].repo, [stored for _, stored in read]) if runs else []
    for run, (found, _), place in zip(runs, read, places, strict=True):
        run._place(found, place)
    return [found for found, _ in read]
