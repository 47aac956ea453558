"""The pull requests that a run has opened."""

from msgspec import Struct

from baton.store.home import Home
from baton.store.ledger import Ledger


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
    # Whether it was open when last seen.
    is_open: bool = False
    # Every review has been read that was there at this time of its last update.
    heard: float = 0.0

    @property
    def sent(self) -> str:
        return self.pushed or self.commit

    @property
    def may_yet_fail(self) -> bool:
        return self.is_open and self.failed_after is None


class Pulls(Struct):
    by_branch: dict[str, Pull] = {}
    # The causes that attention.log has been told of.
    told: set[str] = set()
    # The ids of the feedback that needs no reply any more.
    replied: set[str] = set()
    # By branch, why its latest work is not on a pull request.
    unpublished: dict[str, str] = {}

    # The rest lets the listener stand in for an engine that has exited.
    repo_url: str | None = None
    # Something is still to be pushed, posted or learned from CI.
    unfinished: bool = False
    # How many tries in a row have met a passing fault, and when the next is due.
    faults: int = 0
    retry_at: float = 0.0

    @property
    def needs_listener(self) -> bool:
        return self.unfinished or any(pull.is_open for pull in self.by_branch.values())


def ledger_of(home: Home) -> Ledger[Pulls]:
    # It has this name for every forge.
    return Ledger(home.path / "github.json", Pulls)


def links(home: Home) -> dict[str, str]:
    """The address of each branch's pull request."""
    return {branch: pull.url for branch, pull in ledger_of(home).data.by_branch.items()}
