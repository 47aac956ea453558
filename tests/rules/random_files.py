"""Random plans and boards."""

from msgspec.structs import replace

from baton.model.board import Board, LineSpec, Node
from baton.model.plan import Decision, Measurement, Plan, TaskSpec

NAMES, LINES, NODES, ROLES = "abcdef", ["x", "y", "z"], ["n1", "n2", "n3"], ["code", "test"]
PLACES = [f"{line}/{node}" for line in LINES for node in NODES]


def edit_plan(rng, plan, names=NAMES):
    """Add, remove and rewire tasks at random. The result need not be valid."""
    specs = {spec.name: spec for spec in plan.tasks if rng.random() > 0.08}
    count = rng.choice([0, 0, 1, 2, 4] if specs else [1, 3, 5])
    for name in rng.sample(names, min(count, len(names))):
        if name in specs and rng.random() < 0.7:
            continue
        others = [each for each in specs if each != name]
        targets = [each for each in others if specs[each].type != "verifier"]
        kind = rng.choice(["worker"] * 3 + ["subplanner"] + ["verifier"] * 2 * bool(targets))
        specs[name] = TaskSpec(
            name,
            kind,
            "Goal",
            verifies=rng.choice(targets) if kind == "verifier" else None,
            depends_on=rng.sample(others, min(len(others), rng.choice([0, 0, 1, 2]))),
            paths_forbidden=rng.choice([[], [], ["bad*"]]),
            max_attempts=rng.choice([None, None, 2]),
            checks=rng.choice([[], [], [], ["own"]]),
            measurements=[Measurement("size", "wc")] * (rng.random() < 0.1),
            starting_ref="base" if rng.random() < 0.1 else None,
            open_pr=kind == "worker" and rng.random() < 0.1,
        )
        if kind == "worker" and rng.random() < 0.4:
            member = {"group": "g", "starting_ref": None, "open_pr": False}
            specs[name] = replace(specs[name], **rng.choice([member, member, {"candidates": 2}]))
    if rng.random() < 0.3:
        name = rng.choice(sorted(specs))
        changes = [
            {"scoped_goal": f"Goal {rng.random()}"},
            {"paths_forbidden": [] if specs[name].paths_forbidden else ["bad*"]},
            {"checks": [] if specs[name].checks else ["own"]},
            {"measurements": []},
            {"group": None if specs[name].group else "g"},
            {"candidates": 1},
            {"changes_tests": ["test"]},
        ]
        specs[name] = replace(specs[name], **rng.choice(changes))
    decided = rng.sample(sorted(specs), min(len(specs), rng.choice([0, 1, 2])))
    return Plan(
        goal="Goal",
        root_slug="job",
        acceptance_criteria=["Blue"] if rng.random() < 0.1 else plan.acceptance_criteria,
        check=rng.choice([None] * 8 + ["check", "broken"]),
        tasks=list(specs.values()),
        decisions=[Decision(name, rng.choice(["retry", "accept"])) for name in decided],
        questions=[f"Why {rng.randrange(9)}?"] if rng.random() < 0.1 else [],
    )


def random_board(rng):
    """Any board whose names resolve, including those whose waits can never be met."""
    shapes = {line: NODES[: rng.randint(1, 3)] for line in rng.sample(LINES, rng.randint(1, 3))}
    lines, task = {}, lambda: rng.choice(["Task", "Task", "Another"])
    for line, names in shapes.items():
        loops = rng.random() < 0.3
        elsewhere = [f"{other}/{n}" for other in shapes if other != line for n in shapes[other]]
        nodes = {
            name: Node(
                owner=rng.choice(ROLES),
                task="" if name == names[-1] and not loops and rng.random() < 0.3 else task(),
                next_on_done=(names + names)[at + 1] if loops or name != names[-1] else None,
                next_on_partial=rng.choice([None, None, names[0]]),
                after=[rng.choice(elsewhere)] if elsewhere and rng.random() < 0.25 else [],
                proof=rng.random() < 0.05,
                paths_forbidden=rng.choice([[], [], ["bad*"]]),
            )
            for at, name in enumerate(names)
        }
        for node in nodes.values():
            node.tree = bool(node.task) and rng.random() < 0.15
        lines[line] = LineSpec(
            nodes,
            end_node=None if loops else names[-1],
            done_when=rng.choice([None, "done"]),
            **rng.choice([{}, {}, {"every": "30m"}, {"at": "0 2 * * *"}]),
        )
    return Board(lines, max_turns_per_day=rng.choice([None, 10]))
