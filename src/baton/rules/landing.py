"""The queue that moves a result branch, and only to a tree that passes the check.

Ready tasks are merged onto the tip as one batch. If the batch fails, its first half is tried,
and so on: a task is blamed only when it fails alone on a tip that passed.
"""

from baton.model.effects import Check, Merge, Move
from baton.model.events import Checked, Merged, Moved
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import SyncPart, Task
from baton.rules import commands, gating, holds, inbox, syncing, tasks
from baton.rules.gates.finding import LandingResult, TrialMerge, first_failure

_GATHER_SECONDS = 2.0


def settle_landing(state: State, task: Task) -> None:
    scope, trial = state.scope_of(task), task.gating.trial
    if trial and trial.commit == trial.onto:
        tasks.move(state, task, "land")
    elif task.key not in scope.queue:
        scope.queue.append(task.key)
        state.touch_scope(scope)


def gathers_until(state: State, scope: Scope) -> float | None:
    """Wait a little for tasks that are still in their gates, so that one check serves them all."""
    if not scope.queue or scope.suspects or not state.check:
        return None
    if not any(state.tasks[key].scope == scope.key for key in state.in_phase["gating"]):
        return None
    head = state.tasks[scope.queue[0]]
    until = head.updated_at + max(_GATHER_SECONDS, 2 * (head.updated_at - head.gating.began_at))
    return until if until > state.now else None


def advance_all(state: State) -> None:
    """A scope stays on the agenda for as long as tasks wait in its queue."""
    scopes = [state.scopes[key] for key in state.scope_agenda]
    for scope in scopes:
        _advance(state, scope)
    state.scope_agenda = {scope.key: None for scope in scopes if scope.queue}


def _advance(state: State, scope: Scope) -> None:
    if scope.effect or scope.error:
        return
    if scope.queue and not gathers_until(state, scope):
        _start_batch(state, scope)
    elif scope.publish and scope.published != scope.tip:
        _move(state, scope, scope.tip)


def _start_batch(state: State, scope: Scope) -> None:
    scope.batch = scope.queue[: max(1, scope.suspects // 2) if scope.suspects else None]
    batch = [state.tasks[key] for key in scope.batch]
    trial = batch[0].gating.trial
    if len(batch) == 1 and trial and trial.onto == scope.tip:
        _check(state, scope, trial.commit, trial.fingerprint)
    else:
        commits = {task.key: task.commit or "" for task in batch}
        merge = Merge(
            scope=scope.key,
            onto=scope.tip,
            commits=commits,
            keep=bool(state.check),
        )
        scope.effect = state.emit(merge)
    state.touch_scope(scope)


def on_merged(state: State, scope: Scope, event: Merged) -> None:
    for key in scope.batch:
        if key not in event.conflicts:
            # Later conflicts may be with this task, so they wait to see whether it lands.
            break
        scope.queue.remove(key)
        scope.suspects = max(0, scope.suspects - 1)
        gating.judge(state, state.tasks[key], TrialMerge(scope.tip, event))
    scope.batch = event.merged
    merged = set(event.merged)
    scope.queue = event.merged + [key for key in scope.queue if key not in merged]
    if scope.batch:
        _check(state, scope, event.commit, event.fingerprint)


def _check(state: State, scope: Scope, commit: str, fingerprint: str) -> None:
    if state.check and not commands.have_passed(state, None, fingerprint, [state.check]):
        scope.effect = state.emit(commands.check(state, "landing", scope, commit, [state.check]))
    else:
        _move(state, scope, commit, passed=bool(state.check))


def on_checked(state: State, scope: Scope, effect: Check, event: Checked) -> None:
    failed = first_failure(event.result)
    if not failed:
        _move(state, scope, effect.commit, passed=effect.commands == [state.check])
    elif failed.command in scope.red:
        scope.red_output = failed.output
        _move(state, scope, effect.commit)
    elif len(scope.batch) > 1:
        scope.suspects, scope.batch = len(scope.batch), []
    else:
        task = state.tasks[scope.queue.pop(0)]
        scope.suspects, scope.batch = 0, []
        gating.judge(state, task, LandingResult(failure=failed))


def _move(state: State, scope: Scope, commit: str, *, passed: bool = False) -> None:
    if passed:
        scope.candidate = commit
    scope.publish = False
    scope.effect = state.emit(Move(scope=scope.key, old=scope.published, new=commit))
    state.touch_scope(scope)


def confirm(state: State) -> None:
    """Put the result branch back at the tip, or find out why not. The user may have moved it."""
    state.root.published = None
    _move(state, state.root, state.root.tip)


def on_moved(state: State, scope: Scope, effect: Move, event: Moved) -> None:
    scope.tip = effect.new
    if scope.candidate == scope.tip:
        scope.passed = scope.tip
        if state.check in scope.red:
            scope.red, scope.red_output = [], ""
            if not scope.key:
                state.attention(
                    f"`{state.check}` passes on {scope.branch} now, and gates from here on"
                )
    for task in [state.tasks[key] for key in scope.batch]:
        gating.judge(state, task, LandingResult(passed=scope.passed == scope.tip))
        if isinstance(task.part, SyncPart) and task.part.base:
            scope.base = task.part.base
        tasks.move(state, task, "land")
    scope.queue = scope.queue[len(scope.batch) :]
    scope.suspects = max(0, scope.suspects - len(scope.batch))
    scope.batch = []
    state.saw_branch |= not scope.key
    if event.published:
        scope.published = scope.tip
        inbox.withdraw(state, "branch", scope.key)
    if event.foreign and event.foreign not in scope.synced and not holds.is_sealed(state, scope):
        state.attention(f"{scope.branch} has commits that Baton did not make; merging them in")
        syncing.add(state, scope, event.foreign, "its owner")


def on_failed(state: State, scope: Scope, error: str) -> None:
    scope.batch, scope.error = [], error
    text = f"Baton cannot land on {scope.branch}: {error}\n\nMend that, then answer to try again."
    inbox.ask(state, "branch", scope.key, text)


def try_again(state: State, scope: Scope) -> None:
    inbox.withdraw(state, "branch", scope.key)
    scope.error, scope.publish = None, not scope.unresolved
    state.touch_scope(scope)
