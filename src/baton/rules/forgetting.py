"""Taking out of a board's state what has gone from its history."""

from collections.abc import Callable, Iterable

import msgspec

from baton.model.records import Attention, Record
from baton.model.state import State
from baton.model.task import Task


def is_past_tree(state: State, task: Task) -> bool:
    """Whether it was a round with a tree of its own, which has landed and has had a successor."""
    landed = task.plans and task.phase == "done" and not task.effect
    return bool(landed and task.line and state.lines[task.line].task != task.key)


def past_trees(state: State, has_history: Callable[[str], bool]) -> list[Task]:
    """The past trees, with all their tasks, that nothing in the state or the history names."""
    past = (task for task in state.members_of("") if is_past_tree(state, task))
    trees = [list(_whole(state, task)) for task in past if not has_history(task.key)]
    # People may yet comment on a task's pull request.
    trees = [tree for tree in trees if not any(t.spec.open_pr for t in tree)]
    trees = [tree for tree in trees if all(t.ended and not has_history(t.key) for t in tree)]
    if not trees:
        return []
    going = {task.key for tree in trees for task in tree}
    staying = [task for task in state.tasks.values() if task.key not in going]
    tables = (state.lines, state.inbox, state.outbox, state.feedback, state.notices)
    rows = [list(table.items()) for table in tables]
    stored = msgspec.json.encode([state.run, state.root, staying, rows]).decode()
    unnamed = (tree for tree in trees if not any(f'"{t.key}"' in stored for t in tree))
    return [task for tree in unnamed for task in tree]


def _whole(state: State, task: Task) -> Iterable[Task]:
    yield task
    for member in state.members_of(task.key) if task.plans else ():
        yield from _whole(state, member)


def forget_notices(state: State, records: Iterable[Record]) -> None:
    """A notice goes with the line that announced it, unless it is about all the run's checks."""
    told = {each.message for each in records if isinstance(each, Attention)}
    for key, notice in list(state.notices.items()):
        line = ": ".join(filter(None, [notice.task, notice.kind, notice.text]))
        if line in told and notice.kind != "checks":
            state.notices.remove(key)
