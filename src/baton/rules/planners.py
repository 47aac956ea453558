"""A planner's life: it plans, sleeps until there is something to decide, and signs off."""

from msgspec.structs import replace

from baton.model.effects import Note, Turn
from baton.model.events import TurnEnded
from baton.model.plan import Plan
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task
from baton.rules import (
    approval,
    boards,
    commands,
    gating,
    holds,
    inbox,
    plans,
    replies,
    syncing,
    tasks,
)

MAX_INVALID_PLANS = 3
MAX_IDLE_WAKES = 4
_NO_PROGRESS = (
    f"The planner has been woken {MAX_IDLE_WAKES} times in a row, and nothing has landed meanwhile."
)
# A slug becomes a file name.
_LONGEST_SLUG = 200


def open_scope(state: State, planner: Task, start: str) -> None:
    """Give a subplanner its own plan and result branch, at its first turn."""
    parent = state.scope_of(planner)
    slug = f"{parent.slug}--{planner.spec.name}"
    if len(slug) > _LONGEST_SLUG:
        slug = f"{slug[: _LONGEST_SLUG - 10]}-{planner.number}"
    plan = replace(
        parent.plan,
        goal=planner.spec.scoped_goal,
        root_slug=slug,
        base_branch=planner.branch,
        summary=None,
        acceptance_criteria=planner.spec.acceptance,
        self_agent_id=state.agent_id(planner),
        schema=None,
        setup=None,
        check=None,
        decisions=[],
    )
    scope = Scope(
        key=planner.key,
        slug=slug,
        branch=planner.branch,
        base=start,
        tip=start,
        plan=plan,
        planner=planner.key,
        depth=parent.depth + 1,
        # A line's tree may begin with work that failed its gates.
        red=commands.of_project(state) if planner.line and start != parent.tip else parent.red,
        tests=parent.tests if start == parent.tip else None,
        before_edits=parent.before_edits if start == parent.tip else None,
        publish=False,
        unresolved=start == planner.spec.starting_ref,
    )
    planner.as_planner.began_elsewhere = start != parent.tip
    state.touch_scope(scope)


def on_turn_started(state: State, planner: Task, start: str, notes: list[Note]) -> list[Note]:
    """Returns the news that the turn is to be given."""
    if planner.leads not in state.scopes or state.scopes[planner.leads].unresolved:
        open_scope(state, planner, start)
    planner.as_planner.signing_off = False
    # A planner that corrects its draft gets that draft back, and not a fresh copy of the plan.
    if not any(note.kind == "invalid" for note in notes):
        planner.as_planner.briefed_at = state.now
    return collect_news(state, planner)


def collect_news(state: State, planner: Task) -> list[Note]:
    """What has become of its tasks since it was last told. Each piece of news is taken once."""
    news = []
    for key in state.untold.pop(planner.leads, {}):
        task = state.tasks[key]
        task.told = True
        state.tasks.put(key, task)
        if task.stuck:
            news.append(Note("decision", task.stuck.text, about=key, reply=task.reply.turn_id))
        else:
            news.append(Note("handoff", about=key, reply=task.reply.turn_id))
    return news


def settle_pending(state: State, task: Task) -> None:
    """Like a worker, a subplanner that is tried again first gets what has landed above it."""
    tasks.settle_pending(state, task)
    own = state.scopes.get(task.key) if task.phase == "queued" else None
    if own and not own.unresolved and syncing.bring_in_parent(state, task):
        tasks.move(state, task, "sleep")


def settle_asleep(state: State, planner: Task) -> None:
    untold = state.untold[planner.leads]
    if planner.scope is None and approval.has_draft(state):
        if planner.notes:
            tasks.move(state, planner, "wake")
        return
    if planner.as_planner.signing_off and not (
        state.unfinished[planner.leads] or untold or planner.notes
    ):
        if holds.base_is_known(state):
            _sign_off(state, planner, state.scopes[planner.leads])
        return
    unhappy = (*state.in_phase["stuck"], *state.in_phase["cancelled"])
    urgent = any(key in untold for key in unhappy) or any(
        note.kind in ("answer", "nudge", "reminder") for note in planner.notes
    )
    if any(note.kind == "retry" for note in planner.notes):
        urgent = not holds.catching_up(state, planner)
    settled = not state.unfinished[planner.leads]
    if urgent or (settled and (untold or not inbox.from_planner(state, planner.key))):
        _wake(state, planner)


def _wake(state: State, planner: Task) -> None:
    """Wake it, unless that has stopped leading anywhere. Then it sleeps until a person answers."""
    part, tip = planner.as_planner, state.scopes[planner.leads].tip
    asked = [q for q in inbox.from_planner(state, planner.key) if q.text.startswith(_NO_PROGRESS)]
    if tip != part.idle_tip or any(n.kind in ("answer", "nudge", "retry") for n in planner.notes):
        part.idle_wakes, part.idle_tip = 0, tip
        for question in asked:
            inbox.close(state, question)
    if part.idle_wakes < MAX_IDLE_WAKES:
        part.idle_wakes += 1
        tasks.move(state, planner, "wake")
    elif not asked:
        below = state.unfinished_in(planner.leads)
        why = [f"- {task.key}: {inbox.gist(task.stuck.text)}" for task in below if task.stuck]
        advice = "Answer with guidance for the planner, and it goes on."
        inbox.ask(state, "planner", planner.key, "\n".join([_NO_PROGRESS, *why[:5], "", advice]))


