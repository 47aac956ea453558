"""The queue that moves a result branch, and only to a tree that passes the check.

Ready tasks are merged onto the tip as one batch. If the batch fails, its first half is tried,
and so on: a task is blamed only when it fails alone on a tip that passed.
"""

from msgspec.structs import replace

from baton.model.effects import Check, Merge, Move
from baton.model.events import Merged, Moved
from baton.model.jobs import CheckResult
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import SyncPart, Task
from baton.rules import (
    baseline,
    by_hand,
    changed_tests,
    commands,
    faults,
    gating,
    holds,
    inbox,
    shared_checks,
    syncing,
    tasks,
)
from baton.rules.faults import Fault
from baton.rules.gates.finding import LandingResult, TrialMerge

_GATHER_SECONDS = 2.0


def settle_landing(state: State, task: Task) -> None:
    scope, trial = state.scope_of(task), task.gating.trial
    if task.spec.group:
        return
    if trial and trial.commit == trial.onto:
        changed_tests.on_landed(state, task)
        tasks.move(state, task, "land")
    elif task.key not in scope.queue and not holds.ahead(state, task):
        # A checked task overtakes unchecked ones, but not a batch or a search for blame.
        busy = max(len(scope.batch), scope.suspects)
        later = (
            n for n, key in enumerate(scope.queue) if n >= busy and key in state.in_phase["gating"]
        )
        scope.queue.insert(next(later, len(scope.queue)), task.key)
        state.touch_scope(scope)


def gathers_until(state: State, scope: Scope) -> float | None:
    """Wait a little for tasks that are still in their gates, so that one check serves them all."""
    if not scope.queue or scope.suspects or not state.check:
        return None
    head = state.tasks[scope.queue[0]]
    others = (state.tasks[key] for key in state.in_phase["gating"] if key not in scope.queue)
    if head.phase == "gating":
        until = shared_checks.company_until(state, scope, head)
    elif any(task.scope == scope.key for task in others):
        until = head.updated_at + max(_GATHER_SECONDS, 2 * (head.updated_at - head.gating.began_at))
    else:
        return None
    return until if until > state.now else None


def advance_all(state: State) -> None:
    """A scope stays on the agenda for as long as tasks wait in its queue."""
    scopes = [state.scopes[key] for key in state.scope_agenda]
    if state.root.queue:
        baseline.abandon(state, "proof")
    for scope in scopes:
        _advance(state, scope)
    state.scope_agenda = {scope.key: None for scope in scopes if scope.queue}


def _advance(state: State, scope: Scope) -> None:
    # A cached result can send a batch back at once, and then the next is tried.
    while scope.queue and not (scope.effect or scope.error or gathers_until(state, scope)):
        _start_batch(state, scope)
    if not (scope.effect or scope.error) and scope.publish and scope.published != scope.tip:
        _move(state, scope, scope.tip)


