"""Beginning an attempt, and taking and giving up what one holds."""

from copy import deepcopy
from itertools import count

from msgspec.structs import replace

from baton.model.agent import Usage
from baton.model.effects import Turn
from baton.model.state import State
from baton.model.task import Attempt, Strikes, Task, VerifierPart

_CHECKOUTS_PER_SLOT = 2


def add(state: State, task: Task, *, same_session: bool = False) -> None:
    """Begin the next attempt where the last one stands. That one's turn may still be ending."""
    last = task.attempt
    new = replace(deepcopy(last), number=last.number + 1, effect=None, usage=Usage())
    if same_session:
        last.session = last.checkout = None
    else:
        new.session = new.checkout = None
        if last.effect is None:
            release(state, last)
    last.notes = []
    task.attempts.append(new)


def forgive(task: Task) -> None:
    """Give the present attempt all of its allowances, and hold it to every gate again."""
    attempt = task.attempt
    attempt.strikes, attempt.not_before, attempt.failure = Strikes(), 0.0, None
    attempt.gating.waiver = attempt.gating.failed = None
    attempt.work.refresh, attempt.gating.rechecked = True, False
    if isinstance(task.part, VerifierPart):
        task.part.subject = None


def take_checkout(state: State, task: Task) -> int:
    # Temporal's hosts keep their own checkouts within bounds.
    if not (task.plans or state.run.config.temporal):
        _make_room(state)
    number = next(n for n in count(1) if n not in state.checkouts)
    state.checkouts[number] = task.key
    return number


def _make_room(state: State) -> None:
    """When many tasks wait, end the session that is least likely to be continued soon.

    That task's work is committed, and its next turn gets the whole prompt. Planners keep theirs.
    """
    holders = {number: state.tasks[key] for number, key in state.checkouts.items()}
    workers = {number: task for number, task in holders.items() if not task.plans}
    if len(workers) < _CHECKOUTS_PER_SLOT * state.run.config.max_parallel:
        return
    busy = {each.checkout for each in state.outbox.values() if isinstance(each, Turn)}
    idle = [t for n, t in workers.items() if n not in busy and n == t.attempt.checkout]
    if idle:
        task = min(idle, key=lambda t: (t.phase != "landing", t.phase == "queued", t.updated_at))
        release(state, task.attempt)
        state.tasks.put(task.key, task)


def release(state: State, attempt: Attempt) -> None:
    """Give up the checkout, and the session whose paths point into it."""
    if attempt.checkout is not None:
        state.checkouts.pop(attempt.checkout, None)
    attempt.checkout = attempt.session = None
