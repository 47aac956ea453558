"""A verifier's life. Its verdict is about one commit, so a new commit is verified again."""

from baton.model.effects import Note
from baton.model.replies import Verification
from baton.model.state import State
from baton.model.task import Task, Waiver
from baton.rules import attempts, holds, tasks

_INCONCLUSIVE = ("verifier-blocked", "not-verified")


def on_turn_started(state: State, verifier: Task) -> None:
    part = verifier.as_verifier
    part.subject, part.verdict = state.target(verifier).commit, None


def on_verdict(state: State, verifier: Task, verdict: Verification) -> None:
    target, strikes = state.target(verifier), verifier.strikes
    verifier.as_verifier.verdict, verifier.gating.waiver = verdict, None
    state.touch(target)
    if verdict not in _INCONCLUSIVE:
        strikes.inconclusive_verdicts = 0
        tasks.move(state, verifier, "judge")
        return
    strikes.inconclusive_verdicts += 1
    if strikes.inconclusive_verdicts == 1:
        why = f"The last verification ended as {verdict}."
        tasks.move(state, verifier, "again", Note("retry", about=why, reply=verifier.reply.turn_id))
    else:
        text = f"It could not verify {target.spec.name}, twice ({verdict})."
        tasks.stick(state, verifier, "verifier", text)


def settle(state: State, verifier: Task) -> None:
    """Keep a verifier that is not running in step with its target."""
    target, part = state.target(verifier), verifier.as_verifier
    if target.phase == "done" and part.excused == target.commit:
        if verifier.phase != "judged" or holds.objects(verifier):
            verifier.gating.waiver = Waiver(f"overruled with {target.spec.name}")
        tasks.move(state, verifier, "retire")
    elif verifier.phase == "queued" and holds.unmet(state, verifier):
        tasks.move(state, verifier, "wait")
    elif verifier.phase != "judged" or tasks.stick_on_lost_need(state, verifier):
        return
    elif target.phase in ("verifying", "done") and part.subject != target.commit:
        attempts.release(state, verifier.attempt)
        tasks.move(state, verifier, "wait")
    elif target.phase == "done" and holds.objects(verifier):
        text = f"It failed {target.spec.name}, which has already landed."
        tasks.stick(state, verifier, "verifier", text)
    elif target.phase == "done":
        tasks.move(state, verifier, "retire")
