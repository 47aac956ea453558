"""Showing a run while a command waits for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from baton.api.run import Run
from baton.cli.output import warn
from baton.model.records import Attention, Evidence, RoundRecord, TurnRecord
from baton.views.words import duration


def _line(record: Attention | Evidence | RoundRecord | TurnRecord) -> str | None:
    match record:
        case Attention():
            return record.message.partition("\n")[0]
        case TurnRecord() if not record.node:
            took = duration(record.at - record.started_at)
            return f"{record.task}: turn {record.turn} {record.ending} ({record.agent}, {took})"
        case Evidence(gate="landing", result="passed"):
            return f"{record.task}: landed"
        case RoundRecord():
            return f"{record.line}: round {record.round} at {record.node} ({record.role}); {record.then}"
    return None


def _print_events(run: Run, after: int, over: threading.Event) -> None:
    for changed in run.changes(0):
        last = over.wait(0.1)
        if changed or last:
            for after, record in run.events(after):  # noqa: B020, B007
                if isinstance(record, Attention | Evidence | RoundRecord | TurnRecord) and (
                    line := _line(record)
                ):
                    warn(line)
        if last:
            return


@contextmanager
def showing(run: Run, *, history: bool = False) -> Iterator[None]:
    """Print what happens to the run, on stderr, for as long as the block lasts."""
    over = threading.Event()
    printer = threading.Thread(
        target=_print_events, args=(run, 0 if history else run.last_event(), over), daemon=True
    )
    printer.start()
    try:
        yield
    finally:
        over.set()
        printer.join()
