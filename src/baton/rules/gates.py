"""Gates 1 to 3, and what happens to a task when any gate fails."""

from baton.model.effects import Check, Merge, Note
from baton.model.events import Checked, Merged
from baton.model.jobs import CheckResult, CommandRun
from baton.model.records import Evidence, Gate
from baton.model.run import Scope, Task, Trial
from baton.model.state import State
from baton.rules import decision_table, inbox, measurements, paths, tasks

MAX_REPAIRS = 2
FREE_CONFLICTS = 5
# Conflict markers are let through only by one who has been shown them.
OVERRULABLE = ["commit", "paths", "check", "measurement", "verifier"]
_LISTED = 50
_PASSES_KEPT = 1000


def begin(state: State, task: Task) -> None:
    """Start the gates by merging the task's commit with the tip."""
    if task.plans and state.unfinished[task.leads]:
        tasks.move(state, task, "asleep")  # work was added while it waited for a decision
        return
    if task.plans:
        task.commit = state.scopes[task.leads].tip
        # Its planner has moved on without them, and they can no longer be respawned.
        for key in [key for key in state.in_phase["cancelled"] if key in state.members[task.leads]]:
            tasks.move(state, state.tasks[key], "dropped")
    assert task.commit
    if "commit" not in task.waived and task.unlandable:
        tasks.stick(state, task, "commit", task.unlandable)
        return
    if "commit" not in task.waived and task.rejection is not None:
        fail(state, task, "commit", task.rejection)
        return
    scope, amendable = state.scope_of(task), task.phase == "stuck" and task.turns > 0
    task.gated_at = state.now
    task.trial = None
    tasks.move(state, task, "gating")
    examined = _commands(state, task) or task.spec.measurements or state.verifiers(task)
    task.effect = state.emit(
        Merge(
            task=task.key,
            scope=scope.key,
            onto=scope.tip,
            commits={task.key: task.commit},
            forward=task.contains == scope.tip,
            keep=bool(examined or state.check),
            amendable=amendable,
        )
    )


def begin_again(state: State, task: Task) -> None:
    """Its terms have changed while it was in the gates."""
    if not tasks.is_landing_now(state, task):
        tasks.interrupt(state, task)
        begin(state, task)


def on_merged(state: State, task: Task, effect: Merge, event: Merged) -> None:
    if event.amended:
        for verifier in state.verifiers(task):
            if verifier.excused == task.commit:
                verifier.excused = event.amended
                state.touch(verifier)
        task.commit, task.contains = event.amended, None
        if task.plans:
            own = state.scopes[task.leads]
            own.tip = own.published = event.amended
            state.scopes.put(own.key, own)
    if event.conflicts:
        fail_on_conflict(state, task, effect.onto, event.conflicts[task.key])
        return
    task.trial = Trial(effect.onto, event.commit, event.tree)
    task.files = event.files[:_LISTED]
    task.no_change = not event.files
    if event.markers and (task.turns or not task.sync) and "markers" not in task.waived:
        fail(state, task, "markers", "It leaves conflict markers in:", _list(event.markers))
    elif problems := _path_problems(state, task, event.files):
        fail(state, task, "paths", "It changes files outside its paths:", _list(problems))
    else:
        record(state, task, Evidence(gate="paths", commit="", result="passed", files=event.files))
        _start_checks(state, task, task.trial)


def _path_problems(state: State, task: Task, files: list[str]) -> list[str]:
    """A task is held to its own paths, and to those of every subplanner above it."""
    if task.sync or "paths" in task.waived:
        return []
    problems = paths.violations(files, task.spec.paths_allowed, task.spec.paths_forbidden)
    if not problems and task.scope:
        return _path_problems(state, state.tasks[task.scope], files)
    return problems


def _commands(state: State, task: Task) -> list[str]:
    if "check" in task.waived:
        return []
    choices = filter(None, (state.run.config.task_check, state.check))
    gating = [command for command in choices if command not in state.scope_of(task).red]
    return list(dict.fromkeys(gating[:1] + task.spec.checks))


def _start_checks(state: State, task: Task, trial: Trial) -> None:
    commands = _commands(state, task)
    measured = [] if "measurement" in task.waived else task.spec.measurements
    # All or none: one command may build what the next needs.
    if not measured and all(has_passed(state, trial.tree, command) for command in commands):
        for command in commands:
            record(state, task, Evidence(gate="check", commit="", result="cached", subject=command))
        tasks.move(state, task, "verifying")
        return
    task.effect = state.emit(
        Check(
            task=task.key,
            scope=task.scope or "",
            purpose="gate",
            commit=trial.commit,
            tree=trial.tree,
            commands=commands,
            measurements=measured,
        )
    )


def on_checked(state: State, task: Task, effect: Check, event: Checked) -> None:
    for run in event.result.runs:
        if run.code == 0:
            record(state, task, evidence_of(run, "check"))
    if failed := first_failure(event.result):
        fail(state, task, "check", describe(failed), failed.output, failed.command)
        return
    claims = (task.handoff and task.handoff.measurements) or []
    mismatches = []
    for each in effect.measurements:
        value = event.result.values.get(each.name)
        if value is None:
            mismatches.append(f"{each.name}: `{each.command}` gave no value.")
        elif problem := measurements.mismatch(each, claims, value):
            mismatches.append(problem)
        else:
            subject = f"{each.name} = {value}"
            record(
                state,
                task,
                Evidence(gate="measurement", commit="", result="passed", subject=subject),
            )
    if mismatches:
        fail(state, task, "measurement", "Its measurements do not hold:", _list(mismatches))
    else:
        tasks.move(state, task, "verifying")


