"""Where a run stands, as plain data. Every front shows these."""

from typing import Literal

from msgspec import Struct

from baton.model.agent import Usage
from baton.model.effects import Note
from baton.model.plan import TaskStatus
from baton.model.run import Line, Notice, QuestionKind, RunStatus, Scope
from baton.model.state import State
from baton.model.task import Phase, Task, VerifierPart
from baton.rules import promises, waits
from baton.rules.faults import progress
from baton.rules.holds import objects, reached_result
from baton.rules.inbox import gist
from baton.views import assurance, result, states
from baton.views.assurance import Source, Statement
from baton.views.result import Result
from baton.views.states import Word

Place = Literal["passed", "current", "ahead"]
LineStatus = Literal["active", "idle", "blocked", "need_user", "paused", "done"]


class TaskReport(Struct, rename="camel", kw_only=True):
    """One task. `status` is as in state.json; `phase` is finer. People see `state` and `why`."""

    key: str
    name: str
    type: str
    role: str
    # The key of the planner above it.
    parent: str | None
    status: TaskStatus
    phase: Phase
    state: Word
    why: str
    # The messages that wait for its next turn.
    nudges: list[str] = []
    branch: str
    commit: str | None
    depends_on: list[str]
    agent_id: str
    agent: str | None
    model: str | None
    host: str | None
    # The turn in flight, or else the last one.
    run_id: str | None
    turns: int
    attempts: int
    repairs: int
    verification: str | None
    # Who said so, what each agent has said, and the commands that Baton saw pass on `commit`.
    verification_by: Source | None
    statements: list[Statement]
    commands_passed: list[str]
    # All of that in words.
    assurance: str
    failure_mode: str | None
    # Its work is on the run's result branch, and not only on a subplanner's.
    landed: bool
    # The user has since taken it out again.
    reverted: bool = False
    no_change: bool
    overruled: str | None
    ad_hoc: bool
    lands_with: str | None = None
    # Baton added it as a candidate, a judge or the whole of a group.
    auxiliary: bool = False
    line: str | None
    pr_number: int | None
    started_at: float | None
    finished_at: float | None
    # It has not finished, but has stood still since then. A clock stops here.
    halted_at: float | None = None
    tokens: int | None
    cost_usd: float | None
    cost_estimated: bool = False
    uncounted_turns: int = 0


class LineReport(Struct, kw_only=True):
    """One line. Its keys are spelt as in board.toml."""

    status: LineStatus
    state: Word
    goal: str
    round: int
    current_node: str
    end_node: str | None
    nodes: list[str]
    nodes_done: list[str]
    nodes_remaining: list[str]
    next_role: str | None
    why: str
    nudges: list[str] = []
    task: str | None
    # Of the present round or the last. Its task's own cost is that of all of them.
    round_cost_usd: float | None = None
    # Each node in the order of travel; then any that only a detour reaches.
    places: dict[str, Place] = {}


class QuestionReport(Struct, rename="camel"):
    """One entry of the inbox."""

    id: str
    question: str
    kind: QuestionKind
    # The task, line, agent or limit that it is about.
    subject: str
    run: str
    asked_at: float
    # What its agent asks, or why it stopped, in its own words. Empty if Baton is asking.
    agent_says: str = ""


class NoticeReport(Struct):
    """A change to tests or checks that has landed, a flake, or something else about the checks."""

    kind: Literal["tests changed", "flaky", "checks"]
    text: str
    task: str | None


class TestsReport(Struct, rename="camel"):
    """The tests of the project's check on the tip. Skipped ones are left out."""

    passed: int
    total: int
    passed_on_base: int | None
    # In words: "412 of 471 tests pass, up from 230".
    progress: str


