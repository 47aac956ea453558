"""A plan or board that waits to be approved, written out for a person to read."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from textwrap import indent

from baton.model.board import Board
from baton.model.plan import Plan, TaskSpec
from baton.model.state import State

HEADING = "Approve this plan? No worker starts before you do."


def question(state: State) -> str:
    file = f"{state.run.workspace}/{'board.toml' if state.root.draft_board else 'plan.json'}"
    advice = f"Answer `approve`, or with guidance for a new plan. You can edit {file} first."
    return "\n\n".join([HEADING, describe(state), advice])


def describe(state: State) -> str:
    plan, board = state.root.draft_plan, state.root.draft_board
    parts = _of_board(board) if board else _of_plan(state, plan) if plan else ()
    return "\n\n".join(filter(None, parts))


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


def _of_plan(state: State, plan: Plan) -> Iterator[str]:
    yield plan.summary or ""
    yield _listed("It is done when:", plan.acceptance_criteria)
    config = state.run.config
    setup, check = config.setup or plan.setup, config.check or plan.check
    yield _facts({"Set-up": setup, "Check": check or "none, so the run would be UNCHECKED"})
    for number, step in enumerate(steps(plan.tasks), 1):
        heading = f"Step {number}{', side by side' if step[1:] else ''}:"
        yield "\n".join([heading, *(indent(_of_task(spec), "  ") for spec in step)])
    yield _listed("It will ask you:", plan.questions)


def _of_task(spec: TaskSpec) -> str:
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
    return _entry(f"{spec.name} ({kind})", spec.scoped_goal, facts)


def _of_board(board: Board) -> Iterator[str]:
    yield board.goal or ""
    for name, line in board.lines.items():
        ending = f"ends at {line.end_node}" if line.end_node else "loops for ever"
        nodes = (
            _entry(
                f"{key} ({node.owner})",
                node.task or "",
                {
                    "after": ", ".join(node.after),
                    "paths": ", ".join(node.paths_allowed) or "any",
                    "must pass": "; ".join(node.checks),
                    "then": node.next_on_done,
                },
            )
            for key, node in line.nodes.items()
        )
        heading = _entry(f"Line {name}, which {ending}", line.goal, {"closes on": line.done_when})
        yield "\n".join([heading, *(indent(node, "  ") for node in nodes)])


def _entry(title: str, text: str, facts: dict[str, str | None]) -> str:
    below = (indent(each, "  ") for each in (text.strip(), _facts(facts)) if each)
    return "\n".join([title, *below])


def _facts(facts: dict[str, str | None]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in facts.items() if value)


def _listed(heading: str, items: list[str]) -> str:
    return "\n".join([heading, *(f"- {item}" for item in items)]) if items else ""
