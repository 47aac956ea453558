"""Keeping a board's files and history from growing for as long as it runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from baton.git.clone import remove
from baton.model.records import Record, RoundRecord
from baton.model.state import State
from baton.store.database import Store
from baton.store.home import Home

# The store's records are small, so they are kept this many times as long as the files.
_HISTORY = 20
_PRUNINGS_PER_SPAN = 10


class Retention:
    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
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
            self._store.forget_rounds(keep * _HISTORY, wanted)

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
        if task.scope == "" or not task.ended:
            yield from filter(None, [task.attempt.turn_id, task.reply.turn_id])
    yield from (note.reply for note in notes if note.reply)
    yield from (turn for line in state.lines.values() for turn in line.reports.values())
