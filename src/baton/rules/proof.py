"""The last proof: before a run is done, set-up and the check pass once in an empty checkout.

It starts as soon as the last task has ended, so it runs beside the root planner's last turn.
"""

from baton.model.effects import Check
from baton.model.jobs import CheckResult
from baton.model.state import State
from baton.rules import commands, faults, holds, menders
from baton.rules.gates.finding import ProofFailed


def advance(state: State) -> None:
    root = state.root
    busy = root.effect or root.error or state.unfinished[""]
    if busy or root.proved == root.tip or state.run.cancelled:
        return
    wanted = commands.of_project(state)[:1]
    if wanted == root.red[:1] and not state.check:
        wanted = []  # A `task_check` that has never passed does not gate.
    if not (wanted or state.setup) or holds.why_red(state):
        return
    if all(line.phase == "done" for line in state.lines.values()):
        bar = commands.bar_of(state, root)
        root.effect = state.emit(commands.check(state, "proof", root, root.tip, wanted, bar))
        state.touch_scope(root)


def on_checked(state: State, check: Check, result: CheckResult) -> None:
    root = state.root
    if fault := faults.first(state, check, result):
        root.disproved, root.red_output = check.commit, fault.text
        goal = f"Make {root.branch} pass its set-up and its check in a fresh clone."
        if mender := menders.for_result(state, "proof", goal):
            menders.send(state, mender, ProofFailed(fault))
    else:
        root.proved = check.commit
