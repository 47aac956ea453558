"""Keeping a run's workspace up to date: at most once a second, and when the engine exits.

Everything here can be written again from the store, so a crash or a `git clean` loses nothing.
"""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from baton.files import replace_file
from baton.formats.state import AttentionEntry, timestamp, write_state
from baton.git.clone import remove
from baton.model.records import Attention, Record, TurnRecord
from baton.model.run import Scope
from baton.model.state import State
from baton.runners.folder import JobFolder
from baton.store.database import Store
from baton.store.home import Home
from baton.views import handoffs, state_file
from baton.views.files import make_workspace
from baton.views.journal import Journal

# Views may take this share of the engine's time, however large the run.
_SHARE = 0.05
_ATTENTION_IN_STATE = 1000


class Workspace:
    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
        self._journal = Journal(home, store)
        self._bookmark = home.path / "views.seq"
        self._attention: defaultdict[str, list[AttentionEntry]] = defaultdict(list)
        self._attention_seq = 0
        self._settled: set[str] = set()
        self._stale = True
        self._due = 0.0

    def note(self, state: State, records: Sequence[Record]) -> None:
        """A step has been saved, with these records. Its effects have not started yet."""
        self._stale = True
        if state.lines:
            self._journal.catch_up(state, records)

    def refresh(self, state: State, *, force: bool) -> bool:
        """Write the views if they are due. Returns whether they were."""
        began = time.monotonic()
        if not force and (not self._stale or began < self._due):
            return False
        root = self._home.workspace(state.run)
        if not (root / "state.json").exists():
            self._bookmark.unlink(missing_ok=True)
            self._attention.clear()
            self._settled.clear()
            self._attention_seq = 0
        make_workspace(root)
        # A subplanner that has ended is written one last time.
        live = [
            s
            for s in state.scopes.values()
            if s.key not in self._settled or state.unfinished[s.key]
        ]
        for scope in live:
            make_workspace(self._home.workspace(state.run, scope.slug))
        self._write_handoffs(state)
        self._write_attention(state)
        for scope in live:
            folder = self._home.workspace(state.run, scope.slug)
            entries = self._attention[scope.key]
            del entries[:-_ATTENTION_IN_STATE]
            replace_file(
                folder / "state.json", write_state(state_file.of_scope(state, scope, entries))
            )
            if scope.key and state.tasks[scope.key].phase == "done":
                self._settled.add(scope.key)
        if state.lines:
            self._journal.write_board(state)
        self._stale = False
        self._due = began + max(1.0, (time.monotonic() - began) / _SHARE)
        return True

    def forget_records(self, state: State, records: Mapping[int, Record]) -> None:
        """Take what was written for these out of the logs. Whatever a person has changed stays."""
        log = self._home.workspace(state.run) / "attention.log"
        written: dict[Path, list[str]] = defaultdict(list)
        written[log] = [_line(_entry(r)) for r in records.values() if isinstance(r, Attention)]
        for path, entry in self._journal.entries(state, records):
            written[path].append(entry)
        for path in filter(Path.is_file, written):
            left = whole = path.read_bytes()
            for entry in written[path]:
                left = left.replace(entry.encode(errors="replace"), b"", 1)
            if not left and path != log:
                path.unlink()
            elif left != whole:
                replace_file(path.resolve(), left)

    def forget_scope(self, state: State, scope: Scope) -> None:
        """Remove what Baton wrote for a subplanner, and its folder if nothing else is in it."""
        self._attention.pop(scope.key, None)
        self._settled.discard(scope.key)
        folder = self._home.workspace(state.run, scope.slug)
        for name in ("plan.json", "state.json", "attention.log", "handoffs"):
            remove(folder / name)
        if all(each.name == ".gitignore" for each in folder.glob("*")):
            remove(folder)

    def _write_handoffs(self, state: State) -> None:
        written = last = 0
        with suppress(FileNotFoundError, ValueError):
            written = int(self._bookmark.read_text())
        for last, turn in self._store.records(TurnRecord, after=written):  # noqa: B007
            task = state.tasks[turn.task or ""]
            folder = self._home.workspace(state.run, state.scope_of(task).slug) / "handoffs"
            reply = JobFolder(self._home.jobs, turn.id).reply
            handoffs.write(folder, task, state.agent_id(task), turn, reply)
        if last:
            replace_file(self._bookmark, str(last).encode())

    def _write_attention(self, state: State) -> None:
        """The root's log has every line; a subplanner's has those about its own tasks."""
        first = self._attention_seq == 0
        lines: dict[str, list[str]] = {"": []}
        for seq, record in self._store.records(Attention, after=self._attention_seq):
            self._attention_seq = seq
            entry = _entry(record)
            task = state.tasks.get(record.task or "")
            for key in {"", (task and task.scope) or ""}:
                self._attention[key].append(entry)
                lines.setdefault(key, []).append(_line(entry))
        for key, new in lines.items():
            log = self._home.workspace(state.run, state.scopes[key].slug) / "attention.log"
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a+", encoding="utf-8", errors="replace") as file:
                file.seek(0)
                # An earlier engine has written some of these already.
                present = set(file) if first else set()
                file.writelines(line for line in new if line not in present)


def _entry(record: Attention) -> AttentionEntry:
    return AttentionEntry(timestamp(record.at), one_line(record.message))


def _line(entry: AttentionEntry) -> str:
    return f"[{entry.at}] {entry.message}\n"


def one_line(text: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in " ".join(text.split()))
