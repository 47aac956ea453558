"""The table of gates: each one's failure, who may waive it, and what the evidence says."""

import re
from pathlib import Path

import pytest

from baton.errors import BatonError
from baton.model import events
from baton.model.effects import Check, Merge, Turn
from baton.model.plan import Decision, Measurement, TaskSpec
from baton.model.replies import Handoff
from baton.model.tallies import GuardReport
from baton.model.task import Task
from baton.model.team import CiFailed
from baton.rules import gates, plans
from baton.rules.gates.finding import GateFinding, TrialMerge
from tests.rules.world import planned


def worker(name="a", **fields):
    return TaskSpec(name, "worker", "Goal", **fields)


def alter(world, kind, change):
    """Carry out what needs no agent, with a change to the results of one kind of effect."""
    while effects := [each for each in world.pending() if not isinstance(each, Turn)]:
        event = world.carry_out(effects[0])
        if isinstance(effects[0], kind):
            change(effects[0], event)
        world.send(event)


def fail_commit(world):
    event = world.ending(world.turn_of("a"), handoff=Handoff("success"))
    event.result.rejection = "The hook says no."
    world.send(event)


def fail_conflict(world):
    world.succeed("a")
    alter(world, Merge, lambda _, event: event.conflicts.update(a=["file"]))


def fail_markers(world):
    world.succeed("a")
    alter(world, Merge, lambda _, event: event.markers.append("file"))


def fail_content(world):
    world.succeed("a")
    alter(world, Merge, lambda _, event: event.findings.append("file holds a key"))


def fail_paths(world):
    world.succeed("a")
    alter(world, Merge, lambda _, event: event.files.append("secret"))


def fail_commands(world, purpose):
    def fail(check, event):
        event.result.runs[0].code = int(check.purpose == purpose)

    world.succeed("a")
    alter(world, Check, fail)


def fail_measurement(world):
    world.succeed("a")
    alter(world, Check, lambda _, event: event.result.values.update(size="7"))


def fail_verifier(world):
    world.succeed("a")
    world.settle()
    world.send(world.ending(world.turn_of("v"), handoff=Handoff(verification="verifier-failed")))


def fail_ci(world):
    world.succeed("a")
    world.settle()
    world.send(CiFailed("a", world.state.tasks["a"].commit, "CI failed.", "Output"))


def fail_tests(world):
    world.succeed("a")
    alter(world, Merge, lambda _, event: setattr(event, "guarded", GuardReport(removed=["test"])))


def fail_proof(world):
    """Its failures go to a worker that Baton adds."""

    def fail(check, event):
        event.result.runs[0].code = int(check.purpose == "proof")

    world.succeed(world.pending(Turn)[0].task)
    alter(world, Check, fail)


FAILURES = {
    "tests": fail_tests,
    "proof": fail_proof,
    "commit": fail_commit,
    "conflict": fail_conflict,
    "markers": fail_markers,
    "content": fail_content,
    "paths": fail_paths,
    "check": lambda world: fail_commands(world, "gate"),
    "measurement": fail_measurement,
    "verifier": fail_verifier,
    "landing": lambda world: fail_commands(world, "landing"),
    "ci": fail_ci,
}


def scene(gate):
    measured = [Measurement("size", "size")] * (gate == "measurement")
    verifier = [TaskSpec("v", "verifier", "Goal", verifies="a")] * (gate == "verifier")
    task = worker(paths_forbidden=["secret"], measurements=measured)
    return planned(task, *verifier, check="check", task_check="quick")


def author(gate):
    return "fix-proof-1" if gate == "proof" else "a"


def stuck_on(gate):
    world = scene(gate)
    for _ in range(2 if gates.GATES[gate].repair is gates.CORRECT else 3):
        assert not world.state.inbox
        FAILURES[gate](world)
    assert world.state.tasks[author(gate)].stuck.reason == gate
    return world


# Choosing among candidates refuses nothing.
REFUSING = {name: gate for name, gate in gates.GATES.items() if name != "candidates"}


