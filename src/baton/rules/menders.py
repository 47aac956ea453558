"""Workers that Baton adds when work that has landed turns out to fail a later gate."""

from baton.model.state import State
from baton.model.task import Task, WorkerPart
from baton.rules import gating, tasks


def find(state: State, gate: str) -> Task | None:
    """One worker mends the result however often this gate fails, so that its repairs add up."""
    own = (state.tasks[key] for key in reversed(state.members[""]))
    return next((task for task in own if task.part == WorkerPart(mends=gate)), None)


def for_result(state: State, gate: str, goal: str) -> Task | None:
    """The worker to give a new failure to. None while it is still at work on the last."""
    task = find(state, gate)
    if task is None or task.phase in ("dropped", "cancelled"):
        return tasks.add_ad_hoc(state, state.root, f"fix-{gate}", goal, WorkerPart(mends=gate))
    return task if task.phase == "done" else None


def send(state: State, task: Task, failure: object) -> None:
    """Make a repair of the failure. A root planner that had signed off will sign off again."""
    tasks.reopen(state, state.root_planner)
    gating.enter(state, task)
    task.gating.waiver, task.gating.rechecked = None, False
    gating.judge(state, task, failure)
    for verifier in state.verifiers(task):
        if verifier.phase == "done" and not verifier.as_verifier.judges_tests_of:
            tasks.move(state, verifier, "wait")
