"""Bringing the lines into step with the board, and the operator's hand on a line."""

from msgspec.structs import replace

from baton.errors import BatonError
from baton.model.board import Board, LineSpec
from baton.model.effects import Note
from baton.model.events import SteerLine
from baton.model.plan import TaskSpec
from baton.model.records import RoundRecord
from baton.model.run import Line
from baton.model.state import State
from baton.model.task import Task
from baton.rules import inbox, tasks, waits
from baton.rules.transitions import move_line


def apply(state: State, board: Board) -> None:
    run, root = state.run, state.root
    run.board_turns_per_day = board.max_turns_per_day
    run.board_budget_per_day = board.budget_usd_per_day
    run.records_dir = board.records_dir
    if board.goal and not root.planner:
        root.plan.goal = board.goal
        state.touch_scope(root)
    for line in state.lines.values():
        if line.name not in board.lines and line.phase != "done":
            _stop(state, line, "removed from the board")
            line.removed = True
    for name, spec in board.lines.items():
        first = spec.current_node or next(iter(spec.nodes))
        line = state.lines.get(name) or Line(name=name, spec=spec, node=first)
        moved = spec.current_node not in (None, line.spec.current_node, line.node)
        closed = line.phase == "done" and not line.stopped
        following = _beyond_old_end(line, spec) if closed and not moved else None
        if closed and not (following or moved) and _has_new_work(line.spec, spec):
            state.attention(f"{name} is closed, so its new work waits for `baton line goto`")
        retimed = name not in state.lines or spec.at != line.spec.at
        line.spec = spec
        if retimed:
            waits.set_due(state, line)
        state.touch_line(line)
        if following or moved:
            goto(state, line, following or first)
        elif line.node in spec.nodes:
            if line.removed:
                goto(state, line, line.node)
        elif line.phase == "done" and not line.removed:
            line.node = spec.end_node or first
        else:
            state.attention(f"{name}: {line.node} is gone from the board; moving to {first}")
            goto(state, line, first)


def _beyond_old_end(line: Line, spec: LineSpec) -> str | None:
    """Where a closed line goes on, if its end has moved: after the last node that it completed."""
    if not line.node == line.spec.end_node != spec.end_node:
        return None
    left = (node for node in line.completed if node in spec.nodes)
    last = max(left, key=line.completed.__getitem__, default=None)
    following = None if last is None or last == spec.end_node else spec.nodes[last].next_on_done
    old_end = line.spec.nodes[line.node]
    renamed = following and last != line.node and spec.nodes[following].task == old_end.task
    return None if renamed and following == spec.end_node else following


def _has_new_work(old: LineSpec, new: LineSpec) -> bool:
    done = {(name, node.task) for name, node in old.nodes.items()}
    return any((name, node.task) not in done for name, node in new.nodes.items())


def round_spec(line: Line, *, closing: bool) -> TaskSpec:
    node = line.spec.nodes[line.node]
    name = line.name.lower().replace("_", "-")
    done_when = [line.spec.done_when] if closing and line.spec.done_when else []
    return TaskSpec(
        name=name,
        type="subplanner" if node.tree else "worker",
        scoped_goal=node.task or line.spec.goal or line.name,
        paths_allowed=node.paths_allowed,
        paths_forbidden=node.paths_forbidden,
        changes_tests=node.changes_tests,
        checks=node.checks + done_when,
    )


def enter(line: Line, node: str) -> None:
    line.node = node
    line.role, line.one_round, line.admitted, line.waiting_on = None, False, False, None


def goto(state: State, line: Line, node: str) -> None:
    abandon_round(state, line, f"moved by the operator to {node}")
    move_line(state, line, "goto")
    enter(line, node)
    line.stopped = line.removed = False
    line.fruitless, line.lap, line.resumed = 0, [], True


def steer(state: State, command: SteerLine) -> None:
    line = state.lines.get(command.line)
    if line is None or line.removed:
        known = f"Lines: {', '.join(state.lines)}." if state.lines else "This run has none."
        raise BatonError(f"There is no line {command.line}. {known}")
    if why := refusal(state, line, command.action):
        raise BatonError(why)
    if command.action == "goto":
        if command.node not in line.spec.nodes:
            nodes = ", ".join(line.spec.nodes)
            raise BatonError(f"{line.name} has no node {command.node}. Nodes: {nodes}.")
        goto(state, line, command.node)
        line.due_at = None
    elif command.action == "stop":
        _stop(state, line, "stopped by the operator")
    elif command.action == "pause":
        line.paused = True
        if is_unstarted(state, line):
            abandon_round(state, line, "paused")
    else:
        line.paused, line.resumed = False, True
        # Stopping the run has withdrawn its question, so its agent must ask again.
        if line.phase in ("blocked", "need_user") and not inbox.asked(state, "line", line.name):
            answer(state, line, "")
    state.touch_line(line)
    done = {"pause": "paused", "resume": "resumed", "stop": "stopped", "goto": "moved"}
    where = f" to {command.node}" if command.action == "goto" else ""
    state.attention(f"{line.name}: {done[command.action]} by the operator{where}")


def refusal(state: State, line: Line, action: str) -> str | None:
    """Why steering the line in this way would do nothing, and what would."""
    if action != "goto" and line.phase == "done":
        ended = "has been stopped" if line.stopped else "is done"
        return f"{line.name} {ended}. `baton line goto` reopens it."
    if action == "pause" and line.paused:
        return f"{line.name} is paused already. `baton line resume` lets it go on."
    if action == "resume" and not line.paused:
        question = inbox.of_line(state, line)
        waits = f" It waits for `baton answer {state.run.slug} {question.id}`." if question else ""
        return f"{line.name} is not paused.{waits}"
    return None


def answer(state: State, line: Line, text: str) -> None:
    """The answer goes into the node's next round."""
    question = inbox.asked(state, "line", line.name)
    if question and text:
        line.notes = [*line.notes, Note("answer", text, about=question.text)]
    inbox.withdraw(state, "line", line.name)
    if line.phase == "blocked" and not line.admitted:
        line.admitted = True
    line.waiting_on, line.fruitless, line.resumed = None, 0, True
    move_line(state, line, "answer")


def _stop(state: State, line: Line, why: str) -> None:
    abandon_round(state, line, why)
    line.stopped, line.paused = True, False
    move_line(state, line, "stop")


def is_unstarted(state: State, line: Line) -> bool:
    task = state.tasks[line.task] if line.phase == "round" and line.task else None
    return task is not None and task.phase in ("pending", "queued") and not task.attempt.number


def abandon_round(state: State, line: Line, why: str) -> None:
    """End the round with no effect on the line. The next one continues from its commit."""
    inbox.withdraw(state, "line", line.name)
    if line.phase != "round" or line.task is None:
        return
    task = state.tasks[line.task]
    if is_unstarted(state, line):
        line.round -= 1
        line.notes, task.attempt.notes = task.notes + line.notes, []
    else:
        landed = task.phase == "done" or tasks.is_landing_now(state, task)
        state.record(replace(record_of(line, task), landed=landed, then=why, cut_short=True))
    tasks.stop(state, task, "carry", why)
    move_line(state, line, "end")


def record_of(line: Line, task: Task) -> RoundRecord:
    """The line's present round, before the line has moved on."""
    return RoundRecord(
        task=task.key,
        line=line.name,
        node=line.node,
        round=line.round,
        role=line.owner,
        goal=task.spec.scoped_goal,
        files=task.gating.files,
        commit=task.commit,
    )
