"""A line's rounds: starting one, reading its return, and moving the line on when it ends."""

from collections.abc import Iterable

from msgspec.structs import replace

from baton.model.board import LineSpec
from baton.model.effects import Note
from baton.model.plan import TaskSpec
from baton.model.records import LineFault
from baton.model.replies import Return
from baton.model.run import Line
from baton.model.state import State
from baton.model.task import IN_GATES, Attempt, Round, Task, Work
from baton.rules import (
    attempts,
    boards,
    edits,
    gating,
    inbox,
    replies,
    returns,
    tasks,
    waits,
)
from baton.rules.decision_table import Action
from baton.rules.phrases import shortened
from baton.rules.transitions import move_line


def settle(state: State, line: Line) -> None:
    """Take the line one step, if it can take one. If it must wait, see that it is woken."""
    task = state.tasks[line.task] if line.task else None
    if line.phase == "round":
        assert task
        if task.ended:
            _end(state, line, task)
    elif line.paused or (task and (task.effect or not task.ended)):
        return
    elif line.phase == "idle" and waits.is_over(state, line):
        line.waiting_on = None
        move_line(state, line, "wake")
    elif line.phase == "ready" and waits.admit(state, line):
        _begin(state, line)


def _begin(state: State, line: Line) -> None:
    node = line.spec.nodes[line.node]
    line.round, line.began = line.round + 1, state.run.completions
    move_line(state, line, "begin")
    last, notes = state.tasks.get(line.task or ""), line.notes
    line.notes = []
    if last and last.plans and last.phase == "cancelled" and last.spec.scoped_goal == node.task:
        last.notes.extend(notes)
        last.round = Round(line.name, node=line.node, number=line.round)
        tasks.revive(state, last)
        return
    closing = line.node == line.spec.end_node and (node.tree or not node.task)
    spec = boards.round_spec(line, closing=closing)
    task = (_tree_round if node.tree else _ordinary_round)(state, line, spec, last)
    line.task, line.resumed = task.key, False
    task.turns = line.turns.get(line.node, 0)
    task.notes[:0] = notes
    attempts.forgive(task)
    if node.task or line.role or _is_nudged(task.notes):
        tasks.move(state, task, "unblock")
    else:
        task.work.commit = task.commit or state.root.tip
        gating.begin(state, task)


def _tree_round(state: State, line: Line, spec: TaskSpec, last: Task | None) -> Task:
    number = state.run.tasks
    spec.name, spec.starting_ref = f"{spec.name}-{number}", _unlanded(state, last)
    task = tasks.add(state, state.root, spec, key=f"{line.name}.{number}")
    task.round = Round(line.name, node=line.node, number=line.round)
    return task


def _ordinary_round(state: State, line: Line, spec: TaskSpec, last: Task | None) -> Task:
    """The line's one task, with a first attempt that continues from any work left unlanded."""
    key = line.name
    while key in state.tasks and state.tasks[key].line != line.name:
        key += ".line"
    task = state.tasks.get(key) or tasks.add(state, state.root, spec, key=key)
    if task is last and task.phase != "done":
        work = task.work
    else:
        # A turn that starts from the task's own commit takes up what the user has added to it.
        own = task.commit if task is last and line.resumed else None
        work = Work(commit=_unlanded(state, last) or own)
    task.round = Round(line.name, node=line.node, number=line.round, earlier_usage=task.usage)
    task.attempts = [Attempt(work=work, notes=task.notes)]
    task.spec, task.role, task.arrival = spec, line.owner, state.run.effects
    task.retries, task.heard, task.remark, task.started_at = 0, [], None, None
    if task.ended:
        tasks.move(state, task, "next round")
    return task


def on_turn_started(state: State, task: Task) -> None:
    line = state.lines[task.line or ""]
    line.turns[line.node] = task.turns
    line.lap_at = line.lap_at or state.now
    state.lines.put(line.name, line)


