"""What a command will do, in a sentence or two, for whoever is asked to confirm it."""

from baton.model import events
from baton.model.run import Line, Question
from baton.model.state import State
from baton.model.task import Task
from baton.rules import boards, controls, inbox, limits, waits
from baton.rules.phrases import listed

_KEPT = "What has landed stays, and so does each task's branch."
RESUME = "An engine starts, and takes up each turn where it was left."
REVISE = "An agent gets your words. What it changes passes every gate, and lands on the result."
ARCHIVE = (
    "Its checkouts, transcripts and branches are removed, and it leaves the list of runs. Work "
    "that is not merged is kept on private refs. It can be read afterwards, but not taken up again."
)


def of(state: State, command: events.Command) -> str:
    match command:
        case events.Cancel(tasks=None):
            asked = "Its open questions are withdrawn." if state.inbox else ""
            return _joined(f"Every agent of {state.run.slug} is stopped.", asked, _KEPT)
        case events.Cancel(tasks=[key, *_]):
            return _cancel(state, state.tasks[key], cascade=command.cascade)
        case events.Accept():
            return _accept(state, state.tasks[command.task])
        case events.Respawn():
            return _joined(_retry(state.tasks[command.task]), _revives(state))
        case events.Nudge():
            return _nudge(state, command.task)
        case events.SteerLine() if command.line in state.lines:
            return _steer(state, state.lines[command.line], command)
        case events.SetAndon(raised=True):
            return "No turn starts anywhere in the run until it is cleared. Those in flight go on."
        case events.SetAndon():
            return "Turns start again."
        case events.Answer():
            question = inbox.with_id(state, command.question)
            return _answer(state, question, command.text) if question else ""
    return ""


def warning(state: State, command: events.Command) -> str:
    """The consequence, but only if it reaches further than its sender may think."""
    match command:
        case events.Cancel(tasks=[key]) if state.tasks[key].scope is None:
            return of(state, command)
        case events.SteerLine(action="stop") if line := state.lines.get(command.line):
            return of(state, command) if line.phase != "done" and _freed(state, line) else ""
    return ""


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _revives(state: State) -> str:
    return "The stopped run starts again." if state.run.status == "cancelled" else ""


def waiting_for(state: State, task: Task) -> list[str]:
    """The unfinished tasks that cannot land without this one."""
    return [each.key for each in controls.with_dependents(state, [task])[1:] if not each.ended]


def _cancel(state: State, task: Task, *, cascade: bool) -> str:
    if task.scope is None:
        return f"{task.key} leads the run, so the whole run stops, with every agent in it. {_KEPT}"
    if task.line:
        return (
            f"The round ends, and {task.line} is paused. Its next round continues from this work."
        )
    below = [each.key for each in state.unfinished_in(task.leads)] if task.plans else []
    waiting = waiting_for(state, task)
    fate = "will be cancelled too" if cascade else "cannot go on without it"
    return _joined(
        f"{task.key} is stopped{f', with {listed(below)}' if below else ''}.",
        "Its work stays on its branch, and you can respawn it.",
        f"{listed(waiting)} {fate}." if waiting else "",
    )


def _drop(state: State, task: Task) -> str:
    waiting = waiting_for(state, task)
    if task.spec.verifies:
        return f"{task.key} is given up, and {state.target(task).key} can land without its verdict."
    # The user's own work gets a branch only once an agent has added to it.
    where = f"in commit {task.given[:12]}" if task.given and not task.turns else f"on {task.branch}"
    return _joined(
        f"{task.key} is given up, and the run can end without it.",
        f"Its work does not land, and stays {where}." if task.commit else "",
        f"{listed(waiting)} cannot go on without it." if waiting else "",
    )


def _accept(state: State, task: Task) -> str:
    if task.spec.verifies:
        return f"{state.target(task).key} can land whatever {task.key} has found, on the record."
    verifiers = [each.key for each in state.verifiers(task) if not each.ended]
    return _joined(
        f"The work of {task.key} lands on {state.scope_of(task).branch} as it is.",
        f"That overrules this, on the record: {inbox.gist(task.stuck.text)}"
        if task.stuck
        else "That overrules its gates, on the record.",
        f"It does not wait for {listed(verifiers)}." if verifiers else "",
        f"`{state.check}` must still pass." if state.check else "No check is set to stop it.",
    )


def recheck(state: State, task: Task) -> str:
    return (
        f"What you have changed in the checkout of `baton open {state.run.slug} {task.key}`, or "
        f"committed on {task.branch}, goes through every gate, and lands if it passes."
    )


