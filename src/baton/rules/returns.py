"""What a round's return means on its line. These only look."""

from msgspec.structs import replace

from baton.model.plan import TaskSpec
from baton.model.replies import Return
from baton.model.run import Line
from baton.model.state import State
from baton.model.task import Task
from baton.rules import boards, decision_table
from baton.rules.decision_table import Action

_PROOF = ("proof_target", "proof_id", "proof_location")


def terms(state: State, line: Line, task: Task) -> TaskSpec:
    """What the gates hold an ordinary round to. One that would close the line has `done_when`."""
    action, end = action_for(state, line, task.reply.returned), line.spec.end_node
    closes = action in ("advance", "finish") if line.node == end else action == "finish" and not end
    return replace(boards.round_spec(line, closing=closes), name=task.spec.name, type="worker")


def woken_line(state: State, line: Line, returned: Return) -> Line | None:
    """The line that a handoff names, unless a role on this line has the same name."""
    name = (returned.next_role or "").lower()
    if returned.tag != "handoff" or name in {n.owner.lower() for n in line.spec.nodes.values()}:
        return None
    return state.line_named(name)


def action_for(state: State, line: Line, returned: Return | None) -> Action | None:
    """None if the return contradicts itself. A tree, or a node with no task, just advances."""
    if returned is None:
        return "advance"
    action = decision_table.action(returned, to_a_line=bool(woken_line(state, line, returned)))
    following = next_node(line)
    owner = line.spec.nodes[following].owner.lower() if following else None
    return (
        "advance" if action == "pass_on" and owner == (returned.next_role or "").lower() else action
    )


def next_node(line: Line) -> str | None:
    return None if line.node == line.spec.end_node else line.spec.nodes[line.node].next_on_done


def problems(state: State, line: Line, returned: Return) -> list[str]:
    found = list(returned.problems)
    for name, given, sent in (
        ("line", returned.line, line.name),
        ("node", returned.node, line.node),
    ):
        if given and given.lower() != sent.lower():
            found.append(f"`{name}` is {given}, but this round is for {sent}.")
    if not found and action_for(state, line, returned) is None:
        found.append(f"`tag: {returned.tag}` contradicts `goal_status: {returned.goal_status}`.")
    if not found and line.spec.nodes[line.node].proof and decision_table.completes(returned):
        found += [
            f"This node completes only with delivery proof, and `{name}` is missing."
            for name in _PROOF
            if not getattr(returned, name)
        ]
    return found
