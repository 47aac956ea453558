"""Gate 4. A verdict belongs to one commit of its target, and a new commit is verified again."""

from baton.model.effects import Note
from baton.model.records import Evidence
from baton.model.replies import Verification
from baton.model.run import Task
from baton.model.state import State
from baton.rules import gates, holds, tasks

_INCONCLUSIVE = ("verifier-blocked", "not-verified")


def on_verdict(state: State, verifier: Task, verdict: Verification) -> None:
    target = state.target(verifier)
    verifier.verification = verdict
    verifier.overruled = None
    if verifier.subject == target.commit:
        target.verification = verdict
        state.touch(target)
    if verdict not in _INCONCLUSIVE:
        verifier.strikes = {}
        tasks.move(state, verifier, "judged")
    elif verifier.strike("inconclusive") == 1:
        why = f"The last verification ended as {verdict}."
        tasks.queue(state, verifier, Note("retry", about=why, reply=verifier.reply))
    else:
        text = f"It could not verify {target.spec.name}, twice ({verdict})."
        tasks.stick(state, verifier, "verifier", text)


def _objects(verifier: Task) -> bool:
    return verifier.verification == "verifier-failed" and not verifier.overruled


def settle_verifying(state: State, task: Task) -> None:
    if task.plans and (state.unfinished[task.leads] or task.commit != state.scopes[task.leads].tip):
        gates.begin(state, task)  # work was added while it waited for a decision
        return
    if "verifier" not in task.waived and tasks.stick_on_lost_need(state, task):
        return
    if holds.outstanding(state, task):
        return
    judges = holds.judges(state, task)
    if objector := next(filter(_objects, judges), None):
        task.verification = "verifier-failed"
        summary = f"The verifier {objector.spec.name} found that it does not meet its goal."
        gates.fail(state, task, "verifier", summary, "", objector.spec.name, reply=objector.reply)
        return
    for judge in judges:
        subject = f"{judge.spec.name}: {judge.verification}"
        gates.record(
            state, task, Evidence(gate="verifier", commit="", result="passed", subject=subject)
        )
    tasks.move(state, task, "landing")


def settle_verifier(state: State, verifier: Task) -> None:
    """Keep a verifier that is not running in step with its target."""
    target = state.target(verifier)
    if target.phase == "done" and verifier.excused == target.commit:
        if verifier.phase != "judged" or _objects(verifier):
            verifier.overruled = f"overruled with {target.spec.name}"
        tasks.move(state, verifier, "done")
    elif verifier.phase == "queued" and holds.unmet(state, verifier):
        tasks.move(state, verifier, "pending")
    elif verifier.phase != "judged" or tasks.stick_on_lost_need(state, verifier):
        return
    elif target.phase in ("verifying", "done") and verifier.subject != target.commit:
        tasks.release(state, verifier)
        tasks.move(state, verifier, "pending")
    elif target.phase == "done" and _objects(verifier):
        text = f"It failed {target.spec.name}, which has already landed."
        tasks.stick(state, verifier, "verifier", text)
    elif target.phase == "done":
        tasks.move(state, verifier, "done")
