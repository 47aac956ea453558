"""A run's report, with what a person needs to act on it: what needs them, and what they can do."""

from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from baton.model.effects import Turn
from baton.model.run import Line, Question, RunStatus
from baton.model.state import State
from baton.model.task import Task
from baton.rules import inbox, tasks
from baton.views import words
from baton.views.report import LineReport, QuestionReport, Report, TaskReport
from baton.views.result import Result

Group = Literal["stuck", "moving", "waiting", "done", "stopped"]
Action = Literal["nudge", "accept", "respawn", "cancel"]

_GOAL_LENGTH = 300
_LINE_GROUPS: dict[str, Group] = {
    "active": "moving",
    "idle": "waiting",
    "paused": "stopped",
    "blocked": "stuck",
    "need_user": "stuck",
    "done": "done",
}


class TaskOverview(TaskReport, kw_only=True):
    goal: str
    # `why`, and who vouches for finished work.
    outcome: str
    group: Group
    # What is worth offering. The rules have the last word when one is tried.
    actions: list[Action]
    # When the turn in flight began.
    turn_started_at: float | None


class TrackNode(Struct):
    """One node of a line."""

    name: str
    owner: str
    task: str
    after: list[str]
    next_on_done: str | None


class LineOverview(LineReport, kw_only=True):
    group: Group
    # The nodes in the order of travel; then any that only a detour reaches.
    track: list[TrackNode]


class QuestionOverview(QuestionReport):
    # The words that are answers in themselves.
    choices: list[str]
    # The key of the task that it is about.
    task: str | None


class Card(Struct, rename="camel", kw_only=True):
    """A run in brief. Its size does not grow with the number of tasks."""

    slug: str
    shape: Literal["tree", "board"]
    title: str
    status: RunStatus
    result: Result
    live: bool
    # It has work left and no engine.
    stalled: bool
    andon: str | None
    started_at: float
    finished_at: float | None
    turns: int
    tokens: int | None
    cost_usd: float | None
    cost_estimated: bool
    uncounted_turns: int
    budget_usd: float | None
    # Tasks, or a board's lines, by group.
    counts: dict[Group, int]
    moving: list[TaskOverview]
    inbox: list[QuestionOverview]


class Overview(Struct):
    """`report` is `baton status --json`, with the fields above added to its parts."""

    card: Card
    report: Report


def _group(state: State, task: Task) -> Group:
    match task.phase:
        case "stuck":
            return "stuck"
        case "running" | "gating" | "landing":
            return "moving"
        case "done" | "judged":
            return "done"
        case "cancelled" | "dropped" | "carried":
            return "stopped"
    return "stuck" if task.plans and inbox.from_planner(state, task.key) else "waiting"


def _actions(state: State, task: Task) -> list[Action]:
    held = task.phase in ("stuck", "gating", "verifying")
    lost = task.phase in ("stuck", "cancelled") or (task.phase == "dropped" and task.dismissed)
    offered: dict[Action, bool] = {
        "nudge": not task.ended,
        "accept": held and tasks.can_accept(state, task),
        "respawn": lost and not tasks.out_of_attempts(task),
        "cancel": not task.ended,
    }
    return [action for action, possible in offered.items() if possible]


def _task(state: State, plain: TaskReport) -> TaskOverview:
    task = state.tasks[plain.key]
    effect = state.outbox.get(task.effect or "")
    return TaskOverview(
        **asdict(plain),
        goal=task.spec.scoped_goal[:_GOAL_LENGTH],
        outcome=words.outcome(plain),
        group=_group(state, task),
        actions=_actions(state, task),
        turn_started_at=effect.at if isinstance(effect, Turn) else None,
    )


def _line(line: Line, plain: LineReport) -> LineOverview:
    nodes = line.spec.nodes
    order = dict.fromkeys([*line.spec.onward(next(iter(nodes))), *nodes])
    track = [
        TrackNode(
            name,
            nodes[name].owner,
            nodes[name].task[:_GOAL_LENGTH],
            nodes[name].after,
            None if name == line.spec.end_node else nodes[name].next_on_done,
        )
        for name in order
    ]
    return LineOverview(**asdict(plain), group=_LINE_GROUPS[plain.status], track=track)


def _choices(state: State, question: Question) -> list[str]:
    if question.kind in ("agent", "branch", "pause", "setup"):
        return ["retry"]
    if question.kind != "decision":
        return []
    task = state.tasks[question.subject]
    offered = {
        "retry": not tasks.out_of_attempts(task),
        "accept": tasks.can_accept(state, task),
        "drop": task.scope is not None and not task.line,
    }
    return [word for word, possible in offered.items() if possible]


def _question(state: State, question: Question, plain: QuestionReport) -> QuestionOverview:
    about = plain.subject if question.kind in ("decision", "planner") else None
    if question.kind == "line":
        about = state.lines[question.subject].task
    return QuestionOverview(**asdict(plain), choices=_choices(state, question), task=about or None)


def of_run(state: State, report: Report, *, stalled: bool) -> Overview:
    """Fills in `report`, which must be the whole run's."""
    every = [_task(state, each) for each in report.tasks]
    lines = {name: _line(state.lines[name], each) for name, each in report.lines.items()}
    asked = [
        _question(state, *pair) for pair in zip(state.inbox.values(), report.inbox, strict=True)
    ]
    report.tasks, report.lines, report.inbox = [*every], {**lines}, [*asked]
    groups = [each.group for each in lines.values()] or [
        each.group for each in every if each.type != "planner"
    ]
    run = state.run
    card = Card(
        slug=report.slug,
        shape=report.shape,
        title=(report.summary or report.goal.removeprefix(f"{run.slug}:")).strip()[:_GOAL_LENGTH],
        status=report.status,
        result=report.result,
        live=report.live,
        stalled=stalled,
        andon=report.andon,
        started_at=report.started_at,
        finished_at=report.finished_at,
        turns=report.turns,
        tokens=report.tokens,
        cost_usd=report.cost_usd,
        cost_estimated=report.cost_estimated,
        uncounted_turns=report.uncounted_turns,
        budget_usd=max(run.config.budget_usd or 0, run.raised_limits.get("budget_usd", 0)) or None,
        counts=dict(Counter(groups)),
        moving=[each for each in every if each.group == "moving"],
        inbox=asked,
    )
    return Overview(card, report)
