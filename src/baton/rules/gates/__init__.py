"""The gates, in the order in which a commit meets them.

To add one, write a file here with a function `judge`, and give it a row. `judge` only looks: it is
shown the state, the task and the facts that its row names, and yields its findings. The loop in
`gating.judge` does the rest, which is evidence, waivers and repairs.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from baton.model.state import State
from baton.model.task import Task, Work
from baton.model.team import CiFailed
from baton.rules.gates import (
    candidates,
    check,
    ci,
    commit,
    conflict,
    content,
    landing,
    markers,
    measurement,
    paths,
    proof,
    tests,
    verifier,
)
from baton.rules.gates.finding import (
    CommandResults,
    GateFinding,
    LandingResult,
    ProofFailed,
    Ranking,
    TestChanges,
    TrialMerge,
    Verdicts,
)

Facts = TypeVar("Facts")


class Waivers(Enum):
    """Who may take a commit that the gate refuses."""

    NOBODY = auto()
    # Only while the task is stuck on this very gate, so that its finding has been shown.
    OPERATOR_IF_SHOWN = auto()
    OPERATOR = auto()
    PLANNER_OR_OPERATOR = auto()
    EITHER_IF_SHOWN = auto()


class Repair(Enum):
    """How a failure goes back to its author."""

    # A turn that starts with the tip merged in, unless the task has a pull request of its own.
    REWORK = auto()
    # A turn that always starts with the tip merged in, since the tip is part of the cause.
    CATCH_UP = auto()
    # One turn to correct what it reported. It does not count as a repair.
    CORRECT = auto()


@dataclass(frozen=True)
class Gate(Generic[Facts]):
    name: str
    # What it judges. The facts come in this order: `Work` when a turn ends, then `TrialMerge`,
    # `CommandResults`, `TestChanges`, `Verdicts` and `LandingResult`. The rest come after landing.
    facts: type[Facts]
    judge: Callable[[State, Task, Facts], Iterable[GateFinding]]
    waivers: Waivers
    repair: Repair
    # The fields of a task's entry that it goes by. Editing one gates the same commit again.
    terms: tuple[str, ...] = ()
    # Its findings are about commands, which the task's report lists if they have passed.
    runs_commands: bool = False


NOBODY, OPERATOR_IF_SHOWN, OPERATOR, PLANNER_OR_OPERATOR, EITHER_IF_SHOWN = Waivers
REWORK, CATCH_UP, CORRECT = Repair

# fmt: off
_TABLE: tuple[Gate[Any], ...] = (
    Gate("candidates",  Ranking,        candidates.judge,  NOBODY,              REWORK),
    Gate("commit",      Work,           commit.judge,      OPERATOR,            REWORK),
    Gate("conflict",    TrialMerge,     conflict.judge,    NOBODY,              CATCH_UP),
    Gate("markers",     TrialMerge,     markers.judge,     OPERATOR_IF_SHOWN,   REWORK),
    Gate("content",     TrialMerge,     content.judge,     OPERATOR_IF_SHOWN,   REWORK),
    Gate("paths",       TrialMerge,     paths.judge,       PLANNER_OR_OPERATOR, REWORK,
         terms=("paths_allowed", "paths_forbidden")),
    Gate("check",       CommandResults, check.judge,       OPERATOR,            REWORK,
         terms=("checks", "group"), runs_commands=True),
    Gate("measurement", CommandResults, measurement.judge, PLANNER_OR_OPERATOR, CORRECT,
         terms=("measurements",)),
    Gate("tests",       TestChanges,    tests.judge,       EITHER_IF_SHOWN,     CORRECT,
         terms=("changes_tests",)),
    Gate("verifier",    Verdicts,       verifier.judge,    PLANNER_OR_OPERATOR, REWORK),
    Gate("landing",     LandingResult,  landing.judge,     NOBODY,              CATCH_UP,
         runs_commands=True),
    Gate("proof",       ProofFailed,    proof.judge,       NOBODY,              CATCH_UP),
    Gate("ci",          CiFailed,       ci.judge,          PLANNER_OR_OPERATOR, REWORK),
)
# fmt: on
GATES = {gate.name: gate for gate in _TABLE}


def waivers_of(task: Task) -> Waivers:
    """Who may accept the task. One that is stuck for another reason than a gate is anyone's."""
    gate = GATES.get(task.stuck.reason) if task.stuck else None
    return gate.waivers if gate else PLANNER_OR_OPERATOR
