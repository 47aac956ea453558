"""Keeping a board's files, history and refs from growing for as long as it runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from baton.git import pruning, refs
from baton.git.clone import remove
from baton.git.command import GitError
from baton.git.merge import Ancestry
from baton.git.repository import Repository
from baton.model.records import Record, RoundRecord
from baton.model.state import State
from baton.model.task import Task
from baton.rules import forgetting
from baton.store.database import Store
from baton.store.home import Home
from baton.views.workspace import Workspace

# The store's records are small, so they are kept this many times as long as the files.
_HISTORY = 20
_PRUNINGS_PER_SPAN = 10


class Retention:
    def __init__(self, home: Home, repo: Repository, store: Store, workspace: Workspace) -> None:
        self._home, self._store, self._workspace = home, store, workspace
        self._ancestry = Ancestry(repo, home.private_refs)
        self._rounds_to_go = 0

    def note(self, records: Sequence[Record]) -> None:
        self._rounds_to_go -= sum(isinstance(each, RoundRecord) for each in records)

    def prune_if_due(self, state: State) -> None:
        """For when the workspace is up to date, since it is written from what this removes."""
        if self._rounds_to_go >= 0:
            return
        keep = state.run.config.keep_rounds
        self._rounds_to_go = keep // _PRUNINGS_PER_SPAN
        if last_old := self._store.last_turn_before_rounds(keep):
            wanted = set(_in_use(state))
            self._remove_files(state, _number(last_old), wanted)
            self._forget_history(state, keep * _HISTORY, wanted)

    def _forget_history(self, state: State, rounds: int, wanted: set[str]) -> None:
        """The store goes last, so that after a kill the next pruning finds what is left."""
        if not (old := self._store.records_before_rounds(rounds)):
            return
        self._workspace.forget_records(state, old)
        forgetting.forget_notices(state, old.values())
        self._store.save(state)
        self._store.forget_rounds(rounds, wanted)
        # Someone may hold a ref's lock, and there will be another pruning.
        with suppress(GitError):
            if tasks := forgetting.past_trees(state, self._store.has_records):
                self._forget_tasks(state, tasks)
            pruning.forget_landings(self._ancestry, state.root.tip, old[max(old)].at)

    def _forget_tasks(self, state: State, tasks: list[Task]) -> None:
        """A branch with work that has not landed stays."""
        git, private = self._ancestry.repo.git, self._home.private_refs
        scopes = [state.scopes[task.key] for task in tasks if task.key in state.scopes]
        pruning.delete_landed_branches(self._ancestry, state.root.tip, {t.branch for t in tasks})
        kinds = ("task", "amended-task", "group", "old-tests")
        names = [f"pins/{kind}-{task.number}" for task in tasks for kind in kinds]
        for scope in scopes:
            names += [f"pins/landing-{scope.slug}"]
            if state.tasks[scope.key].phase == "done":
                names += [f"subplanners/{scope.branch.removeprefix('orch/')}/tip"]
            self._workspace.forget_scope(state, scope)
            remove(self._home.path / "digests" / scope.slug)
            remove(self._home.path / "reference" / scope.slug)
        refs.update(git, *(f"delete {private}/{name}" for name in names))
        for task in tasks:
            remove(self._home.path / "refused" / str(task.number))
            state.remove(task)
        self._store.save(state)

    def _remove_files(self, state: State, up_to: int, wanted: set[str]) -> None:
        ids = f"{state.run.id}-*"
        found: list[tuple[str, Path]] = [(each.name, each) for each in self._home.jobs.glob(ids)]
        earlier = (self._home.workspace(state.run) / "handoffs").glob(f"*.{ids}.md")
        found += [(each.suffixes[-2][1:], each) for each in earlier]
        for job, path in found:
            if job not in wanted and 0 < _number(job) <= up_to:
                remove(path)


def _number(job: str) -> int:
    number = job.rpartition("-")[2]
    return int(number) if number.isdecimal() else 0


def _in_use(state: State) -> Iterator[str]:
    """The jobs that are in flight, or whose reply an agent may yet be shown."""
    yield from state.outbox
    notes = [note for line in state.lines.values() for note in line.notes]
    for task in state.tasks.values():
        notes += task.notes
        if not task.ended or (task.scope == "" and not forgetting.is_past_tree(state, task)):
            yield from filter(None, [task.attempt.turn_id, task.reply.turn_id])
    yield from (note.reply for note in notes if note.reply)
    yield from (turn for line in state.lines.values() for turn in line.reports.values())