@pytest.mark.parametrize("gate", REFUSING)
def test_a_failure_goes_back_to_its_author_with_the_evidence(gate):
    world = scene(gate)
    FAILURES[gate](world)
    assert world.evidence(author(gate))[-1] == f"{gate}: failed"
    assert [note.about for note in world.turn_of(author(gate)).notes] == [gate]
    assert (world.state.root.tip == "base") == (gate not in ("proof", "ci"))


@pytest.mark.parametrize("gate", REFUSING.values(), ids=REFUSING)
def test_only_those_that_its_row_names_may_waive_a_gate(gate):
    world = stuck_on(gate.name)
    plan = plans.current(world.state, world.state.root)
    plan.decisions = [Decision(author(gate.name), "accept")]
    refused = plans.planner_problems(world.state, world.state.root, plan)
    assert (not refused) == (gate.waivers in (gates.PLANNER_OR_OPERATOR, gates.EITHER_IF_SHOWN))
    if gate.waivers is gates.NOBODY:
        with pytest.raises(BatonError):
            world.send(events.Accept(author(gate.name)))
    else:
        world.send(events.Accept("a"))
        world.settle()
        assert world.state.run.status == "done"


def test_accepting_a_forbidden_file_overrules_the_paths_and_nothing_else():
    world = stuck_on("paths")
    before = len(world.evidence("a"))
    world.send(events.Accept("a"))
    alter(world, Merge, lambda _, event: event.files.append("secret"))
    assert world.evidence("a")[before:] == [
        "paths: overruled",
        "check: passed",
        "landing: passed",
    ]


def test_markers_that_the_operator_was_not_shown_are_not_accepted():
    world = stuck_on("paths")
    world.send(events.Accept("a"))
    alter(world, Merge, lambda _, event: event.markers.append("file"))
    assert world.state.tasks["a"].stuck.reason == "markers"


def test_a_verifier_that_is_overruled_has_not_passed_the_work():
    world = planned("a", TaskSpec("v", "verifier", "Goal", verifies="a"))
    world.succeed("a")
    world.settle()
    for _ in range(2):
        world.send(world.ending(world.turn_of("v"), handoff=Handoff(verification="not-verified")))
    world.send(events.Accept("v"))
    world.settle()
    assert world.evidence("a") == ["paths: passed", "verifier: overruled", "landing: not run"]


def test_a_pass_is_used_again_only_for_a_command_that_is_given_the_same():
    world = planned(worker(checks=["own"]), worker("b", checks=["own"], depends_on=["a"]))
    for key, work in (("a", "good"), ("b", "none")):
        world.succeed(key, work)
        world.settle()
        assert "check: passed" in world.evidence(key)


def test_one_run_of_the_projects_check_serves_a_lone_tasks_gate_and_its_landing():
    world, purposes = planned("a", "b", check="check", max_parallel=1), []
    world.succeed("a")
    alter(world, Check, lambda check, _: purposes.append(check.purpose))
    assert purposes == ["gate"]


def test_a_new_gate_needs_only_a_function_and_a_row(monkeypatch):
    def judge(state, task: Task, trial: TrialMerge):
        yield GateFinding("failed" if len(trial.merged.files) < 2 else "passed", "Too small.")

    row = gates.Gate("size", TrialMerge, judge, gates.OPERATOR, gates.REWORK)
    monkeypatch.setitem(gates.GATES, "size", row)
    world = planned("a")
    for _ in range(2):
        world.succeed("a")
        world.settle()
    assert [each for each in world.evidence("a") if "size" in each] == [
        "size: failed",
        "size: passed",
    ]


def test_the_table_in_the_docs_is_the_table_in_the_code():
    page = (Path(__file__).parents[2] / "docs/gates.md").read_text()
    words = {
        "nobody": gates.NOBODY,
        "you, once shown": gates.OPERATOR_IF_SHOWN,
        "you": gates.OPERATOR,
        "you or the planner": gates.PLANNER_OR_OPERATOR,
        "you or the planner, once shown": gates.EITHER_IF_SHOWN,
    }
    rows = re.findall(r"^\| `([\w-]+)` \| .* \| ([^|]+) \|$", page.split("\n## ")[0], re.MULTILINE)
    documented = [(name, words[who]) for name, who in rows]
    assert documented == [(gate.name, gate.waivers) for gate in gates.GATES.values()]
