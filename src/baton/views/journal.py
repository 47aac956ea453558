"""A board's records: its live view, the daily memory, the standing memory and the errors."""

from collections.abc import Sequence

from baton.model.records import Record
from baton.model.state import State
from baton.store.database import Store
from baton.store.home import Home


class Journal:
    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store

    def catch_up(self, state: State, records: Sequence[Record]) -> None:
        """Write down the rounds that have ended, before the next ones start."""

    def write_board(self, state: State) -> None:
        """Write AGENT_TASK_BOARD.md."""
