"""Taking a task's commit through the gates: finding out the facts, and having them judged."""

from baton.model.effects import Check, Merge
from baton.model.events import Merged
from baton.model.jobs import CheckResult
from baton.model.records import Evidence
from baton.model.state import State
from baton.model.task import IN_GATES, CandidatePart, Task, Trial, Waiver
from baton.rules import changed_tests, commands, holds, repairs, shared_checks, tasks
from baton.rules.faults import LISTED
from baton.rules.gates import GATES
from baton.rules.gates.finding import CommandResults, TestChanges, TrialMerge, Verdicts


def judge(state: State, task: Task, facts: object) -> bool:
    """Show the facts to the gates that judge them, and write the evidence. True if all let it by.

    The first failure that is not waived sends the task back.
    """
    waiver = task.gating.waiver
    for gate in GATES.values():
        for finding in gate.judge(state, task, facts) if isinstance(facts, gate.facts) else ():
            if waiver and gate.name in waiver.gates and finding.result in ("failed", "not run"):
                text = f"{waiver.words}\n{finding.text}".strip()
                finding, waiver.used = finding._replace(result="overruled", text=text), True
            state.record(
                Evidence(
                    task=task.key,
                    gate=gate.name,
                    commit=task.commit or "",
                    result=finding.result,
                    subject=finding.subject,
                    output=finding.text,
                    files=list(finding.files),
                    seconds=finding.seconds,
                    tests=finding.tests,
                )
            )
            if gate.runs_commands and finding.subject:
                passed = finding.result in ("passed", "cached", "flaky")
                task.gating.passed[finding.subject] = task.commit if passed else None
            if finding.result == "failed":
                repairs.send_back(state, task, gate, finding)
                return False
    return True


def begin(state: State, task: Task) -> None:
    """Start the gates from the first, by merging the task's commit with the tip."""
    if task.plans and state.unfinished[task.leads]:
        tasks.move(state, task, "replan")  # Work was added while it waited for a decision.
        return
    if task.plans:
        task.work.commit = state.scopes[task.leads].tip
        # A subplanner that hands off gives up its cancelled tasks, which cannot be respawned.
        for key in [key for key in state.in_phase["cancelled"] if key in state.members[task.leads]]:
            tasks.move(state, state.tasks[key], "drop")
    assert task.commit
    scope, amendable = state.scope_of(task), task.phase == "stuck" and task.turns > 0
    enter(state, task)
    if not judge(state, task, task.work):
        return
    task.gating.trial, task.gating.bar = None, commands.bar_of(state, scope)
    examined = commands.for_task(state, task) or task.spec.measurements or state.verifiers(task)
    task.attempt.effect = state.emit(
        Merge(
            task=task.key,
            scope=scope.key,
            onto=scope.tip,
            commits={task.key: task.commit},
            keep=bool(examined or state.check or task.competes_for),
            amendable=amendable,
        )
    )


def enter(state: State, task: Task) -> None:
    task.gating.began_at, task.gating.failed = state.now, None
    seen_before = task.phase in (*IN_GATES, "queued", "stuck", "done")
    tasks.move(state, task, "regate" if seen_before else "submit")


def begin_again(state: State, task: Task) -> None:
    """Its terms have changed while it was in the gates."""
    if not tasks.is_landing_now(state, task):
        tasks.interrupt(state, task)
        begin(state, task)


def resume_all(state: State) -> None:
    """Start again with the tasks whose gates had to wait for the base's check."""
    for task in [state.tasks[key] for key in state.in_phase["gating"]]:
        if task.attempt.effect is None and not shared_checks.waits(state, task):
            begin(state, task)


def on_merged(state: State, task: Task, effect: Merge, event: Merged) -> None:
    if event.amended:
        take_amended(state, task, event.amended)
    if not event.conflicts:
        task.gating.trial = Trial(effect.onto, event.commit, event.fingerprint)
        task.gating.files, task.gating.no_change = event.files[:LISTED], not event.files
        task.gating.guarded = guarded = event.guarded
        task.gating.thorough |= bool(guarded and (guarded.as_they_were or guarded.expected))
        # What the check does to a file on the base says nothing of the task's version of it.
        bar = task.gating.bar
        bar.rewritable = sorted(set(bar.rewritable) - set(event.files))
    if judge(state, task, TrialMerge(effect.onto, event)) and holds.base_is_known(state):
        _run_commands(state, task)


