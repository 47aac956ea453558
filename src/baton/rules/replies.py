"""Replies that cannot be read, and notes that have to be given again."""

from msgspec.structs import replace

from baton.model.effects import Note
from baton.model.state import State
from baton.model.task import Task
from baton.rules import tasks


def ask_to_restate(state: State, task: Task, problem: str) -> None:
    """Baton asks once, and then the task needs a decision."""
    task.strikes.unreadable_replies += 1
    if task.strikes.unreadable_replies == 1:
        tasks.another_turn(state, task, Note("restate", problem, reply=task.reply.turn_id))
    else:
        text = f"Its reply could not be read, even when restated. {problem}"
        tasks.stick(state, task, "handoff", text)


def repeat_notes(task: Task, notes: list[Note], *, seen: bool = True) -> None:
    """The turn that had these notes came to nothing, so the next one gets them too."""
    task.notes[:0] = [replace(note, seen=note.seen or seen) for note in notes]