def recheck_result(state: State) -> str:
    return (
        f"What you have changed in the checkout of `baton open {state.run.slug}` goes through "
        f"every gate. If it passes, it lands on {state.root.branch} as a commit of its own."
    )


def revert(state: State, task: Task) -> str:
    return _joined(
        f"A new commit takes the work of {task.key} out of {state.root.branch}.",
        "It has to pass the check, and if it does not, you are asked.",
    )


def _retry(task: Task) -> str:
    return f"{task.key} begins a new attempt{', from its saved work' if task.commit else ''}."


def _nudge(state: State, name: str) -> str:
    task = state.tasks.get(name)
    line = state.lines.get(task.line or "" if task else name)
    if question := inbox.of_line(state, line) if line else inbox.asked(state, "decision", name):
        return f"{name} gets it at its next turn, which waits for your answer to {question.id}."
    if line and line.paused:
        return f"{name} gets it at its next turn, once you resume it."
    if task and task.stuck:
        return f"{name} gets it at its next turn, which waits for a decision."
    return f"{name} gets it at its next turn."


def _steer(state: State, line: Line, command: events.SteerLine) -> str:
    name, question = line.name, inbox.of_line(state, line)
    in_round = line.phase == "round" and not boards.is_unstarted(state, line)
    ends = f"Round {line.round} ends now, and its work is kept." if in_round else ""
    withdrawn = f"Its question {question.id} is withdrawn." if question else ""
    match command.action:
        case "pause":
            first = f" once round {line.round} has ended" if in_round else ""
            return f"{name} starts no further round{first}."
        case "resume" if question:
            return f"{name} goes on at {line.node} once you have answered {question.id}."
        case "resume":
            return _joined(f"{name} goes on at {line.node}.", _revives(state))
        case "stop":
            return _joined(f"{name} is closed.", ends, withdrawn, *_freed(state, line))
    node = command.node or "the node that you choose"
    ahead = [] if line.phase == "done" else line.spec.onward(line.node)
    skipped = ahead[: ahead.index(node)] if node in ahead else []
    return _joined(
        f"{name} {'opens again at' if line.phase == 'done' else 'moves to'} {node}.",
        f"It skips {listed(skipped)}." if skipped else "",
        ends,
        withdrawn,
        "It stays paused." if line.paused else _revives(state),
    )


def _freed(state: State, closed: Line) -> list[str]:
    """What closing a line does to the others. An `after` on a closed line counts as met."""
    found = []
    for line in state.lines.values():
        if line is closed or line.phase == "done":
            continue
        nodes = (line.spec.nodes[name] for name in line.spec.onward(line.node)[1:])
        now, later = waits.unmet_after(state, line), [a for node in nodes for a in node.after]
        if awaited := [each for each in now if _names(state, each, closed)]:
            found.append(f"{line.name} stops waiting for {listed(awaited)}, and starts without it.")
        elif awaited := [each for each in later if _names(state, each, closed)]:
            found.append(f"{line.name} will no longer wait for {listed(awaited)}.")
        elif line.phase == "idle" and _names(state, line.waiting_on or "", closed):
            found.append(f"{line.name} waits for it, and will have to ask you.")
    return found


def _names(state: State, reference: str, line: Line) -> bool:
    return state.line_named(reference.partition("/")[0]) is line


def _answer(state: State, question: Question, text: str) -> str:
    subject, word = question.subject, controls.as_word(text)
    match question.kind:
        case "decision" if word == "accept":
            return _accept(state, state.tasks[subject])
        case "decision" if word == "drop":
            return _drop(state, state.tasks[subject])
        case "decision":
            guided = "" if word == "retry" else "It gets your words as guidance."
            return _joined(_retry(state.tasks[subject]), guided)
        case "plan" if word == "approve":
            return "The work begins as planned, and its agents start to spend."
        case "plan":
            return "The planner drafts a new plan with your words, and asks again."
        case "planner":
            return f"{subject or 'The planner'} gets your answer at its next turn."
        case "line":
            paused = ", once you resume it" if state.lines[subject].paused else ""
            return f"{subject} gets your answer in its next round{paused}."
        case "limit" if text:
            return f"{limits.described(subject, limits.read(state, subject, text))}."
        case "limit":
            return "The run goes on, up to the new limit."
        case "base":
            return "The question is dismissed, and the lines go on as they are."
        case "red" if word != "retry":
            return "A new worker mends the check, with your words as guidance."
        case "red":
            return "The check runs again."
    return "Baton tries again."
