"""Finding out whether a commit has changed what it is judged by, and who is to judge that.

A commit that touches existing tests is checked a second time, with the tests as they were. What
that run, the results of each test and the guarded files show goes to the `tests` gate.

An edit that the old tests survive lands with nobody judging it, and may have weakened them. So
later commits are also checked with the tests as they were before such edits.
"""

from textwrap import shorten

from baton.model.effects import Check
from baton.model.jobs import CheckResult
from baton.model.plan import TaskSpec
from baton.model.run import Notice, Scope
from baton.model.state import State
from baton.model.tallies import Bar, GuardReport
from baton.model.task import PatchPart, Task, VerifierPart
from baton.rules import commands, faults, tasks
from baton.rules.gates.finding import TestChanges

_REASON_SHOWN = 1000


def is_answerable(task: Task) -> bool:
    """A subplanner's tasks were each judged as they landed, and a given commit is the user's."""
    if task.spec.group:
        return False  # Its group is judged whole.
    return task.as_planner.began_elsewhere if task.plans else bool(task.turns or not task.given)


def next_check(state: State, task: Task, last: Check, ran: CheckResult) -> Check | None:
    """The next check with older tests, if it can tell anything that is not known yet."""
    guarded, tests = task.gating.guarded, task.gating.tests
    if not guarded or guarded.settings or guarded.removed:
        return None
    if last.purpose == "gate" and guarded.as_they_were:
        # A task's own command may name a test that it adds, which is not there as they were.
        added = [path for path in task.gating.files if path not in guarded.edited]
        own = [each for each in task.spec.checks if not any(path in each for path in added)]
        commit, wanted = guarded.as_they_were, commands.of_project(state)[:1] + own
    elif guarded.as_they_began not in (None, last.commit) and not _fault(state, task, last, ran):
        commit, wanted = guarded.as_they_began or "", commands.of_project(state)
    else:
        return None
    telling = [run for run in ran.runs if not run.code or (run.comparison and run.comparison.tally)]
    chosen = [run for run in telling if run.command in wanted]
    if not chosen:
        return None
    bar = Bar(red=[run.command for run in chosen if run.code], tests=tests.tally if tests else None)
    wanted = [run.command for run in chosen]
    return commands.check(state, "old tests", task, commit, wanted, bar)


def _fault(state: State, task: Task, check: Check, result: CheckResult) -> faults.Fault | None:
    """Older tests cannot cover newer code, so a coverage floor does not count against them.

    It does where the task's own edits are in question, as the check may have stopped before those.
    """
    fault, guarded = faults.first(state, check, result), task.gating.guarded or GuardReport()
    own_edits = guarded.edited and check.commit != guarded.as_they_began
    return None if fault and not own_edits and faults.lacks_only_coverage(fault.run) else fault


def changes(state: State, task: Task, old: tuple[Check, CheckResult] | None) -> TestChanges:
    """`old` is the check with the tests as they were, if there was one, and its result."""
    if not is_answerable(task):
        return TestChanges([], "", [])
    guarded, tests = task.gating.guarded or GuardReport(), task.gating.tests
    fault = _fault(state, task, *old) if old else None
    contested = [f"{path} changes how the project is checked" for path in guarded.settings]
    contested += [f"{path} is deleted" for path in guarded.removed]
    harmless = [
        f"{path} is changed by hand"
        if path in task.gating.users_files
        else f"{path} is changed, as the plan allows"
        for path in guarded.allowed
    ]

    lost = [f"{name} is skipped or gone" for name in (tests.lost if tests else [])]
    # If putting the other old files back brings tests back, the plan does not explain their loss.
    then = commands.tests_of(old[1]) if old else None
    regained = then and then.tally and then.earlier and then.tally.total > then.earlier.total
    is_expected = guarded.expected and not regained
    if lost and is_expected and isinstance(task.part, PatchPart) and task.part.reverts:
        lost = [f"tests are gone with the work of {task.part.reverts}, which it takes out"]
    (harmless if is_expected else contested).extend(lost)

    edited = [path for path in guarded.edited if path not in guarded.settings]
    if fault:
        contested += [f"{path} is edited" for path in edited]
        earlier = old and old[0].commit == guarded.as_they_began
        when = " before earlier tasks edited them" if earlier else ""
        contested.append(f"the check fails with the tests as they were{when}")
    elif old:
        harmless += [f"{path} is edited, and its old tests still pass" for path in edited]
    else:
        untried = contested if commands.of_project(state) else harmless
        untried.extend(f"{path} is edited" for path in edited)
    return TestChanges(contested, fault.text if fault else "", harmless)


def refer(state: State, task: Task) -> None:
    """Add a verifier to judge the changes of this one commit."""
    goal = f"Judge the changes that {task.spec.name} makes to tests and checks."
    part = VerifierPart(judges_tests_of=task.key)
    judge = tasks.add_verifier(state, task, "judge-tests", TaskSpec("", "verifier", goal), part)
    task.gating.referred_to = judge.key


def settle_referral(state: State, task: Task) -> None:
    """Keep a task and the verifier that judges its changes in step."""
    judge = state.tasks[task.gating.referred_to or ""]
    awaits_judge = task.stuck is not None and task.stuck.reason == "dependency"
    if task.phase == "verifying" and judge.phase == "dropped":
        text = faults.listing("Nobody has judged these changes:", task.gating.test_changes)
        tasks.stick(state, task, "tests", text)
    elif task.phase in ("verifying", "landing") or awaits_judge:
        return
    task.gating.referred_to = None
    if judge.phase == "judged":
        tasks.move(state, judge, "retire")
    else:
        tasks.drop(state, judge, "its commit is no longer to be judged")


def on_landed(state: State, task: Task) -> None:
    """Have the summary name each change, with who agreed to it."""
    gating = task.gating
    agreed = gating.referred_to or (gating.waives("tests") and "a decision")
    lines = list(gating.test_changes)
    if lines and agreed:
        lines[0] += f" (accepted by {agreed})"
        if reason := shorten(task.reply.tests_changed, _REASON_SHOWN, placeholder=" …"):
            lines.append(f"its author's reason: {reason}")
    for line in lines:
        state.notice(Notice("tests changed", line, task.key))


def before_move(state: State, scope: Scope) -> None:
    """Note which tests hold later work, as the scope's batch is about to become its tip."""
    batch = [state.tasks[key] for key in scope.batch]
    if any(_renews_tests(state, task) for task in batch):
        scope.before_edits, scope.tests_renewed = None, True
    elif any(_edits_tests(state, task) for task in batch):
        scope.before_edits = scope.before_edits or scope.tip


def _renews_tests(state: State, task: Task) -> bool:
    """What someone has agreed to, or has come from the user, may rightly fail older tests."""
    gating = task.gating
    if task.plans and state.scopes[task.leads].tests_renewed:
        return True
    allowed = gating.guarded and gating.guarded.allowed
    overruled = gating.waiver and (gating.waives("tests") or gating.waiver.skips_commands)
    return bool(allowed or gating.referred_to or overruled or task.given)


def _edits_tests(state: State, task: Task) -> bool:
    below = task.plans and state.scopes[task.leads].before_edits
    return bool(below or (task.gating.guarded and task.gating.guarded.edited))
