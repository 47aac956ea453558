"""What happens to a task that fails a gate."""

from baton.model.effects import Note
from baton.model.state import State
from baton.model.task import Task
from baton.rules import contention, decision_table, inbox, syncing, tasks
from baton.rules.gates import CATCH_UP, CORRECT, Gate
from baton.rules.gates.finding import GateFinding

MAX_REPAIRS = 2


def send_back(state: State, task: Task, gate: Gate[object], finding: GateFinding) -> None:
    """Give the task's agent the evidence, while it has repairs left."""
    text, strikes, returned = finding.text, task.strikes, task.reply.returned
    if finding.needs_decision or task.competes_for or task.gating.rechecked:
        tasks.stick(state, task, gate.name, text)
        return
    corrects = gate.repair is CORRECT
    note = Note("claim" if corrects else "repair", text, about=gate.name, reply=finding.reply)
    if not corrects:
        task.work.refresh = gate.repair is CATCH_UP or not task.spec.open_pr
    free = finding.blameless

    if returned and not decision_table.completes(returned):
        task.notes.append(note)
        tasks.note_fault(state, task, text, "The next round continues from this commit.")
        tasks.move(state, task, "carry")
    elif corrects and not task.plans:
        if gate.name in strikes.corrected:
            tasks.stick(state, task, gate.name, text)
        else:
            strikes.corrected.append(gate.name)
            _give_turn(state, task, note)
    elif strikes.repairs >= MAX_REPAIRS and not free:
        text = f"After {MAX_REPAIRS} repairs, a gate still fails. {text}"
        tasks.stick(state, task, gate.name, text)
    else:
        strikes.repairs += not free
        state.attention(f"sent back for a repair ({gate.name}): {inbox.gist(text)}", task)
        tasks.note_fault(state, task, text, "The round was sent back for a repair.")
        _give_turn(state, task, note)
        if gate.repair is CATCH_UP and finding.files:
            contention.join(state, task, finding.files)


def _give_turn(state: State, task: Task, note: Note) -> None:
    task.gating.failed = note.about
    tasks.move(state, task, "replan" if task.plans else "send back", note)
    if task.plans:
        # It wakes with the evidence once its parent's tip has landed on its branch.
        syncing.bring_in_parent(state, task)


def withdraw(task: Task) -> None:
    """Take back a repair that has yet to begin, because the gates are about to look again."""
    task.attempt.notes = [note for note in task.notes if note.kind not in ("repair", "claim")]
