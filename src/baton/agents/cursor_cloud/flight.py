"""The record of a task's latest cloud run. It is on disk before the run is asked for."""

from pathlib import Path

import msgspec
from msgspec import Struct

from baton.files import replace_file
from baton.model.agent import Request, Usage


class Flight(Struct, kw_only=True):
    agent: str
    branch: str
    # The commit that was sent, and the one that came back.
    parcel: str
    tip: str | None = None
    # The turn that asked, and what about. A later turn with the same subject is its retry.
    attempt: str
    subject: str
    # The request's idempotency key.
    key: str
    # The agent's latest run and its usage before this one. A new agent has neither.
    previous: str | None = None
    totals: Usage = Usage()
    run: str | None = None
    # The agent's usage after it, as a turn has reported.
    reported: Usage | None = None
    # A request has gone out, and it is not known to have been refused.
    asked: bool = False
    # Its work is back, or it never started.
    over: bool = False

    @staticmethod
    def load(folder: Path) -> "Flight | None":
        path = folder / "flight.json"
        return msgspec.json.decode(path.read_bytes(), type=Flight) if path.exists() else None

    def save(self, folder: Path) -> None:
        replace_file(folder / "flight.json", msgspec.json.encode(self), durable=True)


def state_folder(request: Request) -> Path:
    """Beside the run's checkouts: it outlives a turn and a reboot, and is removed with them."""
    return Path(request.checkout).parents[1] / "cursor-cloud"
