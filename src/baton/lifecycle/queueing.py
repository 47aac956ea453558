"""Putting a goal in the queue, and making its run when its turn comes."""

import os
import sqlite3
import time
from contextlib import suppress

from msgspec.structs import replace

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.lifecycle import creation, queue_limits, run_settings
from baton.model.goal import Goal
from baton.model.state import State
from baton.rules.limits import DAY
from baton.store.database import stored_run
from baton.store.goals import Goals, QueuedGoal, Start
from baton.store.home import Home, worktree_at
from baton.store.roster import Roster, RosterRow, SharedLimits
from baton.store.shared import transaction
from baton.team import notify_command
from baton.views import night

_OTHER_LIMITS = (
    "The queue keeps the `max_runs` and `budget_usd_per_day` that it was set going with, which "
    "are not those of this baton.toml. `baton status` shows them."
)


def add(
    repo: Repository,
    db: sqlite3.Connection,
    goal: Goal,
    key: str | None,
    settings: bytes | None = None,
) -> tuple[QueuedGoal, bool, list[str]]:
    """The goal's entry, whether it was there already, and what its user should know.

    A goal that could not start now is refused, while someone is there to mend it. `settings` are
    from `run_settings.snapshot`, and by default are the files as they are.
    """
    goals, roster = Goals(db), Roster(repo.git_dir, db)
    if known := _known(goals, goal, key):
        return known, True, []
    goal = replace(goal, ref=_lasting_ref(repo, goal.ref))
    state, notices = creation.draft(repo, goal, queued_with=settings)
    settings = settings or run_settings.snapshot(repo)
    worktree = os.path.relpath(repo.worktree, repo.git_dir)
    with creation.alone(repo), transaction(db):
        if known := _known(goals, goal, key):
            return known, True, []
        going = None if key is not None or goal.force else creation.going(repo, goal)
        if not roster.queue_is_at_work():
            queue_limits.take(repo.git_dir, roster, settings)
        queue_limits.follow(repo.git_dir, roster)
        if roster.limits() != SharedLimits.of(state.run.config):
            notices.append(_OTHER_LIMITS)
        entry = goals.add(goal, key, worktree, settings)
        if going:
            goals.mark(entry.id, "started", slug=going.slug)
            return replace(entry, state="started", run=going.slug), True, []
    return entry, False, notices


def _known(goals: Goals, goal: Goal, key: str | None) -> QueuedGoal | None:
    if key is not None:
        return goals.with_key(key)
    return None if goal.force else next(iter(goals.like(goal)), None)


def _lasting_ref(repo: Repository, ref: str | None) -> str | None:
    """A name that will mean the same after the user has switched branches, as HEAD will not."""
    git = repo.user_git
    if not (commit := git.resolve(ref or "HEAD")):
        return ref
    name = git("rev-parse", "--verify", "--abbrev-ref", "--end-of-options", ref or "HEAD")
    return commit if name in ("", "HEAD") else name


def start_next(repo: Repository, db: sqlite3.Connection) -> bool:
    """Make the run of the first goal in line, if it has a place. Returns False if none has.

    The run's id was chosen when the goal was queued, and its name is written down before the run
    is made. So after a kill at any point, the next call finds the run, or finds that there is none.
    """
    goals, roster = Goals(db), Roster(repo.git_dir, db)
    entry = next(iter(goals.half_started()), None)
    if entry is None and roster.give_places() and not _spent_for_today(roster):
        entry = next(iter(goals.first("waiting", 1)), None)
    if entry is None:
        return False
    start = goals.start_of(entry.id)
    try:
        with creation.alone(repo):
            _make_run(repo, db, entry.id, start)
    except Exception as error:
        # Even a bug that one goal meets must not hold up the others.
        problem = str(error) or repr(error)
        if not goals.any_failed_with(problem):
            _notify(repo, replace(entry, problem=problem), start)
        with transaction(db):
            goals.mark(entry.id, "failed", problem=problem)
            roster.withdraw(start.run_id)
    return True


def _notify(repo: Repository, entry: QueuedGoal, start: Start) -> None:
    """The command is as the goal was queued with, since the file on disk may be what is wrong."""
    with suppress(BatonError, OSError):
        command = run_settings.of_snapshot(repo.git_dir, start.settings).notify
        cause = f"{entry.id}: {night.queued(entry)}"
        notify_command.cannot_start(command, repo.worktree, None, cause)


def _spent_for_today(roster: Roster) -> bool:
    budget = roster.limits().budget_usd_per_day
    return budget is not None and roster.spend(int(time.time() // DAY)).spent >= budget


def _make_run(repo: Repository, db: sqlite3.Connection, entry: str, start: Start) -> None:
    goals, roster = Goals(db), Roster(repo.git_dir, db)
    slug = start.slug
    if slug and (home := Home(repo.git_dir, slug)).database.exists():
        if stored_run(home).id == start.run_id:
            goals.mark(entry, "started")
            return
        slug = None
    repo = Repository(repo.git_dir, worktree_at(repo.git_dir, start.worktree))
    state, notices = creation.draft(repo, start.goal, slug=slug, queued_with=start.settings)
    state.run.id = start.run_id
    with transaction(db):
        # While it was checked, it may have been removed, or have lost its place to another run.
        now = goals.get(entry)
        if not (now and now.state == "waiting" and (start.slug or roster.give_places())):
            return
        goals.mark(entry, "waiting", slug=state.run.slug)
        roster.put(_row(state))
        roster.give_places()
    for notice in notices:
        state.attention(notice)
    creation.establish(repo, start.goal, state, queued_with=start.settings)
    goals.mark(entry, "started")


def _row(state: State) -> RosterRow:
    run = state.run
    return RosterRow(run.id, run.slug, queued=True, place="wanted", asked_at=time.time())
