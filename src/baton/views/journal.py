"""A board's records: its live view, the daily memory, the standing memory and the errors.

These files may hold the user's text too, so Baton only appends, rewrites its own marked block, or
removes an old entry that is still as it wrote it.
"""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from baton.files import replace_file
from baton.formats.state import timestamp
from baton.model.records import LineFault, Record, RoundRecord
from baton.model.state import State
from baton.store.database import Store
from baton.store.home import Home
from baton.views import report

_MEMORY_BYTES = 8192
_BEGIN, _END = b"<!-- baton:begin -->", b"<!-- baton:end -->"
_BLOCK = re.compile(re.escape(_BEGIN) + rb"((?:(?!<!-- baton:).)*)" + re.escape(_END), re.DOTALL)
_NOTHING = re.compile(r"\W*+(none|nothing( new)?|n/?a|无)?\W*", re.IGNORECASE)


class Journal:
    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
        self._bookmark = home.path / "journal.seq"
        self._seq: int | None = None

    def catch_up(self, state: State, records: Sequence[Record]) -> None:
        """Write down the rounds that have ended, before the next ones start."""
        resuming = self._seq is None
        if not resuming and not any(isinstance(r, RoundRecord | LineFault) for r in records):
            return
        folder, seq = self._home.records(state.run), self._seq or 0
        if resuming and (folder / "memory").exists():
            with suppress(FileNotFoundError, ValueError):
                seq = int(self._bookmark.read_text())
        written: dict[Path, bytes] = {}
        for seq, record in self._store.log(seq):  # noqa: B020
            if not isinstance(record, RoundRecord | LineFault):
                continue
            if isinstance(record, RoundRecord):
                _remember(folder / "MEMORY.md", record)
            path, mark, entry = self._entry(state, seq, record)
            # The last engine may have died between an entry and its bookmark.
            if resuming and path not in written:
                written[path] = _read(path)
            if mark.encode() not in written.get(path, b""):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("a", encoding="utf-8") as file:
                    file.write(entry)
        self._seq = seq
        self._bookmark.write_text(str(seq))

    def entries(self, state: State, records: Mapping[int, Record]) -> Iterator[tuple[Path, str]]:
        """What has been written for these records, and where."""
        for seq, record in records.items():
            if isinstance(record, RoundRecord | LineFault):
                path, _, entry = self._entry(state, seq, record)
                yield path, entry

    def _entry(
        self, state: State, seq: int, record: RoundRecord | LineFault
    ) -> tuple[Path, str, str]:
        """Its file, its mark, and its whole text."""
        folder, mark = self._home.records(state.run), f"<!-- baton {state.run.id}-{seq} -->"
        if isinstance(record, LineFault):
            return folder / ".learnings" / "ERRORS.md", mark, f"\n{mark}\n{_fault(record)}\n"
        day = time.strftime("%Y-%m-%d", time.localtime(record.at))
        return folder / "memory" / f"{day}.md", mark, f"\n{mark}\n{_round(record)}\n"

    def write_board(self, state: State) -> None:
        parts = [f"# Task board: {state.run.slug}", _text(state.root.plan.goal)]
        for name, line in state.lines.items():
            now = report.of_line(state, line)
            facts = {
                "Goal": now.goal,
                "Status": now.status,
                "Round": str(now.round),
                "current_node": now.current_node,
                "end_node": now.end_node or "none: it loops",
                "Done": ", ".join(now.nodes_done),
                "Remaining": ", ".join(now.nodes_remaining),
                "Now": now.why,
                "Next": now.next_role or "",
            }
            parts += [] if line.removed else [f"## {name}", _bullets(facts)]
        path = self._home.records(state.run) / "AGENT_TASK_BOARD.md"
        _write_block(path, "\n\n".join(parts).encode())


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _write_block(path: Path, content: bytes) -> None:
    """Rewrite Baton's block, or add it at the end. Every other byte stays."""
    old, block = _read(path), b"%s\n%s\n%s" % (_BEGIN, content, _END)
    new, found = _BLOCK.subn(lambda _: block, old, count=1)
    new = new if found else b"%s%s%s\n" % (old, b"\n" if old else b"", block)
    if new != old:
        replace_file(path.resolve(), new)


def _text(words: str) -> str:
    """An agent's words as one line, which can neither end a block nor start a heading."""
    return " ".join(words.split()).replace("<!--", "&lt;!--")


def _bullets(facts: dict[str, str]) -> str:
    return "\n".join(f"- {name}: {_text(value) or 'none'}" for name, value in facts.items())


def _round(record: RoundRecord) -> str:
    returned = record.returned
    said = returned.sections if returned else {}
    landed = "landed" if record.landed else "not landed"
    facts = {
        "Goal": said.get("goal") or record.goal,
        "Completed": said.get("completed", ""),
        "Changed files": ", ".join(record.files),
        "Status": f"{returned.tag}, {returned.goal_status}; {landed}" if returned else landed,
        "Current status": said.get("current status", ""),
        "Risk": said.get("risk", ""),
        "Next": said.get("next", ""),
        "Suggested role": (returned and returned.next_role) or "",
        "Baton": record.then,
    }
    if returned and returned.proof_id:
        facts["Proof"] = f"{returned.proof_target}, {returned.proof_id}, {returned.proof_location}"
    title = f"{record.line} round {record.round}: {record.node} ({_text(record.role)})"
    return f"## {timestamp(record.at)} {title}\n{_bullets(facts)}"


def _fault(record: LineFault) -> str:
    facts = {
        "Line": record.line,
        "Node": record.node,
        "Cause": record.cause[:2000],
        "Try": record.advice,
    }
    return f"## {timestamp(record.at)} {record.line}/{record.node}\n{_bullets(facts)}"


def _remember(path: Path, record: RoundRecord) -> None:
    """Add a report's `Remember` to Baton's block. The oldest entries make room for it."""
    rule = _text(record.returned.sections.get("remember", "")) if record.returned else ""
    if _NOTHING.fullmatch(rule):
        return
    entry = f"- {rule.removeprefix('- ')[:1000]}".encode()
    block = _BLOCK.search(_read(path))
    entries = [each for each in (block[1].splitlines() if block else []) if each and each != entry]
    entries.append(entry)
    while sum(len(each) + 1 for each in entries) > _MEMORY_BYTES - len(_BEGIN + _END) - 2:
        del entries[0]
    _write_block(path, b"\n".join(entries))
