"""Beginning an attempt, and giving up what one holds."""

from copy import deepcopy

from msgspec.structs import replace

from baton.model.agent import Usage
from baton.model.state import State
from baton.model.task import Attempt, Strikes, Task, VerifierPart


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


def release(state: State, attempt: Attempt) -> None:
    """Give up the checkout, and the session whose paths point into it."""
    if attempt.checkout is not None:
        state.checkouts.discard(attempt.checkout)
    attempt.checkout = attempt.session = None