class Report(Struct, rename="camel", kw_only=True):
    """A whole run. Cost and tokens are None where no agent has reported any."""

    slug: str
    shape: Literal["tree", "board"]
    goal: str
    summary: str | None
    dispatcher: str | None
    status: RunStatus
    state: Word
    # Whether an engine is driving it. A run that is "running" with none needs `baton resume`.
    live: bool
    # False for a workspace that has been written but never run.
    started: bool = True
    workspace: str
    branch: str
    base_ref: str
    base: str
    tip: str
    # What to give `git merge`: the branch, or its private ref while the branch is behind.
    merge_ref: str
    # Where the whole run's result is now. `of_run` runs no git, so it knows of no merge.
    result: Result
    # The address of its pull request.
    pull_url: str | None = None
    # None means that the run is UNCHECKED.
    check: str | None
    check_passes: bool
    # Whether `setup` and the check have passed on the tip in an empty checkout.
    proved: bool = False
    tests: TestsReport | None = None
    notices: list[NoticeReport] = []
    andon: str | None
    started_at: float
    finished_at: float | None
    # Its engine and its agents are gone, and this is the last that was seen of them.
    halted_at: float | None = None
    turns: int
    tokens: int | None
    cost_usd: float | None
    # Whether any of the cost was worked out from tokens.
    cost_estimated: bool = False
    # Turns whose cost is unknown, and so is not in `cost_usd`.
    uncounted_turns: int
    tasks: list[TaskReport]
    lines: dict[str, LineReport]
    inbox: list[QuestionReport]
    # Tasks and lines that nothing will move. Always empty, unless Baton has a bug.
    dropped: list[str]

    @property
    def exit_code(self) -> int:
        """0 done, 1 it needs a person or was cancelled, 2 its set-up is broken."""
        return {"done": 0, "failed": 2}.get(self.status, 1)

    def halt(self, at: float) -> None:
        """Stop the clocks that are still running."""
        self.halted_at = None if self.finished_at else at
        for task in self.tasks:
            if task.started_at and not task.finished_at:
                task.halted_at = task.halted_at or at


def status_of(task: Task) -> TaskStatus:
    """The task's status in the plugin's words."""
    match task.phase:
        case "done" | "judged" | "carried":
            return "handed-off"
        case "dropped":
            return "pruned"
        case "cancelled":
            return "cancelled" if task.turns else "pruned"
        case "stuck":
            return "pending" if task.stuck and task.stuck.reason == "dependency" else "error"
        case "pending":
            return "pending"
    return "pending" if task.phase == "queued" and not task.started_at else "running"


def why(state: State, task: Task) -> str:
    """What became of a task, or what it is waiting for."""
    if task.imported and task.imported.standing:
        return task.imported.standing
    if task.phase == "done":
        outcome = "no change" if task.gating.no_change else "landed"
        if not task.gating.no_change and not reached_result(state, task):
            outcome = f"landed on {state.scope_of(task).branch}"
        if state.is_reverted(task):
            outcome = "landed, and reverted by the operator"
        if isinstance(task.part, VerifierPart) and task.part.judges_tests_of:
            outcome = "refused the changes" if objects(task) else "accepted the changes"
        elif task.spec.verifies or task.scope is None:
            outcome = assurance.verification(state, task) or "done"
        return f"{outcome}; {task.overruled}" if task.overruled else outcome
    if task.phase == "carried":
        return task.remark or "did not land; the next round continues from it"
    if task.ended:
        return task.remark or task.phase
    standing = promises.standing(state, task).why
    return f"{standing}: {gist(task.stuck.text)}" if task.stuck else standing


def _tokens(usage: Usage) -> int | None:
    known = [each for each in (usage.input_tokens, usage.output_tokens) if each is not None]
    return sum(known) if known else None


def _nudges(notes: list[Note]) -> list[str]:
    return [note.text for note in notes if note.kind == "nudge" and not note.edit]


def of_task(state: State, task: Task) -> TaskReport:
    spec, usage, vouched = task.spec, task.usage, assurance.of_task(state, task)
    said = vouched.decisive
    return TaskReport(
        key=task.key,
        name=spec.name,
        type="planner" if task.scope is None else spec.type,
        role=task.role,
        parent=None if task.scope is None or task.line else state.scopes[task.scope].planner,
        status=status_of(task),
        phase=task.phase,
        state=states.of_task(state, task),
        why=why(state, task),
        nudges=[] if task.ended else _nudges(task.notes),
        branch=task.branch,
        commit=task.commit,
        depends_on=[task.sibling(name) for name in spec.needs],
        agent_id=state.agent_id(task),
        agent=task.attempt.agent,
        model=task.attempt.model,
        host=task.attempt.host,
        run_id=task.attempt.turn_id,
        turns=task.turns,
        attempts=task.attempt.number,
        repairs=task.strikes.repairs,
        verification=said.verification if said else None,
        verification_by=said.by if said else None,
        statements=vouched.statements,
        commands_passed=vouched.passed,
        assurance=str(vouched),
        failure_mode=task.attempt.failure,
        landed=reached_result(state, task),
        reverted=state.is_reverted(task),
        no_change=task.gating.no_change,
        overruled=task.overruled,
        ad_hoc=task.ad_hoc,
        lands_with=task.group,
        auxiliary=task.is_auxiliary,
        line=task.line,
        pr_number=task.pr_number,
        started_at=task.started_at,
        finished_at=task.finished_at,
        tokens=_tokens(usage),
        cost_usd=usage.cost_usd,
        cost_estimated=usage.estimated,
        uncounted_turns=task.uncounted,
    )


