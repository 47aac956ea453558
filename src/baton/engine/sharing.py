"""Telling the rules what the repository's other runs do, and telling those about this one."""

import time
from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace

from baton.model.events import OthersSeen
from baton.model.run import Others
from baton.model.state import State
from baton.rules import budget, limits, step
from baton.store import shared
from baton.store.home import Home
from baton.store.roster import FINISHED, Roster, RosterRow, SharedLimits


class Sharing:
    """A run claims a place or money before its step is saved, and gives them up after.

    So wherever an engine is killed, the others never take what this run still has.
    """

    def __init__(self, home: Home, state: State) -> None:
        self._state = state
        self._db = shared.connect(home.git_dir, write=True)
        self._roster = Roster(home.git_dir, self._db)
        self._limits: SharedLimits | None = None

    def close(self) -> None:
        self._db.close()

    def note_limits(self) -> None:
        """Pass on the limits in settings that have just been read. A working queue has its own."""
        config = self._state.run.config
        if self._limits != (limits := SharedLimits.of(config)):
            self._limits = limits
            if not self._roster.queue_is_at_work():
                self._roster.note_limits(config)

    def dispatch(self, *, start: bool) -> None:
        """Have the rules start what they can, on what the others have and hold at this moment."""
        state = self._state
        with self._alone():
            self.hear()
            step.dispatch(state, time.time(), start=start)
            self._publish(saved=False)
            if state.run.others.no_place and self._wants_place() and self.hear():
                step.dispatch(state, time.time(), start=start)
                self._publish(saved=False)

    def on_saved(self) -> None:
        self._publish(saved=True)

    def _alone(self) -> AbstractContextManager[None]:
        """Two runs must not share out the same dollar."""
        has_budget = limits.shared_budget(self._state) is not None
        return shared.transaction(self._db) if has_budget else nullcontext()

    def hear(self) -> bool:
        """Tell the rules what has changed in the other runs. Returns whether anything has."""
        state, now = self._state, time.time()
        self._publish_pauses(now)
        row = self._row()
        if row.place == "wanted":
            self._roster.give_places()
            row = self._row()
        others = Others(
            no_place=self._needs_place(row) and row.place != "held", paused=self._roster.pauses(now)
        )
        if limits.shared_budget(state) is not None:
            day = int(now // limits.DAY)
            theirs, at_work = self._roster.spend(day, without=row.id), self._others_at_work(row)
            others = replace(others, day=day, spent=theirs.spent, held=theirs.held, at_work=at_work)
        if others == state.run.others:
            return False
        step.apply(state, OthersSeen(others), now)
        return True

    def _others_at_work(self, row: RosterRow) -> int:
        """The queue may fill every place at any moment, so its runs leave room for that."""
        others = [e for e in self._roster.contenders() if e.id != row.id and e.place == "held"]
        queue_at_work = any(each.queued for each in (row, *others))
        return max(len(others), self._roster.limits().max_runs - 1 if queue_at_work else 0)

    def _publish_pauses(self, now: float) -> None:
        """Wherever a throttle differs from what the run was last told, the run has changed it."""
        run = self._state.run
        for agent, throttle in run.throttles.items():
            told = run.others.paused.get(agent, 0.0)
            if throttle.until > max(now, told):
                self._roster.pause(agent, throttle.until)
            elif told > max(now, throttle.until):
                self._roster.end_pause(agent, told)

    def _row(self) -> RosterRow:
        return self._roster.enrol(self._state.run)

    def _needs_place(self, row: RosterRow) -> bool:
        return row.queued or self._state.run.shape == "tree"

    def _wants_place(self) -> bool:
        state, run = self._state, self._state.run
        at_work = any(state.in_phase[phase] for phase in ("queued", "gating", "landing"))
        between_laps = run.shape == "board" and not at_work
        resting = not state.outbox and (run.raised_andon or between_laps)
        return run.status == "running" and not resting

    def _publish(self, *, saved: bool) -> None:
        row = self._row()
        if self._updated(row, saved=saved) == row:
            return
        with shared.transaction(self._db):
            # It is read again, because another process may have given the run a place.
            self._roster.put(updated := self._updated(self._row(), saved=saved))
        if row.place and not updated.place:
            self._roster.wake_queue()

    def _updated(self, row: RosterRow, *, saved: bool) -> RosterRow:
        state, run = self._state, self._state.run
        if self._wants_place() and self._needs_place(row):
            row = row if row.place else row._replace(place="wanted", asked_at=state.now)
        elif saved:
            row = row._replace(place=None)
        if saved or run.status not in FINISHED:
            row = row._replace(status=run.status, finished_at=run.finished_at)
        return row._replace(
            slug=run.slug,
            problem=None,
            day=run.day,
            spent=run.cost_today,
            held=budget.held(state),
            estimated=run.usage.estimated,
            uncounted=run.uncounted > 0,
        )
