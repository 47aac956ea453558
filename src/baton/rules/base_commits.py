"""A board follows its base: a line that is due for a lap first has the new commits brought in.

Lines that are due together share one look at the base. They wait for the sync that it leads to,
but not for a person: if the sync is stuck or impossible, they go on from the tip as it is.
"""

from baton.model.events import Finished, Looked
from baton.model.state import State
from baton.model.task import SyncPart, Task
from baton.rules import inbox, syncing, tasks


def on_looked(state: State, event: Finished) -> None:
    run, name = state.run, state.run.base_ref
    run.base_look = None
    trouble = getattr(event, "error", None)
    if trouble != run.base_trouble:
        run.base_trouble = trouble
        inbox.withdraw(state, "base", "")
        if trouble:
            text = f"The lines go on without the new commits of {name}. {trouble}"
            inbox.ask(state, "base", "", f"{text}\n\nAny answer dismisses this.")
    if not isinstance(event, Looked) or event.commit is None or run.cancelled:
        return
    # One sync at a time, since a second would run into whatever the first is held up by.
    sync = next((task for task in state.unfinished_in("") if task.syncs), None)
    if sync is None and not _is_settled(state, event.commit):
        sync = syncing.add(state, state.root, event.commit, name, base=event.commit)
    if sync:
        run.base_sync = sync.key


def _is_settled(state: State, commit: str) -> bool:
    """Whether the last sync was for this commit, and has landed or was given up by a person."""
    last = state.tasks.get(state.run.base_sync or "")
    if last is None or not isinstance(last.part, SyncPart):
        return False
    return last.part.commit == commit and (last.phase == "done" or last.dismissed)


def settle(state: State, sync: Task) -> None:
    """A sync that was stopped is not missed, because the next lap asks for another."""
    if sync.key == state.run.base_sync and sync.phase == "cancelled":
        tasks.move(state, sync, "drop")