def take_amended(state: State, task: Task, commit: str) -> None:
    """The user has changed the task's branch, and what they left there is its work now."""
    for verifier in state.verifiers(task):
        if verifier.as_verifier.excused == task.commit:
            verifier.as_verifier.excused = commit
            state.touch(verifier)
    task.work.commit, task.work.contains = commit, None
    task.gating.by_hand = True
    if task.gating.waiver:
        task.gating.waiver.skips_commands = False  # They have not been tried on this commit.
    if task.plans:
        own = state.scopes[task.leads]
        own.tip = own.published = commit
        state.touch_scope(own)


def _run_commands(state: State, task: Task) -> None:
    trial, waiver = task.gating.trial, task.gating.waiver
    assert trial
    wanted = commands.for_task(state, task)
    check = commands.check(state, "gate", task, trial.commit, wanted, task.gating.bar)
    if waiver and waiver.skips_commands:
        on_checked(state, task, check, CheckResult())
    elif result := commands.cached(state, check, trial.fingerprint):
        on_checked(state, task, check, result, cached=True)
    elif shared_checks.may_share(state, task):
        state.scope_of(task).queue.append(task.key)
        state.touch_scope(state.scope_of(task))
        state.touch(task)
    else:
        task.attempt.effect = state.emit(check)


def check_alone(state: State, task: Task) -> None:
    """Take a task that has waited to share a check out of the queue, and give it its own."""
    scope, trial = state.scope_of(task), task.gating.trial
    scope.queue.remove(task.key)
    scope.suspects, scope.batch, task.gating.alone = 0, [], True
    state.touch_scope(scope)
    if trial and trial.onto == scope.tip:
        _run_commands(state, task)
        state.touch(task)
    else:
        begin(state, task)


def on_checked(
    state: State, task: Task, check: Check, result: CheckResult, *, cached: bool = False
) -> None:
    if not holds.base_is_known(state):
        return  # The commands have changed, and there is no bar for them yet.
    if check.purpose == "gate":
        task.gating.tests = commands.tests_of(result)
        if not judge(state, task, CommandResults(check, result, cached)):
            return
    if with_old_tests := changed_tests.next_check(state, task, check, result):
        task.attempt.effect = state.emit(with_old_tests)
    else:
        old = (check, result) if check.purpose == "old tests" else None
        _judge_test_changes(state, task, changed_tests.changes(state, task, old))


def _judge_test_changes(state: State, task: Task, changes: TestChanges) -> None:
    task.gating.test_changes = (changes.contested + changes.harmless)[: 2 * LISTED]
    if isinstance(task.part, CandidatePart):
        # The rest of the gates are for the one that is chosen.
        task.part.changes_tests, task.remark = bool(changes.contested), "passed its gates"
        tasks.move(state, task, "carry")
    elif judge(state, task, changes):
        tasks.move(state, task, "verify")
        if changes.contested and not task.gating.waives("tests"):
            changed_tests.refer(state, task)


def settle_verifying(state: State, task: Task) -> None:
    if task.plans and (state.unfinished[task.leads] or task.commit != state.scopes[task.leads].tip):
        begin(state, task)  # Work was added while it waited for a decision.
        return
    waits = not task.gating.waives("verifier")
    if waits and (tasks.stick_on_lost_need(state, task) or holds.outstanding(state, task)):
        return
    if judge(state, task, Verdicts(holds.judges(state, task))):
        if task.gating.by_hand and task.gating.waiver and not task.gating.waiver.used:
            task.gating.waiver = None  # The mend passes, so nothing has been overruled.
        tasks.move(state, task, "approve")


def overrule(state: State, task: Task, gates: list[str], words: str) -> None:
    """Take the task's commit through the gates again, and let it by where these refuse it."""
    earlier = task.gating.waiver or Waiver("")
    held = task.stuck.reason == "check" if task.stuck else task.phase == "gating"
    tasks.interrupt(state, task)
    waived = list(dict.fromkeys(earlier.gates + gates))
    task.gating.waiver = Waiver(words, waived, held or earlier.skips_commands)
    state.attention(words, task)
    for verifier in state.verifiers(task) if "verifier" in gates else ():
        verifier.as_verifier.excused = task.commit
        state.touch(verifier)
    if not task.spec.verifies:
        begin(state, task)
        return
    task.as_verifier.subject = state.target(task).commit
    if task.phase == "stuck":
        tasks.move(state, task, "judge")
    state.touch(task)
    state.touch(state.target(task))
