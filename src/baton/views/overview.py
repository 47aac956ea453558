"""A run's report, with what a person needs to act on it: what needs them, and what they can do."""

from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from baton.model import events
from baton.model.effects import Turn
from baton.model.run import Line, Question, QuestionKind, RunStatus
from baton.model.state import State
from baton.rules import controls
from baton.rules.phrases import shortened
from baton.views import consequences, offers, questions, words
from baton.views.offers import Control
from baton.views.report import LineReport, QuestionReport, Report, TaskReport
from baton.views.result import Result, ResultState
from baton.views.states import GROUPS, Group, Word

_GOAL_LENGTH = 300
# For each kind of question: its title, and a hint for the answer if it takes words.
_KINDS: dict[QuestionKind, tuple[str, str | None]] = {
    "decision": ("{} needs a decision", "Guidance for another try"),
    "plan": ("The plan waits for your approval", "What a new plan should do differently"),
    "planner": ("{} asks", "Your answer"),
    "line": ("{} is waiting for you", "Your answer, for its next round"),
    "limit": ("The run has reached {}", "A higher number"),
    "agent": ("{} cannot work", None),
    "pause": ("{} is rate-limited", None),
    "red": ("The check fails", "Guidance for the worker that will mend it"),
    "branch": ("The branch is held up", None),
    "base": ("The base's new commits cannot be brought in", None),
    "setup": ("The run cannot start", None),
}
_RESULT_GROUPS: dict[ResultState, Group] = {
    "ready": "done",
    "merged": "done",
    "partly-merged": "done",
    "red": "failed",
}


class TaskOverview(TaskReport, kw_only=True):
    goal: str
    # `why`, and who vouches for finished work.
    outcome: str
    group: Group
    # When the turn in flight began.
    turn_started_at: float | None


class TrackNode(Struct):
    """One node of a line."""

    name: str
    owner: str
    task: str
    after: list[str]
    next_on_done: str | None
    place: Literal["passed", "current", "ahead"]


class LineOverview(LineReport, kw_only=True):
    group: Group
    # The nodes in the order of travel; then any that only a detour reaches.
    track: list[TrackNode]
    controls: list[Control]


class QuestionOverview(QuestionReport, kw_only=True):
    title: str
    # What is really asked, and then all the rest.
    lead: str
    details: str
    # For an answer in words, if it takes one.
    hint: str | None
    consequence: str
    answers: list[Control]
    # The key of the task that it is about.
    task: str | None


class Hold(Struct):
    """Something other than a question that keeps the whole run from going on."""

    title: str
    text: str
    group: Group
    control: Control


class NextStep(Struct):
    text: str
    command: str | None


class RunOutcome(Struct):
    """Where the result of a run that has come to rest is now, and what to do with it."""

    group: Group
    text: str
    steps: list[NextStep]
    # What was dropped, overruled or reverted on the way.
    exceptions: list[str]


class Card(Struct, rename="camel", kw_only=True):
    """A run in brief. Its size does not grow with the number of tasks."""

    slug: str
    shape: Literal["tree", "board"]
    title: str
    status: RunStatus
    state: Word
    group: Group
    result: Result
    outcome: RunOutcome | None
    checked: str
    live: bool
    # It has work left and no engine.
    stalled: bool
    andon: str | None
    started_at: float
    finished_at: float | None
    halted_at: float | None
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
    holds: list[Hold]
    controls: list[Control]


class Overview(Struct):
    """`report` is `baton status --json`, with the fields above added to its parts."""

    card: Card
    report: Report


def of_task(state: State, plain: TaskReport, line: LineReport | None) -> TaskOverview:
    """A line's present task stands for the line, whatever became of its last round."""
    task = state.tasks[plain.key]
    effect = state.outbox.get(task.effect or "") if plain.state == "working" else None
    if line and line.task == plain.key:
        cost = line.round_cost_usd
        plain = replace(plain, state=line.state, why=line.why, nudges=line.nudges, cost_usd=cost)
    return TaskOverview(
        **asdict(plain),
        goal=shortened(task.spec.scoped_goal, _GOAL_LENGTH),
        outcome=plain.why if line else words.outcome(plain),
        group=GROUPS[plain.state],
        turn_started_at=effect.at if isinstance(effect, Turn) else None,
    )