def first_failure(result: CheckResult) -> CommandRun | None:
    return result.setup_failure or next((run for run in result.runs if run.code), None)


def describe(run: CommandRun) -> str:
    return f"`{run.command}` failed with exit code {run.code}."


def evidence_of(run: CommandRun, gate: Gate) -> Evidence:
    return Evidence(
        gate=gate,
        commit="",
        result="flaky" if run.flaky else "passed",
        subject=run.command,
        output=run.output,
        seconds=run.seconds,
    )


def record(state: State, task: Task, evidence: Evidence) -> None:
    evidence.task = task.key
    evidence.commit = task.commit or ""
    state.record(evidence)


def _pass_key(state: State, tree: str, command: str) -> str:
    return repr((tree, state.setup, command))


def has_passed(state: State, tree: str, command: str) -> bool:
    return bool(tree) and _pass_key(state, tree, command) in state.passes


def remember_passes(state: State, event: Checked) -> None:
    for run in event.result.runs:
        if run.code == 0:
            state.passes.put(_pass_key(state, event.tree, run.command), True)
        if run.flaky:
            state.attention(f"flaky: `{run.command}` failed, then passed on the same tree")
    while len(state.passes) > _PASSES_KEPT:
        state.passes.remove(next(iter(state.passes)))


def fail_on_conflict(state: State, task: Task, tip: str, files: list[str]) -> None:
    # Nobody is to blame for a tip that moved under them.
    seen = state.scopes[task.leads].synced if task.plans else [task.contains]
    free = tip not in seen and task.strike("conflict") <= FREE_CONFLICTS
    fail(
        state, task, "conflict", "It conflicts with the result branch in:", _list(files), free=free
    )


def fail(
    state: State,
    task: Task,
    gate: Gate,
    summary: str,
    output: str = "",
    subject: str = "",
    *,
    free: bool = False,
    reply: str | None = None,
) -> None:
    """Send the task back to its agent with the evidence, while it has repairs left."""
    text = f"{summary}\n{output}".strip()
    record(
        state, task, Evidence(gate=gate, commit="", result="failed", subject=subject, output=text)
    )
    note = Note("claim" if gate == "measurement" else "repair", text, about=gate, reply=reply)
    if gate != "measurement":
        task.refresh = not task.spec.open_pr or gate in ("conflict", "landing")
    if task.returned and not decision_table.completes(task.returned):
        task.notes = [*task.notes, note]
        tasks.note_fault(state, task, text, "The next round continues from this commit.")
        tasks.move(state, task, "carried")
    elif gate == "measurement" and not task.plans:
        if task.strike("claim") > 1:
            tasks.stick(state, task, gate, text)
        else:
            tasks.queue(state, task, note)
    elif task.repairs >= MAX_REPAIRS and not free:
        tasks.stick(state, task, gate, f"After {MAX_REPAIRS} repairs, a gate still fails. {text}")
    else:
        task.repairs += not free
        state.attention(f"sent back for a repair ({gate}): {inbox.gist(text)}", task)
        tasks.note_fault(state, task, text, "The round was sent back for a repair.")
        if task.plans:
            _reopen_subplanner(state, task, note)
        else:
            tasks.queue(state, task, note)


def _reopen_subplanner(state: State, planner: Task, note: Note) -> None:
    """It wakes with the evidence once its parent's tip has landed on its branch."""
    planner.notes = [*planner.notes, note]
    tasks.move(state, planner, "asleep")
    bring_in_parent(state, planner)


def bring_in_parent(state: State, planner: Task) -> bool:
    """Have a subplanner's branch catch up with its parent's, if it is behind."""
    own, parent = state.scopes[planner.leads], state.scope_of(planner)
    members = (state.tasks[key] for key in state.members[own.key])
    merged = (t.start for t in members if t.sync and t.phase not in ("cancelled", "dropped"))
    if behind := parent.tip not in (own.base, *merged):
        # The merge may be what breaks the check, and the subplanner has to see that tree.
        own.red = project_checks(state)
        sync(state, own, parent.tip, parent.branch)
    return behind


def project_checks(state: State) -> list[str]:
    return list(dict.fromkeys(filter(None, (state.check, state.run.config.task_check))))


def sync(state: State, scope: Scope, commit: str, source: str) -> Task:
    """Land someone else's commit like a worker's. An agent starts only if a gate fails."""
    goal = (
        f"Bring the new commits of {source} into {scope.branch}. Baton has merged the two in "
        "this checkout. Make the result work, keeping the intent of both sides."
    )
    task = tasks.add_ad_hoc(state, scope, "sync", goal)
    task.sync, task.commit, task.start = True, commit, commit
    scope.synced = [*scope.synced, commit]
    state.scopes.put(scope.key, scope)
    begin(state, task)
    return task


def overrule(state: State, task: Task, waived: list[str], words: str) -> None:
    """Take the task's commit through the gates again, without the waived ones."""
    tasks.interrupt(state, task)
    task.waived = list(dict.fromkeys(task.waived + waived))
    task.overruled = words
    state.attention(words, task)
    for gate in ("paths", "check", "measurement", "verifier"):
        if gate in waived:
            record(state, task, Evidence(gate=gate, commit="", result="overruled", output=words))
    for verifier in state.verifiers(task) if "verifier" in waived else ():
        verifier.excused = task.commit
        state.touch(verifier)
    if task.spec.verifies:
        task.subject = state.target(task).commit
        tasks.move(state, task, "judged")
    else:
        begin(state, task)


def _list(items: list[str]) -> str:
    more = [f"and {len(items) - _LISTED} more"] if len(items) > _LISTED else []
    return "\n".join(f"- {item}" for item in items[:_LISTED] + more)
