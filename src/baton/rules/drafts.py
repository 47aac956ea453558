"""A plan or board that waits to be approved, laid out for a person to read."""

from graphlib import TopologicalSorter
from textwrap import indent

from msgspec import Struct

from baton.model.board import Board, LineSpec, Node
from baton.model.plan import Plan, TaskSpec
from baton.model.state import State

HEADING = "Approve this plan? No worker starts before you do."


class DraftEntry(Struct):
    """A task, or a line's node."""

    name: str
    kind: str
    text: str
    facts: dict[str, str]


class DraftStep(Struct):
    """Tasks that can work side by side, or a line."""

    title: str
    entries: list[DraftEntry]
    text: str = ""
    facts: dict[str, str] = {}


class DraftOutline(Struct, kw_only=True):
    """The terminal and the dashboard both show a draft from this."""

    # Where the user can edit it.
    file: str
    summary: str
    criteria: list[str] = []
    facts: dict[str, str] = {}
    steps: list[DraftStep]
    questions: list[str] = []


def outline(state: State) -> DraftOutline | None:
    plan, board = state.root.draft_plan, state.root.draft_board
    return _of_board(state, board) if board else _of_plan(state, plan) if plan else None


def question(state: State) -> str:
    draft = outline(state)
    assert draft
    advice = f"Answer `approve`, or with guidance for a new plan. You can edit {draft.file} first."
    return "\n\n".join([HEADING, _written(draft), advice])


def describe(state: State) -> str:
    draft = outline(state)
    return _written(draft) if draft else ""


def steps(specs: list[TaskSpec]) -> list[list[TaskSpec]]:
    """The tasks in order. Those of one step need nothing from each other."""
    by_name = {spec.name: spec for spec in specs}
    order = TopologicalSorter({s.name: [n for n in s.needs if n in by_name] for s in specs})
    order.prepare()
    found = []
    while ready := set(order.get_ready()):
        found.append([spec for spec in specs if spec.name in ready])
        order.done(*ready)
    return found


def _of_plan(state: State, plan: Plan) -> DraftOutline:
    config = state.run.config
    setup, check = config.setup or plan.setup, config.check or plan.check
    return DraftOutline(
        file=f"{state.run.workspace}/plan.json",
        summary=plan.summary or "",
        criteria=plan.acceptance_criteria,
        facts=_known({"Set-up": setup, "Check": check or "none, so the run would be UNCHECKED"}),
        steps=[
            DraftStep(f"Step {n}{', side by side' if step[1:] else ''}", [*map(_of_task, step)])
            for n, step in enumerate(steps(plan.tasks), 1)
        ],
        questions=plan.questions,
    )


def _of_task(spec: TaskSpec) -> DraftEntry:
    kind = f"verifies {spec.verifies}" if spec.verifies else spec.type
    candidates = spec.candidates if isinstance(spec.candidates, int) else len(spec.candidates)
    facts = {
        "after": ", ".join(spec.depends_on),
        "lands with the group": spec.group,
        "starts from": spec.starting_ref,
        "paths": "" if spec.verifies else ", ".join(spec.paths_allowed) or "any",
        "not": ", ".join(spec.paths_forbidden),
        "may change the tests": ", ".join(spec.changes_tests),
        "must pass": "; ".join([*spec.checks, *(each.command for each in spec.measurements)]),
        "candidates": str(candidates) if candidates > 1 else "",
        "agent": ", ".join(filter(None, [*spec.agents, spec.model])),
        "pull request": "its own" if spec.open_pr else "",
    }
    return DraftEntry(spec.name, kind, spec.scoped_goal.strip(), _known(facts))


def _of_board(state: State, board: Board) -> DraftOutline:
    lines = [_of_line(name, line) for name, line in board.lines.items()]
    return DraftOutline(file=f"{state.run.workspace}/board.toml", summary=board.goal, steps=lines)


def _of_line(name: str, line: LineSpec) -> DraftStep:
    ending = f"ends at {line.end_node}" if line.end_node else "loops for ever"
    nodes = [_of_node(key, node) for key, node in line.nodes.items()]
    facts = _known({"closes on": line.done_when})
    return DraftStep(f"Line {name}, which {ending}", nodes, line.goal.strip(), facts)


def _of_node(name: str, node: Node) -> DraftEntry:
    facts = {
        "after": ", ".join(node.after),
        "paths": ", ".join(node.paths_allowed) or "any",
        "must pass": "; ".join(node.checks),
        "then": node.next_on_done,
    }
    return DraftEntry(name, node.owner, node.task.strip(), _known(facts))


def _known(facts: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in facts.items() if value}


def _written(draft: DraftOutline) -> str:
    def entry(each: DraftEntry) -> str:
        return _block(f"{each.name} ({each.kind})", each.text, _facts(each.facts))

    parts = [
        draft.summary,
        _listed("It is done when:", draft.criteria),
        _facts(draft.facts),
        *(
            _block(f"{step.title}:", step.text, _facts(step.facts), *map(entry, step.entries))
            for step in draft.steps
        ),
        _listed("It will ask you:", draft.questions),
    ]
    return "\n\n".join(filter(None, parts))


def _block(title: str, *below: str) -> str:
    return "\n".join([title, *(indent(each, "  ") for each in below if each)])


def _facts(facts: dict[str, str]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in facts.items())


def _listed(heading: str, items: list[str]) -> str:
    return "\n".join([heading, *(f"- {item}" for item in items)]) if items else ""
