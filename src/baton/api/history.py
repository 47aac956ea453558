"""A run's past: its timeline, and what was said in each turn."""

import time
from contextlib import closing
from pathlib import Path

from baton.api.reading import RunReader
from baton.errors import BatonError
from baton.runners.folder import JobFolder
from baton.store.database import Store
from baton.views.timeline import Timeline, of_run


def timeline(run: RunReader) -> Timeline:
    """Every turn and every pass through the gates, with the critical path marked."""
    with closing(Store.open(run.home.database)) as store:
        # Records first: a turn that ends in between is missed for a moment, and never doubled.
        records = [record for _, record in store.log()]
        state = store.load()
    state.now = time.time()
    return of_run(state, records)


def turn_prompt(run: RunReader, turn: str) -> str:
    """The prompt that was sent for one turn."""
    try:
        return _folder(run, turn).prompt.read_bytes().decode(errors="replace")
    except FileNotFoundError:
        raise BatonError(f"{run.slug} has no prompt for a turn {turn}.") from None


def turn_handoff(run: RunReader, turn: str) -> str:
    """The final message of one turn, whole, or an account of how it died."""
    with closing(Store.open(run.home.database)) as store:
        record = store.turn(turn)
    if record is None:
        raise BatonError(f"{run.slug} has no finished turn {turn}.")
    return run.handoff_of(record)


def _folder(run: RunReader, turn: str) -> JobFolder:
    return JobFolder(run.home.jobs, Path(turn).name)