def on_turn_ended(state: State, planner: Task, turn: Turn, event: TurnEnded) -> None:
    scope = state.scopes[planner.leads]
    if scope.lacks_branch:
        # Its branch can be made now.
        scope.base = scope.tip = event.start
        scope.publish, scope.unresolved = True, False
        state.touch_scope(scope)
    elif scope.key and event.start not in (turn.start, scope.tip):
        syncing.add(state, scope, event.start, "its owner")
    plan = event.plan and plans.with_users_edits(
        state, scope, event.plan, planner.as_planner.briefed_at
    )
    problems = event.problems or (_problems(state, planner, plan) if plan else [])
    if problems:
        _send_back(state, planner, turn, problems)
        return
    planner.strikes.invalid_plans = 0
    if approval.is_needed(state, planner):
        if draft := event.board or (
            plan and plan.tasks and plans.within_mandate(state, scope, plan)
        ):
            approval.propose(state, planner, draft)
            return
        approval.discard(state)
        plan = plan and approval.without_commands(state, plan)
    if event.board:
        boards.apply(state, event.board)
        tasks.move(state, planner, "sign off")
        return
    assert plan
    plans.apply(state, scope, plans.within_mandate(state, scope, plan), by_planner=True)
    _chase_decisions(state, planner, turn)
    if (
        state.unfinished[scope.key]
        or state.untold[scope.key]
        or planner.notes
        or inbox.from_planner(state, planner.key)
    ):
        tasks.move(state, planner, "sleep")
    else:
        _sign_off(state, planner, scope)


def _problems(state: State, planner: Task, plan: Plan) -> list[str]:
    scope = state.scopes[planner.leads]
    asks = set(plan.questions) - set(scope.asked) or inbox.from_planner(state, planner.key)
    gives_up = planner.reply.handoff and planner.reply.handoff.status in ("partial", "blocked")
    members = state.members_of(scope.key)
    if plan.tasks or asks or gives_up or any(task.phase == "done" for task in members):
        return plans.planner_problems(state, scope, plan)
    return ["$.tasks: publish at least one task, ask a question, or hand off as blocked"]


def _send_back(state: State, planner: Task, turn: Turn, problems: list[str]) -> None:
    text = "\n".join(f"- {problem}" for problem in problems)
    replies.repeat_notes(planner, [note for note in turn.notes if note.kind != "invalid"])
    planner.strikes.invalid_plans += 1
    if planner.strikes.invalid_plans >= MAX_INVALID_PLANS:
        tasks.stick(state, planner, "plan", f"Its plan is still not valid.\n{text}")
    else:
        tasks.move(state, planner, "again", Note("invalid", text))


def _chase_decisions(state: State, planner: Task, turn: Turn) -> None:
    """A decision that is left open gets one reminder, and then goes to the inbox."""
    for note in turn.notes:
        task = state.tasks.get(note.about) if note.kind in ("decision", "reminder") else None
        if task is None or task.stuck is None or not task.told:
            continue
        if task.stuck.reason == "dependency" and not tasks.lost_need(state, task):
            continue
        if note.kind == "reminder":
            task.stuck.escalated = True
            state.touch(task)
        elif not inbox.from_planner(state, planner.key):
            planner.notes.append(Note("reminder", task.stuck.text, about=task.key))
    if not inbox.from_planner(state, planner.key):
        return
    # The planner asked the user, so it is shown its open decisions again with the answer.
    planner.attempt.notes += [
        replace(note, seen=True)
        for note in turn.notes
        if note.kind == "decision" and state.tasks[note.about].stuck
    ]


def _sign_off(state: State, planner: Task, scope: Scope) -> None:
    status = planner.reply.handoff.status if planner.reply.handoff else None
    planner.work.commit, planner.work.contains = scope.tip, None
    planner.as_planner.signing_off = False
    if status is None:
        replies.ask_to_restate(state, planner, "It has no readable `## Status`.")
    elif status != "success":
        tasks.stick(state, planner, "status", f"It handed off as {status}.")
    elif planner.scope is not None:
        planner.gating.waiver = None
        gating.begin(state, planner)
    elif not holds.base_is_known(state):
        planner.as_planner.signing_off = True
        tasks.move(state, planner, "sleep")
    elif text := holds.why_red(state):
        if planner.strikes.red_tip != scope.tip:
            planner.strikes.red_tip = scope.tip
            tasks.another_turn(state, planner, Note("red", text))
        else:
            tasks.stick(state, planner, "red", text)
    else:
        tasks.move(state, planner, "sign off")
