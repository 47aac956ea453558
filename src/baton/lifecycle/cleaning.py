"""Removing what a run no longer needs. No work is deleted unless a ref holds it."""

import time
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from baton.git import pruning, refs
from baton.git.merge import Ancestry
from baton.git.repository import Repository
from baton.model.run import RunInfo
from baton.runners.folder import JobFolder
from baton.runners.trash import Trash
from baton.store.database import Store
from baton.store.home import Home


class Cleaned(Struct, rename="camel"):
    """What `clean` did for one run."""

    run: str
    checkouts: int = 0
    branches: list[str] = []
    # What was left in place, and why.
    kept: list[str] = []


def remove_checkouts(folder: Path, busy: set[str], cleaned: Cleaned) -> None:
    idle = []
    for checkout in sorted(folder.glob("*")):
        if checkout.name.startswith("unsaved-"):
            cleaned.kept.append(f"{checkout} has work that could not be committed")
        # A folder with no lock is packages or a driver's state, which any running attempt may need.
        elif not busy or (checkout.name not in busy and (checkout / "lock").exists()):
            cleaned.checkouts += (checkout / "lock").exists()
            idle.append(checkout)
    Trash(folder).delete(idle)
    with suppress(OSError):
        folder.rmdir()


def tidy(home: Home, repo: Repository, run: RunInfo) -> None:
    """Remove a finished run's checkouts, and the refs that kept its commits from `git gc`."""
    remove_checkouts(home.checkouts(run), set(), Cleaned(run.slug))
    if pins := refs.under(repo.git, f"{home.private_refs}/pins"):
        refs.update(repo.git, *(f"delete {name}" for name in pins))


def clean(home: Home, repo: Repository) -> Cleaned:
    """Remove idle checkouts. Of a run that is done, also the task branches that have landed."""
    cleaned = Cleaned(home.slug)
    # Wait briefly, in case the engine is just exiting.
    for _ in range(50):
        with home.writing() as mine:
            if mine:
                _clean(home, repo, cleaned)
                return cleaned
        time.sleep(0.01)
    cleaned.kept.append("everything, because its engine is running")
    return cleaned


def _clean(home: Home, repo: Repository, cleaned: Cleaned) -> None:
    with closing(Store.open(home.database)) as store:
        state = store.load()
    # An attempt whose result has not been collected may still be at work, or be lost.
    busy = {job.checkout for each in state.outbox if (job := JobFolder(home.jobs, each).job())}
    if busy:
        cleaned.kept.append(f"{len(busy)} checkouts of attempts that have not been collected")
    remove_checkouts(home.checkouts(state.run), busy, cleaned)
    if state.run.status != "done":
        return
    branches = {task.branch for task in state.tasks.values() if task.scope is not None}
    ancestry = Ancestry(repo, home.private_refs)
    cleaned.branches = pruning.delete_landed_branches(ancestry, state.root.tip, branches)
