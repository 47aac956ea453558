"""Groups: tasks that work side by side, and land together or not at all.

A member goes through its gates without the project's check, which it cannot pass alone, and waits
in `landing`. Baton adds one task for the group. When every member waits, that task puts their
commits together and takes them through the gates as one. Its repair is the integrating turn.
That turn can undo what a member's verifier passed, so each such verifier is repeated on its work.
However the group's task ends, its members end the same way.
"""

from msgspec.structs import replace

from baton.model.effects import Merge
from baton.model.events import Merged
from baton.model.plan import TaskSpec
from baton.model.replies import Handoff
from baton.model.state import State
from baton.model.task import Attempt, GroupPart, Reply, Task, VerifierPart, Work
from baton.patterns import matcher, problems
from baton.rules import attempts, gating, holds, tasks
from baton.rules.gates.finding import LandingResult


def settle(state: State, task: Task) -> None:
    """Keep the group's own task in step with the members. `task` is any one of them."""
    everyone = state.group_of(task)
    members = [t for t in everyone if not t.integrates and t.phase not in ("done", "dropped")]
    whole = holds.group_task(state, task)
    if whole is None and any(each.phase == "landing" for each in members):
        part, goal = GroupPart(task.group or ""), f"Make the parts of {task.group} work together."
        whole = tasks.add_ad_hoc(state, state.scope_of(task), f"group-{task.group}", goal, part)
        state.index(whole)
    if whole is None or tasks.is_landing_now(state, whole):
        return
    if whole.ended:
        _close(state, whole, members)
    elif not members:
        tasks.stop(state, whole, "drop", "its group has no tasks left")
    else:
        _follow(state, whole, members)


def _part(whole: Task) -> GroupPart:
    assert isinstance(whole.part, GroupPart)
    return whole.part


def _follow(state: State, whole: Task, members: list[Task]) -> None:
    part, spec = _part(whole), _entry(whole.spec, members)
    ready = {each.key: each.commit or "" for each in members if each.phase == "landing"}
    waits = whole.phase == "pending" or (whole.stuck and whole.stuck.reason == "dependency")
    if not waits and (len(ready) < len(members) or ready != part.members or spec != whole.spec):
        tasks.stop(state, whole, "drop", "")
        whole.remark = None
        tasks.move(state, whole, "retry")
    if spec != whole.spec:
        tasks.respecify(state, whole, spec)
    _repeat_verifiers(state, whole, members)
    if whole.phase != "pending" or whole.effect or len(ready) < len(members):
        return
    if ready != part.members or part.combined is None:
        _combine(state, whole, ready)
    elif whole.notes:
        tasks.move(state, whole, "unblock")
    else:
        gating.begin(state, whole)


def _repeat_verifiers(state: State, whole: Task, members: list[Task]) -> None:
    """Keep one verifier of the group's for each of its members', while it has integrated work."""
    part = _part(whole)
    integrated = not whole.ended and whole.phase != "pending" and whole.commit != part.combined
    wanted = {
        verifier.key: verifier
        for member in (members if integrated else ())
        for verifier in state.verifiers(member)
        if verifier.phase == "judged"
        and not (verifier.overruled or member.gating.waives("verifier"))
    }
    for key, repeat in [(key, state.tasks[each]) for key, each in part.repeated.items()]:
        if key not in wanted or wanted[key].specified_at > repeat.specified_at:
            tasks.drop(state, repeat, "the work that it was to verify has changed")
            del part.repeated[key]
            state.touch(whole)
    for key, verifier in wanted.items() if whole.phase == "verifying" else ():
        if key not in part.repeated and not whole.gating.waives("verifier"):
            stem, again = f"{verifier.spec.name}-again", VerifierPart(repeats=key)
            part.repeated[key] = tasks.add_verifier(state, whole, stem, verifier.spec, again).key
            state.touch(whole)


def _entry(spec: TaskSpec, members: list[Task]) -> TaskSpec:
    """The group may do whatever any of its members may."""
    specs = [each.spec for each in members]

    def union(lists: list[list[str]]) -> list[str]:
        return list(dict.fromkeys(item for each in lists for item in each))

    limited = not any(each.gating.waives("paths") for each in members)
    allowed, forbidden = [each.paths_allowed for each in specs], specs[0].paths_forbidden
    return replace(
        spec,
        depends_on=[each.name for each in specs],
        paths_allowed=union(allowed) if limited and all(allowed) else [],
        paths_forbidden=[
            p for p in forbidden if limited and all(p in s.paths_forbidden for s in specs)
        ],
        changes_tests=union([_leave_of(each, members) for each in members]),
        checks=union([each.spec.checks for each in members if not each.gating.waives("check")]),
    )


def _leave_of(member: Task, members: list[Task]) -> list[str]:
    """Its `changesTests`, or only its own files where that would cover others' changes."""
    unasked: set[str] = set()
    for other in members if member.spec.changes_tests else ():
        has_leave = matcher(other.spec.changes_tests)
        unasked.update(file for file in other.gating.files if not has_leave(file))
    covers = matcher(member.spec.changes_tests)
    if not any(map(covers, unasked)):
        return member.spec.changes_tests
    own = [file for file in member.gating.files if covers(file) and file not in unasked]
    return [file for file in own if not list(problems([file]))]


def _combine(state: State, whole: Task, ready: dict[str, str]) -> None:
    """Start afresh from the members' commits. An earlier integration stays on the task's branch."""
    part, scope = _part(whole), state.scope_of(whole)
    part.members, part.combined = ready, None
    # The members' reasons for changing tests are the group's.
    reasons = "\n".join(filter(None, (state.tasks[key].reply.tests_changed for key in ready)))
    attempt = Attempt(number=whole.attempt.number, usage=whole.usage)
    attempt.reply = Reply(handoff=Handoff(tests_changed=reasons))
    attempt.notes = [note for note in whole.notes if note.kind == "nudge"]
    attempts.release(state, whole.attempt)
    whole.attempts = [attempt]
    # It stays pending meanwhile, so that nothing can send it on without a commit.
    state.touch(whole)
    merge = Merge(task=whole.key, scope=scope.key, onto=scope.tip, commits=ready, keep=True)
    attempt.effect = state.emit(merge)


def on_combined(state: State, whole: Task, merge: Merge, event: Merged) -> None:
    part = _part(whole)
    part.base, part.combined, part.conflicts = merge.onto, event.commit, event.conflicts
    whole.attempt.work = Work(start=event.commit, commit=event.commit, contains=merge.onto)


def _close(state: State, whole: Task, members: list[Task]) -> None:
    part, scope = _part(whole), state.scope_of(whole)
    part.closed = True
    state.touch(whole)
    if whole.phase != "done":
        _repeat_verifiers(state, whole, [])
    for member in members:
        if whole.phase == "done" and member.key in part.members:
            gating.judge(state, member, LandingResult(scope.passed == scope.tip, scope.tests))
            tasks.move(state, member, "land")
        elif whole.phase == "cancelled":
            tasks.stop(state, member, "cancel", f"stopped with {whole.key}")
        elif whole.phase == "dropped":
            member.dismissed = whole.dismissed
            tasks.drop(state, member, f"stopped with {whole.key}")
        state.touch(member)
    if whole.phase == "cancelled":
        # The group gets a new task of this kind when its members are respawned.
        tasks.move(state, whole, "drop")
