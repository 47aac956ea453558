"""The queue, as the dashboard lists it."""

from msgspec import Struct

from baton.model.goal import Goal
from baton.rules.phrases import shortened
from baton.store.goals import QueuedGoal
from baton.views import night, words
from baton.views.states import GROUPS, Group, Word

_TITLE = 160


class QueueRow(Struct, rename="camel", kw_only=True):
    id: str
    position: int
    title: str
    text: str
    options: list[str]
    queued_at: float
    state: Word
    group: Group
    problem: str | None


class QueueListing(Struct, kw_only=True):
    entries: list[QueueRow]
    # The places, today's spend and the rate limits, which decide when the next goal starts.
    standing: list[str]
    # Why a goal will not start until the user has the queue try again.
    stalled: str | None
    # What removing a goal does.
    removal: str = "It will not be started. No run is stopped."


def listing(entries: list[QueuedGoal], now: night.Night) -> QueueListing:
    stalled = None
    if failed := now.cannot_start.total:
        stalled = f"{words.count(failed, 'goal')} could not start. Mend the cause, and try again."
    elif entries and not now.queue_is_live:
        stalled = night.NO_QUEUE_RUNNER
    places = f"{now.places_taken} of {words.count(now.max_runs, 'place')} taken"
    return QueueListing(
        entries=[_row(position, each) for position, each in enumerate(entries, 1)],
        standing=[places, *night.spending(now).splitlines()],
        stalled=stalled,
    )


class HeldGoal(Struct):
    """A queued goal that cannot start until the user mends the cause, or restarts the queue."""

    id: str
    title: str
    problem: str


def held(entries: list[QueuedGoal], now: night.Night) -> list[HeldGoal]:
    failed = [each for each in entries if each.state == "failed"]
    stranded = [] if now.queue_is_live else now.queued.first[:1]
    return [
        HeldGoal(each.id, shortened(each.goal.text, _TITLE), each.problem or night.NO_QUEUE_RUNNER)
        for each in (*failed, *stranded)
    ]


def _row(position: int, entry: QueuedGoal) -> QueueRow:
    state: Word = "cannot start" if entry.state == "failed" else "waiting"
    return QueueRow(
        id=entry.id,
        position=position,
        title=shortened(entry.goal.text, _TITLE),
        text=entry.goal.text,
        options=_options(entry.goal),
        queued_at=entry.queued_at,
        state=state,
        group=GROUPS[state],
        problem=entry.problem,
    )


def _options(goal: Goal) -> list[str]:
    named = [
        f"from {goal.ref}",
        f"best of {goal.best_of}" if goal.best_of else "one worker" * goal.solo,
        "a board" * goal.lines,
        "its plan needs approval" * goal.approve,
        "opens a pull request" * goal.pull_request,
        goal.agent,
        goal.model,
    ]
    return list(filter(None, named))