def _line(state: State, line: Line, plain: LineReport) -> LineOverview:
    nodes = line.spec.nodes
    track = [
        TrackNode(
            name,
            nodes[name].owner,
            shortened(nodes[name].task, _GOAL_LENGTH),
            nodes[name].after,
            None if name == line.spec.end_node else nodes[name].next_on_done,
            place,
        )
        for name, place in plain.places.items()
    ]
    return LineOverview(
        **asdict(plain),
        group=GROUPS[plain.state],
        track=track,
        controls=offers.for_line(state, line),
    )


def _question(state: State, question: Question, plain: QuestionReport) -> QuestionOverview:
    title, hint = _KINDS[question.kind]
    said, cause, details = questions.parts(state, question)
    if question.kind == "decision" and controls.why_no_retry(state, state.tasks[question.subject]):
        hint = None
    words_given = "" if question.kind == "limit" else "…"
    return QuestionOverview(
        **asdict(plain),
        title=title.format(question.subject or "The plan"),
        lead=said or cause,
        details=f"{cause}\n\n{details}".strip() if said else details,
        hint=hint,
        consequence=consequences.of(state, events.Answer(question.id, words_given)),
        answers=offers.for_question(state, question),
        task=questions.task_of(state, question),
    )


def _holds(state: State, report: Report) -> list[Hold]:
    found = []
    if report.state == "interrupted":
        text = "No new turn starts, and no work lands, until it is resumed."
        found.append(Hold("No engine is driving this run", text, "stuck", offers.resume(state)))
    if report.andon and report.status not in ("done", "cancelled"):
        clear = offers.andon(state, raised=False)
        found.append(Hold("The Andon is raised", report.andon, "failed", clear))
    return found


def _outcome(report: Report) -> RunOutcome | None:
    if report.status not in ("done", "cancelled"):
        return None
    steps = (step.partition(": ") for step in words.next_steps(report))
    exceptions = [
        f"{task.key}: {task.overruled or task.why}"
        for task in words.work(report)
        if task.overruled or task.state in ("dropped", "reverted")
    ]
    return RunOutcome(
        _RESULT_GROUPS.get(report.result.state, "stopped"),
        f"Result: {words.whereabouts(report)}",
        [NextStep(text, command or None) for text, _, command in steps],
        exceptions[:20] + [f"and {len(exceptions) - 20:,} more"] * (len(exceptions) > 20),
    )


def with_result(now: Overview, result: Result) -> Overview:
    """The overview, once git has said where the result is."""
    report = replace(now.report, result=result)
    return Overview(replace(now.card, result=result, outcome=_outcome(report)), report)


def of_run(state: State, report: Report) -> Overview:
    """Fills in `report`, which must be the whole run's."""
    every = [of_task(state, each, report.lines.get(each.line or "")) for each in report.tasks]
    lines = {name: _line(state, state.lines[name], each) for name, each in report.lines.items()}
    asked = [
        _question(state, *pair) for pair in zip(state.inbox.values(), report.inbox, strict=True)
    ]
    # Before a line's word replaces its task's: a planner that sleeps on its tree is not at work.
    moving = {each.key for each in report.tasks if GROUPS[each.state] == "moving"}
    report.tasks, report.lines, report.inbox = [*every], {**lines}, [*asked]
    counted = report.lines.values() if lines else words.work(report)
    run = state.run
    card = Card(
        slug=report.slug,
        shape=report.shape,
        title=shortened(report.summary or report.goal.removeprefix(f"{run.slug}:"), _GOAL_LENGTH),
        status=report.status,
        state=report.state,
        group=GROUPS[report.state],
        result=report.result,
        outcome=_outcome(report),
        checked=words.checked(report),
        live=report.live,
        stalled=report.state == "interrupted",
        andon=report.andon,
        started_at=report.started_at,
        finished_at=report.finished_at,
        halted_at=report.halted_at,
        turns=report.turns,
        tokens=report.tokens,
        cost_usd=report.cost_usd,
        cost_estimated=report.cost_estimated,
        uncounted_turns=report.uncounted_turns,
        budget_usd=max(run.config.budget_usd or 0, run.raised_limits.get("budget_usd", 0)) or None,
        counts=dict(Counter(GROUPS[each.state] for each in counted)),
        moving=[each for each in every if each.key in moving],
        inbox=asked,
        holds=_holds(state, report),
        controls=offers.for_run(state),
    )
    return Overview(card, report)