def _start_batch(state: State, scope: Scope) -> None:
    scope.batch = scope.queue[: max(1, scope.suspects // 2) if scope.suspects else None]
    batch = [state.tasks[key] for key in scope.batch]
    trial = batch[0].gating.trial
    is_current = trial and trial.onto == scope.tip
    if is_current and batch[0].phase == "landing" and all(t.phase == "gating" for t in batch[1:]):
        # The first task has passed on this very tip, so it need not wait for the others' check.
        batch, scope.batch = batch[:1], scope.batch[:1]
    if lone := _to_check_alone(state, batch):
        gating.check_alone(state, lone)
    elif len(batch) == 1 and trial and is_current:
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


def _to_check_alone(state: State, batch: list[Task]) -> Task | None:
    """A task that waits to share a check, and has no company or may no longer share."""
    waiting = (task for task in batch if task.phase == "gating")
    return next((t for t in waiting if not (batch[1:] and shared_checks.may_share(state, t))), None)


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
    if lone := _to_check_alone(state, [state.tasks[key] for key in scope.batch]):
        gating.check_alone(state, lone)
    elif scope.batch:
        _check(state, scope, event.commit, event.fingerprint)


def _check(state: State, scope: Scope, commit: str, fingerprint: str) -> None:
    if not state.check:
        _move(state, scope, commit)
        return
    bar, batch = commands.bar_of(state, scope), [state.tasks[key].gating for key in scope.batch]
    bar.rewritable = [p for p in bar.rewritable if all(p in each.bar.rewritable for each in batch)]
    for tests in (each.tests for each in batch):
        if tests and tests.tally and bar.red:
            bar.gated.append(tests.tally)
        if tests and tests.lost and tests.earlier and tests.tally:
            bar.excused.append((tests.earlier, tests.tally))
    check = commands.check(state, "landing", scope, commit, [state.check], bar)
    result = commands.cached(state, check, fingerprint)
    tests = commands.tests_of(result) if result else None
    if result and tests and (tests.earlier, tests.tally) in bar.excused:
        result = CheckResult(runs=[replace(result.runs[0], comparison=replace(tests, lost=[]))])
    if result:
        on_checked(state, scope, check, result)
    else:
        scope.effect = state.emit(check)


def on_checked(state: State, scope: Scope, check: Check, result: CheckResult) -> None:
    fault, tests = faults.first(state, check, result), commands.tests_of(result)
    batch = [state.tasks[key] for key in scope.batch]
    if lone := _to_check_alone(state, batch):
        gating.check_alone(state, lone)
        return
    sharers = [task for task in batch if task.phase == "gating"]
    # A flake is remembered, since the task that causes it may pass when the batch is halved.
    state.run.late_flakes |= bool(sharers and fault and fault.run.flaky)
    if not fault and not (tests and tests.lost):
        for task in sharers:
            gating.on_checked(state, task, replace(check, purpose="gate"), result)
        (run,) = result.runs
        scope.red_output, scope.candidate_tests = run.output if run.code else "", tests
        _move(state, scope, check.commit, passed=not run.code and run.command == state.check)
        return
    if len(scope.batch) > 1:
        scope.suspects, scope.batch = len(scope.batch), []
        return
    task = state.tasks[scope.queue.pop(0)]
    scope.suspects, scope.batch = 0, []
    if fault or (task.gating.thorough and task.gating.bar.onto == scope.tip):
        lost = faults.listing("tests are skipped or gone:", tests.lost if tests else [])
        gating.judge(state, task, LandingResult(fault=fault or Fault(result.runs[0], lost)))
    else:
        # Its own gates did not see that tests were lost, so nobody has judged that yet.
        task.gating.thorough = True
        gating.begin(state, task)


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
    changed_tests.before_move(state, scope)
    tests, scope.candidate_tests = scope.candidate_tests, None
    scope.tip, scope.tests = effect.new, tests or scope.tests
    if scope.candidate == scope.tip:
        scope.passed = scope.tip
        if state.check in scope.red:
            scope.red, scope.red_output = [], ""
            if not scope.key:
                state.attention(
                    f"`{state.check}` passes on {scope.branch} now, and gates from here on"
                )
    for task in [state.tasks[key] for key in scope.batch]:
        if isinstance(task.part, SyncPart) and task.part.base:
            scope.base = task.part.base
        gating.judge(state, task, LandingResult(scope.passed == scope.tip, tests))
        changed_tests.on_landed(state, task)
        tasks.move(state, task, "land")
    scope.queue = scope.queue[len(scope.batch) :]
    scope.suspects = max(0, scope.suspects - len(scope.batch))
    scope.batch = []
    state.saw_branch |= not scope.key
    if event.published:
        scope.published = scope.tip
        inbox.withdraw(state, "branch", scope.key)
    takes_work = not (state.run.cancelled or holds.is_sealed(state, scope))
    for part in event.late:
        by_hand.take_up(state, scope if takes_work else None, part)
    if event.foreign and event.foreign not in scope.synced and takes_work:
        state.attention(f"{scope.branch} has commits that Baton did not make; merging them in")
        syncing.add(state, scope, event.foreign, "its owner")


def on_failed(state: State, scope: Scope, error: str) -> None:
    scope.batch, scope.candidate_tests, scope.error = [], None, error
    text = f"Baton cannot land on {scope.branch}: {error}\n\nMend that, then answer to try again."
    inbox.ask(state, "branch", scope.key, text)


def try_again(state: State, scope: Scope) -> None:
    inbox.withdraw(state, "branch", scope.key)
    is_early = scope.unresolved or (scope.lacks_branch and not (scope.error or scope.publish))
    scope.error, scope.publish = None, not is_early
    state.touch_scope(scope)
