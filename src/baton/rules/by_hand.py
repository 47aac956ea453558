"""Work that the user has done: a mend to a task, a change to the result, or a revert.

It meets the same gates as an agent's work, but a gate that fails asks the user and starts no agent.
"""

from baton.errors import BatonError
from baton.model.events import Patch, Recheck
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import PatchPart, Task
from baton.rules import attempts, gating, holds, inbox, repairs, tasks


def check_recheck(state: State, task: Task) -> None:
    """Raise unless the task's gates can be begun again."""
    slug = state.run.slug
    if task.spec.verifies or task.competes_for:
        other = task.competes_for or state.target(task).key
        raise BatonError(f"{task.key} has no work of its own to land. Recheck {other}.")
    if task.scope is None or task.phase not in ("stuck", "cancelled"):
        raise BatonError(
            f"{task.key} is {task.phase}, and only a task that is held or cancelled can be "
            f"rechecked. `baton cancel {slug} {task.key}` takes one out of its agent's hands."
        )
    if task.effect:
        raise BatonError(f"{task.key} is still stopping. Try again in a moment.")
    if holds.is_sealed(state, state.scope_of(task)):
        raise BatonError(f"{task.scope}, which {task.key} is part of, takes no more work.")
    if waiting := holds.unmet(state, task) + state.unfinished_in(task.key):
        raise BatonError(f"{task.key} waits for {waiting[0].key}, which has not landed.")
    if task.plans and (task.key not in state.scopes or state.scopes[task.key].unresolved):
        raise BatonError(f"{task.key} has no branch yet. Respawn it.")
    if task.ended and (task.line or task.group):
        raise BatonError(f"{task.key} has been taken out of its line or group. Respawn it first.")
    if task.line and not task.plans and task.reply.returned is None:
        raise BatonError(f"{task.key}'s round has no return to go by. Answer its question instead.")


def recheck(state: State, command: Recheck) -> None:
    task, work = state.tasks[command.task], command.work
    check_recheck(state, task)
    if work and task.commit != command.was:
        raise BatonError(f"{task.key} has done more work meanwhile. Recheck it again.")
    if not (work or task.commit or task.plans):
        raise BatonError(f"{task.key} has no work to check. `baton open` gives you a checkout.")
    if task.ended:
        task.remark = None
        tasks.move(state, task, "retry")
    attempts.forgive(task)
    repairs.withdraw(task)
    if work and work.commit:
        gating.take_amended(state, task, work.commit)
        task.work.start = task.work.start or work.start
        task.work.rejection, task.work.unlandable = work.rejection, work.unlandable
        task.gating.users_files = sorted({*task.gating.users_files, *command.users_files})
        if isinstance(task.part, PatchPart) and not task.turns:
            task.part.earlier, task.part.commit = (
                [*task.part.earlier, task.part.commit],
                work.commit,
            )
    state.attention("rechecked" + " with changes made by hand" * bool(work), task)
    _gate(state, task)


def check_revert(state: State, task: Task) -> None:
    if task.line or task.scope is None or task.spec.verifies or task.syncs or task.competes_for:
        raise BatonError(f"{task.key} has no commit of its own on the result to take out.")
    if not holds.reached_result(state, task):
        way = f" `baton kill {state.run.slug} {task.key}` stops it." * (not task.ended)
        raise BatonError(f"{task.key} has not landed on {state.root.branch}.{way}")
    if state.is_reverted(task):
        raise BatonError(f"{task.key} has been reverted already.")
    for other in state.unfinished_in(""):
        if isinstance(other.part, PatchPart) and other.part.reverts == task.key:
            raise BatonError(f"{other.key} is taking {task.key} out already.")


def patch(state: State, command: Patch) -> None:
    part = command.part
    if any(each.given == part.commit and not each.ended for each in state.members_of("")):
        return
    stem, goal = "by-hand", inbox.gist(part.message)
    if part.reverts:
        check_revert(state, state.tasks[part.reverts])
        stem = f"revert-{state.tasks[part.reverts].spec.name}"
    task = tasks.add_ad_hoc(state, state.root, stem, goal, part)
    task.work.start = task.work.commit = part.commit
    task.work.rejection, task.gating.by_hand = command.rejection, not part.reverts
    state.attention(f"takes {part.reverts} out" if part.reverts else "is a change by hand", task)
    _gate(state, task)


def take_up(state: State, scope: Scope | None, part: PatchPart) -> None:
    """Land in `scope`, if there is one, what the user added to a task while it was in its gates."""
    commits = f"your commits on {state.tasks[part.amends or ''].branch}"
    if scope is None:
        state.attention(f"{commits} came too late to land; cherry-pick them onto the result")
        return
    # A line's next round may find them again on its branch.
    held = (t.part for t in state.unfinished_in(scope.key) if isinstance(t.part, PatchPart))
    if not any((each.amends, each.message) == (part.amends, part.message) for each in held):
        task = tasks.add_ad_hoc(state, scope, "by-hand", inbox.gist(part.message), part)
        task.work.start = task.work.commit = part.commit
        task.gating.by_hand = True
        state.attention(f"has {commits}, which came after its last turn", task)
        _gate(state, task)


def _gate(state: State, task: Task) -> None:
    task.gating.rechecked = True
    gating.begin(state, task)


def settle_patch(state: State, task: Task, part: PatchPart) -> None:
    reverted = state.tasks.get(part.reverts or "")
    if reverted and task.phase == "done" and not task.gating.no_change:
        reverted.reverted_by = task.key
        state.tasks.put(reverted.key, reverted)
