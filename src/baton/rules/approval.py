"""Approval: the root planner's first plan or board stays a draft until the user agrees to it.

A draft makes no tasks and no lines, and its commands are not run, so there is nothing to hold back.
"""

import re

from msgspec.structs import replace

from baton.errors import BatonError
from baton.model.board import Board
from baton.model.effects import Note
from baton.model.plan import Plan
from baton.model.state import State
from baton.model.task import ROOT, Task
from baton.rules import boards, drafts, inbox, plans, tasks

# These are surely not guidance for a new plan, and not clearly approval either.
_UNCLEAR = re.compile(r"|approved|y(es)?|no?|ok(ay)?|go|lgtm|accept|retry|drop")


def is_needed(state: State, planner: Task) -> bool:
    wanted = state.run.options.approve or state.run.config.approve or has_draft(state)
    if not wanted or planner.scope is not None or state.root.approved or state.lines:
        return False
    return all(task.ad_hoc for task in state.members_of(""))


def has_draft(state: State) -> bool:
    return bool(state.root.draft_plan or state.root.draft_board)


def without_commands(state: State, plan: Plan) -> Plan:
    """A plan that only asks questions is not shown, so its commands wait for the first draft."""
    kept = state.root.plan
    state.root.plan = replace(kept, setup=plan.setup or kept.setup, check=plan.check or kept.check)
    return replace(plan, setup=state.setup, check=state.check)


def propose(state: State, planner: Task, draft: Plan | Board) -> None:
    if isinstance(draft, Plan):
        # The rest is the operator's to say, as in any plan of a planner's.
        own = ("summary", "acceptance_criteria", "tasks", "questions")
        kept = state.root.plan
        draft = replace(
            kept,
            setup=draft.setup or kept.setup,
            check=draft.check or kept.check,
            **{name: getattr(draft, name) for name in own},
        )
    _keep(state, draft)
    tasks.move(state, planner, "sleep")
    # A draft holds no decisions, so those on tasks that the user has added are left to the user.
    for task in state.unfinished_in(""):
        if task.stuck:
            task.stuck.escalated = True
            state.touch(task)


def discard(state: State) -> None:
    _keep(state, None)


def _keep(state: State, draft: Plan | Board | None) -> None:
    state.root.draft_plan = draft if isinstance(draft, Plan) else None
    state.root.draft_board = draft if isinstance(draft, Board) else None
    state.touch_scope(state.root)


def edit(state: State, draft: Plan | Board) -> None:
    """The user's edit replaces the draft. It is no approval, since editors save work half done."""
    if draft in (state.root.draft_plan, state.root.draft_board):
        return
    _keep(state, draft)
    if isinstance(draft, Plan):
        _take_own_fields(state, draft)
    planner = state.tasks[ROOT]
    if planner.phase == "running":
        tasks.steer(state, planner, Note("redraft", drafts.describe(state)))
    state.touch(planner)
    state.attention("the draft has been edited, and still waits to be approved")


def _take_own_fields(state: State, draft: Plan) -> None:
    """The goal and the other fields that are the user's outlast any draft."""
    thread = state.root.plan.slack_kickoff_ref  # It may have been opened since the draft was made.
    state.root.plan = replace(draft, tasks=[], questions=[], slack_kickoff_ref=thread)


def settle(state: State, planner: Task) -> None:
    """Ask for as long as the planner sleeps on its draft, and only that long."""
    asked = inbox.asked(state, "plan", ROOT)
    if not (has_draft(state) and planner.phase == "asleep" and not planner.notes):
        inbox.withdraw(state, "plan", ROOT)
    elif asked:
        inbox.reword(state, asked, drafts.question(state))
    else:
        inbox.ask(state, "plan", ROOT, drafts.question(state))


def answer(state: State, text: str) -> None:
    word, planner = text.lower().strip("`.! "), state.tasks[ROOT]
    if _UNCLEAR.fullmatch(word):
        raise BatonError(
            "Answer `approve` to start the work, or say what a new plan should do differently. "
            f"`baton kill {state.run.slug}` gives the run up."
        )
    if word != "approve":
        tasks.steer(state, planner, Note("answer", text, about=drafts.HEADING))
        return
    if state.refused_edit:
        raise BatonError(f"{state.refused_edit}\nMend your edit, then approve.")
    root = state.root
    plan, board = root.draft_plan, root.draft_board
    discard(state)
    root.approved = True
    if board:
        boards.apply(state, board)
        tasks.move(state, planner, "sign off")
    elif plan:
        _take_own_fields(state, plan)
        plans.apply(state, root, plan, by_planner=True)
        state.touch(planner)