def _unlanded(state: State, last: Task | None) -> str | None:
    """The work that the last round has left for the next to continue from."""
    if last is None or last.phase == "done":
        return None
    own = state.scopes.get(last.leads) if last.plans else None
    return own.tip if own and own.tip != own.base else last.spec.starting_ref or last.commit


def _is_nudged(notes: list[Note]) -> bool:
    return any(note.kind == "nudge" for note in notes)


def follow_edit(state: State, line: Line, before: LineSpec) -> None:
    """Hold the round that is under way to its node as the board now has it."""
    task, node = state.tasks.get(line.task or ""), line.spec.nodes[line.node]
    terms = (node, line.spec.end_node, line.spec.done_when)
    same = terms == (before.nodes.get(line.node), before.end_node, before.done_when)
    if same or task is None or task.phase in ("done", "carried"):
        return
    # A cancelled tree is taken up again only for the goal that it had.
    if task.plans and node.tree and (line.phase == "round" or task.spec.scoped_goal == node.task):
        spec = boards.round_spec(line, closing=line.node == line.spec.end_node)
        spec = replace(spec, name=task.spec.name, starting_ref=task.spec.starting_ref)
        edits.change(state, task, spec)
    elif boards.is_unstarted(state, line) or task.plans != node.tree:
        boards.abandon_round(state, line, "its node has changed")
    elif task.stuck:
        task.role = line.owner
        state.touch(task)
        edits.change(state, task, returns.terms(state, line, task))
    elif task.phase in IN_GATES and not tasks.is_landing_now(state, task):
        spec = returns.terms(state, line, task)
        if not _retask(state, line, task) and spec != task.spec:
            task.spec = spec
            gating.begin_again(state, task)


def _retask(state: State, line: Line, task: Task) -> bool:
    """Give the agent another turn if its node's task has changed under it."""
    wanted = line.spec.nodes[line.node].task
    if changed := bool(wanted) and wanted != task.spec.scoped_goal:
        tasks.interrupt(state, task)
        task.spec = replace(task.spec, scoped_goal=wanted)
        note = Note("nudge", wanted, edit=True)
        tasks.move(state, task, "again" if task.phase == "running" else "send back", note)
    return changed


def accept_return(state: State, task: Task) -> bool:
    """Whether the round may go on to its gates. If not, the agent has been asked again."""
    line, returned = state.lines[task.line or ""], task.reply.returned
    assert returned
    if problems := returns.problems(state, line, returned):
        task.reply.returned = None
        tasks.note_fault(state, task, " ".join(problems), "Restate the five header lines.")
        replies.ask_to_restate(state, task, " ".join(problems))
        return False
    task.strikes.unreadable_replies = 0
    if _retask(state, line, task):
        return False
    action, end = returns.action_for(state, line, returned), line.spec.end_node
    if action == "finish" and line.node != end and not task.strikes.said_done_early:
        task.strikes.said_done_early = True
        remaining = ", ".join(line.spec.onward(line.node)[1:] or [line.node])
        tasks.move(state, task, "again", Note("confirm", remaining, reply=task.reply.turn_id))
        return False
    task.spec = returns.terms(state, line, task)
    # The agent's long words stay in the turn's record; this copy is saved at every step.
    returned.sections = {title: text[:8192] for title, text in returned.sections.items()}
    return True


def _end(state: State, line: Line, task: Task) -> None:
    """Accept the return and move the line. The same step queues its next round."""
    node, returned, record = line.node, task.reply.returned, boards.record_of(line, task)
    move_line(state, line, "end")
    if task.phase == "cancelled":
        line.paused = True
        then = "cancelled by the operator; the line is paused"
        state.record(replace(record, then=then, cut_short=True))
        return
    landed = task.phase == "done"
    # An edit to the board can take the meaning from a return that has already been accepted.
    action = returns.action_for(state, line, returned) or "again"
    # A nudge that came during the round is for the next one.
    line.notes, task.attempt.notes = [*line.notes, *task.notes], []
    if task.reply.turn_id:
        line.notes = [Note("report", about=node, reply=task.reply.turn_id), *line.notes]
    if action in ("advance", "finish"):
        waits.complete(state, line, task.reply.turn_id)
    # A role that was given one round keeps it if it only waited or asked a question.
    if line.one_round and action not in ("wait", "block", "ask"):
        line.role, line.one_round = None, False
    if returned and (other := returns.woken_line(state, line, returned)):
        waits.wake(
            state, other, Note("received", about=f"{line.name}/{node}", reply=task.reply.turn_id)
        )
    then = _act(state, line, action, returned or Return(), task.reply.last_words)
    state.record(replace(record, returned=returned, landed=landed, then=then))
    delivered = line.spec.nodes[node].proof and action in ("advance", "pass_on", "finish")
    _count_progress(state, line, node, fruitful=delivered or (landed and not task.gating.no_change))


