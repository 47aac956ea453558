"""The pull requests that a run has opened."""

from msgspec import Struct

from baton.store.home import Home
from baton.team.ledger import Ledger


class Pull(Struct):
    task: str | None = None
    number: int = 0
    url: str = ""
    commit: str = ""
    # What the remote was given for `commit`. For a task, that is its files without its turns.
    pushed: str = ""
    pushed_at: float = 0.0
    # A hash of the body that Baton wrote, so that a person's edit is noticed and kept.
    digest: int = 0
    # Whether there is nothing more to learn from CI about `commit`.
    judged: bool = False
    # If CI failed on `commit`: the last turn, at that time, of the task that has to repair it.
    failed_after: str | None = None


class Pulls(Struct):
    by_branch: dict[str, Pull] = {}
    # The causes that attention.log has been told of.
    told: set[str] = set()


def ledger_of(home: Home) -> Ledger[Pulls]:
    return Ledger(home.path / "github.json", Pulls)


def links(home: Home) -> dict[str, str]:
    """The address of each branch's pull request."""
    return {branch: pull.url for branch, pull in ledger_of(home).data.by_branch.items()}
