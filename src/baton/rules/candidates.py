"""Candidates: several independent goes at one task, of which the best is taken.

Each candidate is a task of its own, with one turn and one pass through the gates. The task that
they are for stays `pending` until all have ended. It then takes over the best one's attempt, and
goes through the gates with it as if the work were its own, repairs and verifiers included.
"""

from copy import deepcopy

from msgspec.structs import replace

from baton.model.agent import Usage
from baton.model.plan import TaskSpec
from baton.model.replies import Handoff
from baton.model.state import State
from baton.model.task import CandidatePart, ChooserPart, Stuck, Task, WorkerPart
from baton.rules import gating, holds, inbox, replies, tasks
from baton.rules.gates import GATES
from baton.rules.gates.finding import Ranking


def are_due(state: State, task: Task) -> bool:
    is_new = task.phase == "pending" and not (task.turns or task.commit)
    return is_new and task.spec.candidates != 1 and not holds.unmet(state, task)


def settle(state: State, task: Task) -> None:
    """Start the task's candidates, call them off, or choose among them once all have ended."""
    part = task.part
    assert isinstance(part, WorkerPart)
    rivals = [state.tasks[key] for key in part.rivals]
    names = [each.spec.name for each in rivals]
    if rivals and not (are_due(state, task) and _specs(task, names) == [r.spec for r in rivals]):
        _call_off(state, task, part)
    if not part.rivals and are_due(state, task):
        _start(state, task, part)
    elif part.rivals and not holds.rivals_at_work(state, task):
        _choose(state, task, part, sorted(rivals, key=_merit, reverse=True))


def _specs(task: Task, names: list[str]) -> list[TaskSpec]:
    spec = task.spec
    agents = [spec.agent] * spec.candidates if isinstance(spec.candidates, int) else spec.candidates
    names = names if len(names) == len(agents) else [spec.name] * len(agents)
    return [
        replace(spec, name=name, agent=agent, candidates=1, slack_ts=None)
        for name, agent in zip(names, agents, strict=True)
    ]


def _start(state: State, task: Task, part: WorkerPart) -> None:
    scope, stem = state.scope_of(task), f"{task.spec.name}-candidate"
    for number, spec in enumerate(_specs(task, []), 1):
        rival = tasks.add_ad_hoc(state, scope, stem, "", CandidatePart(task.key, number))
        rival.spec, rival.rank = replace(spec, name=rival.spec.name), task.rank
        rival.notes.extend(task.notes)
        part.rivals.append(rival.key)
        state.index(rival)
    task.attempt.notes = []
    state.touch(task)


def _call_off(state: State, task: Task, part: WorkerPart) -> None:
    for key in filter(None, [*part.rivals, part.chooser]):
        tasks.drop(state, state.tasks[key], f"{task.spec.name} no longer waits for it")
    part.rivals, part.chooser = [], None
    state.touch(task)


def _part(rival: Task) -> CandidatePart:
    assert isinstance(rival.part, CandidatePart)
    return rival.part


def _setback(rival: Task) -> Stuck | None:
    stopped = Stuck("failure", f"Its candidate was {rival.phase}.", "pending")
    return _part(rival).setback if rival.phase == "carried" else stopped


def _merit(rival: Task) -> tuple[bool, int, bool, int, bool]:
    """Finished work comes first, since doing nothing passes every gate and leaves tests alone."""
    setback, gates = _setback(rival), list(GATES)
    reached = len(gates) if setback is None else -1
    if setback and setback.reason in GATES:
        reached = gates.index(setback.reason)
    tally = rival.gating.tests.tally if rival.gating.tests else None
    failing = tally.total - tally.passed if tally else 0
    has_work = rival.commit is not None and not rival.gating.no_change
    delivered = has_work and reached >= 0
    return delivered, reached, not _part(rival).changes_tests, -failing, has_work


def _choose(state: State, task: Task, part: WorkerPart, ranked: list[Task]) -> None:
    best = ranked[0]
    finalists = [each for each in ranked if not _setback(each) and _merit(each) == _merit(best)]
    # Candidates that came to the very same files need no judge.
    distinct = {each.gating.trial.fingerprint for each in finalists if each.gating.trial}
    if len(distinct) > 1 and not part.chooser:
        judge = ChooserPart(task.key, [each.key for each in finalists])
        goal = f"Choose the best candidate for {task.spec.name}."
        chooser = tasks.add_ad_hoc(state, state.scope_of(task), "choose", goal, judge)
        chooser.spec, chooser.role = replace(chooser.spec, type="verifier"), "verifier"
        part.chooser = chooser.key
        state.touch(task)
        return
    reply = state.tasks[part.chooser].reply if part.chooser else None
    named = reply.handoff.winner if reply and reply.handoff else None
    chosen = next((each for each in finalists if _part(each).number == named), None)
    why = f"{part.chooser} chose it" if chosen else "it ranks first by its gates and tests"
    _adopt(state, task, part, chosen or best)
    standings = {each.spec.name: _standing(each) for each in ranked}
    gating.judge(state, task, Ranking((chosen or best).spec.name, why, standings))
    _go_on(state, task, _setback(chosen or best))


def _standing(rival: Task) -> str:
    if setback := _setback(rival):
        return f"fell short ({setback.reason}): {inbox.gist(setback.text)}"
    tally = rival.gating.tests.tally if rival.gating.tests else None
    remarks = [
        f"passed its gates, on {rival.branch}",
        f"{tally.passed} of {tally.total} tests pass" if tally else "",
        "changes what it is judged by" if _part(rival).changes_tests else "",
        "no change" if rival.gating.no_change else "",
    ]
    return "; ".join(filter(None, remarks))


def _adopt(state: State, task: Task, part: WorkerPart, winner: Task) -> None:
    attempt = replace(deepcopy(winner.attempt), notes=task.notes, usage=Usage())
    task.attempts, task.turns, task.heard = [attempt], winner.turns, winner.heard
    task.branch, task.started_at, part.winner = winner.branch, winner.started_at, winner.key
    for rival in (state.tasks[key] for key in part.rivals):
        outcome = "chosen" if rival is winner else "not chosen"
        rival.remark = f"{outcome} for {task.spec.name}; {_standing(rival)}"
        state.touch(rival)
    state.attention(f"takes the work of {winner.spec.name}", task)
    for key in filter(None, [*part.rivals, part.chooser]):
        if state.tasks[key].phase == "cancelled":
            tasks.move(state, state.tasks[key], "drop")
    part.rivals, part.chooser = [], None


def _go_on(state: State, task: Task, setback: Stuck | None) -> None:
    if setback and setback.reason not in GATES:
        tasks.stick(state, task, setback.reason, f"No candidate finished. {setback.text}")
    elif task.notes:
        tasks.move(state, task, "unblock")  # A nudge came while the candidates ran.
    else:
        gating.begin(state, task)


def on_choice(state: State, chooser: Task, handoff: Handoff | None) -> None:
    assert isinstance(chooser.part, ChooserPart)
    numbers = [_part(state.tasks[key]).number for key in chooser.part.finalists]
    if handoff and handoff.winner in numbers:
        chooser.remark = f"chose candidate {handoff.winner}"
        tasks.move(state, chooser, "carry")
    else:
        replies.ask_to_restate(state, chooser, "It names no finalist under `## Winner`.")