def _line_status(state: State, line: Line) -> LineStatus:
    if line.phase == "done":
        return "done"
    if line.paused:
        return "paused"
    if line.phase == "round":
        task = state.tasks[line.task or ""]
        subjects = (f"{question.subject}/" for question in state.inbox.values())
        asked = task.plans and any(each.startswith(f"{task.key}/") for each in subjects)
        return "blocked" if task.stuck else "need_user" if asked else "active"
    if line.phase == "ready":
        return "idle" if waits.unmet_after(state, line) or waits.paced_until(line) else "active"
    return line.phase


def _places(line: Line) -> dict[str, Place]:
    """On a loop, a node that was done in an earlier lap is ahead again."""
    nodes, finished = line.spec.nodes, line.phase == "done" and not line.stopped
    places: dict[str, Place] = {}
    behind = True
    for name in dict.fromkeys([*line.spec.onward(next(iter(nodes))), *nodes]):
        places[name] = "passed" if name in line.completed and (behind or finished) else "ahead"
        if name == line.node:
            places[name], behind = "passed" if finished else "current", False
    return places


def of_line(state: State, line: Line) -> LineReport:
    done = line.phase == "done"
    closed = "stopped by the operator" if line.stopped else "closed"
    why = closed if done else promises.line_standing(state, line).why
    if line.paused and "baton line resume" not in why:
        why += "; then it is paused"
    task = state.tasks.get(line.task or "")
    spent = sum((each.usage for each in task.attempts), Usage()) if task else Usage()
    return LineReport(
        status=_line_status(state, line),
        state=states.of_line(state, line),
        goal=line.spec.goal,
        round=line.round,
        current_node=line.node,
        end_node=line.spec.end_node,
        nodes=list(line.spec.nodes),
        nodes_done=list(line.completed),
        nodes_remaining=[] if done else line.spec.onward(line.node),
        next_role=None if done else line.owner,
        why=why,
        nudges=[] if done else _nudges(line.notes + (task.notes if task else [])),
        task=line.task,
        round_cost_usd=spent.cost_usd,
        places=_places(line),
    )


def inbox_of(state: State) -> list[QuestionReport]:
    if not state.inbox:
        return []
    from baton.views import questions

    return [
        QuestionReport(
            q.id, q.text, q.kind, q.subject, state.run.slug, q.at, questions.parts(state, q).words
        )
        for q in state.inbox.values()
    ]


def _tests(state: State, scope: Scope) -> TestsReport | None:
    now, base = scope.tests.tally if scope.tests else None, state.run.baseline.bar.tests
    if now is None:
        return None
    return TestsReport(now.passed, now.total, base.passed if base else None, progress(now, base))


def _notices(state: State) -> list[NoticeReport]:
    def stands(notice: Notice) -> bool:
        above = state.tasks[notice.task].scope if notice.task else None
        return not (above and state.tasks[above].phase == "dropped")

    return [NoticeReport(n.kind, n.text, n.task) for n in state.notices.values() if stands(n)]


def of_run(state: State, *, live: bool, workspace: str, scope: str = "") -> Report:
    """The report on a whole run, or with `scope` on the part below one subplanner."""
    run, root = state.run, state.scopes[scope]
    andon = run.raised_andon
    shown = (each for each in state.tasks.values() if not scope or each.key.startswith(f"{scope}/"))
    stored = result.stored(state)
    found = Report(
        slug=root.slug,
        shape=run.shape,
        goal=root.plan.goal,
        summary=root.plan.summary,
        dispatcher=root.plan.dispatcher.first_name if root.plan.dispatcher else None,
        status=run.status,
        state=states.of_run(state),
        live=live,
        workspace=workspace,
        branch=root.branch,
        base_ref=run.base_ref,
        base=root.base,
        tip=root.tip,
        merge_ref=root.branch if scope else stored.merge_ref,
        result=result.assumed(stored),
        pull_url=run.pull_url,
        check=state.check,
        check_passes=state.check is not None and root.passed == root.tip != root.disproved,
        proved=bool(state.check or state.setup) and root.proved == root.tip,
        tests=_tests(state, root),
        notices=_notices(state),
        andon=andon.reason if andon else None,
        started_at=run.created_at,
        finished_at=run.finished_at,
        turns=run.turns,
        tokens=_tokens(run.usage),
        cost_usd=run.usage.cost_usd,
        cost_estimated=run.usage.estimated,
        uncounted_turns=run.uncounted,
        tasks=[of_task(state, task) for task in shown],
        lines={
            name: of_line(state, line) for name, line in state.lines.items() if not line.removed
        },
        inbox=inbox_of(state),
        dropped=promises.dropped(state),
    )
    if run.finished_at:
        found.halt(run.finished_at)
    return found