def _act(state: State, line: Line, action: Action, returned: Return, said: str) -> str:
    spec, node = line.spec, line.spec.nodes[line.node]
    following = returns.next_node(line)
    owners = {each.owner.lower(): each.owner for each in spec.nodes.values()}
    role = owners.get((returned.next_role or "").lower(), returned.next_role)
    match action:
        case "pass_on":
            line.role, line.one_round = role, True
            return f"{role} takes one round at {line.node}"
        case "advance":
            return _go(state, line, following)
        case "again" if node.next_on_partial not in (None, line.node):
            return _go(state, line, node.next_on_partial)
        case "again":
            return f"another round at {line.node}"
        case "take_over":
            line.role = role
            return f"{role} takes over {line.node}"
        case "finish":
            if skipped := [n for n in spec.onward(line.node)[1:] if n != spec.end_node]:
                state.attention(
                    f"{line.name}: done early at {line.node}, skipping {', '.join(skipped)}"
                )
            return _go(state, line, spec.end_node if following else None)
        case "wait":
            line.waiting_on = returned.waiting_on
            move_line(state, line, "idle")
            return f"waits for {returned.waiting_on or 'any other line'}"
        case "block" | "ask":
            needs = "is blocked" if action == "block" else "has a question"
            sections = returned.sections
            gist = " ".join((sections.get("next") or sections.get("current status", "")).split())
            text = f"{needs} at {line.node}. {shortened(gist, 300)}".strip()
            _hold(state, line, f"{text}\n\n{said}", blocked=action == "block")
            return "waits for an answer in the inbox"


def _go(state: State, line: Line, node: str | None) -> str:
    if node is None and _is_nudged(line.notes):
        return "one more round, for a nudge"
    if node is None:
        line.paused = False
        move_line(state, line, "close")
        return "the line is closed"
    boards.enter(line, node)
    return f"moves to {node}"


def _hold(state: State, line: Line, text: str, *, blocked: bool = True) -> None:
    move_line(state, line, "block" if blocked else "ask")
    inbox.ask(state, "line", line.name, f"{line.name} {text}".strip())
    if blocked:
        advice = "Answer its question in `baton inbox`."
        state.record(
            LineFault(task=line.task, line=line.name, node=line.node, cause=text, advice=advice)
        )


def _count_progress(state: State, line: Line, node: str, *, fruitful: bool) -> None:
    line.familiar = [node] if fruitful else list(dict.fromkeys([*line.familiar, node]))
    line.fruitless = 0 if fruitful or line.node not in line.familiar else line.fruitless + 1
    circling = line.phase in ("ready", "idle") and (line.admitted or not waits.starts_afresh(line))
    if circling and line.fruitless >= line.spec.max_rounds:
        spent = f"has spent {line.fruitless} rounds without landing a change or a new node"
        _hold(state, line, f"{spent}, and is at {line.node}.")


def break_deadlock(state: State, suspects: Iterable[Line]) -> bool:
    """Send one line that waits for the impossible to the inbox. Others may then wait on it."""
    line = waits.hopeless(state, suspects)
    if line:
        wanted = waits.describe(state, line)
        _hold(state, line, f"waits at {line.node} for {wanted}, which cannot happen.")
    return line is not None
