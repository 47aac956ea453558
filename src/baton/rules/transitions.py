"""The two state machines: one for tasks, and one for lines.

A task is `pending` until the tasks that it needs have landed, `queued` until an agent has a free
slot, and `running` for one turn. What follows depends on its role:

- A worker's commit is `gating` while it is merged with the tip and its commands run, `verifying`
  until its verifiers agree, and `landing` in the queue. Then it is `done`. A failed gate sends it
  back for another turn.
- A planner is `asleep` while its tasks run. When it hands off, a subplanner's branch takes the
  same way as a worker's commit, and the root planner is `done`.
- A verifier is `judged` from its verdict until its target has landed, or has changed.

Whatever Baton cannot settle leaves a task `stuck`, until a planner or a person decides. A task that
is given up is `cancelled`, which the run's status shows, or `dropped`, which it does not.

A line is `ready` at a node, and then in a `round`, which is a task. The two machines meet in two
places only: beginning a round puts its task in motion, and the line stays in `round` until that
task has ended. A round that did not land is `carried`, and the next continues from its commit.
After a round, a line may be `idle` until another has done something, or wait in the inbox as
`blocked` or `need_user`. Being paused is no phase: it only holds back the next round.

Only `tasks.move` and `move_line` change a phase, and they make no move that is not declared here.
"""

from typing import Generic, Literal, NamedTuple, TypeVar, get_args

from baton.model.run import Line, LinePhase
from baton.model.state import State
from baton.model.task import ENDED, IN_GATES, Phase

P = TypeVar("P", Phase, LinePhase)


class Transition(NamedTuple, Generic[P]):
    sources: tuple[P, ...]
    target: P


class UndeclaredMoveError(Exception):
    """A bug in the rules. The step is not saved."""


OPEN: tuple[Phase, ...] = tuple(phase for phase in get_args(Phase) if phase not in ENDED)

TaskMove = Literal[
    "unblock", "start", "again", "submit", "verify", "approve", "land", "send back", "regate",
    "carry", "sleep", "wake", "replan", "sign off", "judge", "retire", "wait", "stick", "resume",
    "retry", "cancel", "drop", "next round",
]  # fmt: skip

TASK_MOVES: dict[TaskMove, Transition[Phase]] = {
    # The way of a worker. A sync, and a node with no task, are submitted without a turn.
    "unblock": Transition(("pending",), "queued"),
    "start": Transition(("queued",), "running"),
    "submit": Transition(("running", "pending"), "gating"),
    "verify": Transition(("gating",), "verifying"),
    "approve": Transition(("verifying",), "landing"),
    "land": Transition(("landing",), "done"),
    # Going back: for another turn, for another look at the same commit, or to wait for a new need.
    "again": Transition(("running",), "queued"),
    "send back": Transition((*IN_GATES, "judged"), "queued"),
    "regate": Transition((*IN_GATES, "queued", "stuck", "done"), "gating"),
    "wait": Transition(("queued", "judged", "stuck", "done"), "pending"),
    # Planners. One must replan when its branch fails a gate, or is given more work.
    "sleep": Transition(("running", "queued"), "asleep"),
    "wake": Transition(("asleep",), "queued"),
    "replan": Transition((*IN_GATES, "queued", "stuck", "done"), "asleep"),
    "sign off": Transition(("running", "asleep"), "done"),
    # Verifiers. One that is overruled needs no verdict.
    "judge": Transition(("running", "stuck"), "judged"),
    "retire": Transition(("judged", "pending", "queued", "stuck"), "done"),
    # Decisions. A task that was stuck for want of its verifier resumes when that is back.
    "stick": Transition(("pending", "running", "asleep", "judged", *IN_GATES), "stuck"),
    "resume": Transition(("stuck",), "verifying"),
    "retry": Transition(("stuck", "judged", "cancelled", "dropped"), "pending"),
    "cancel": Transition(OPEN, "cancelled"),
    "drop": Transition((*OPEN, "cancelled"), "dropped"),
    # Rounds.
    "carry": Transition(tuple(phase for phase in OPEN if phase != "judged"), "carried"),
    "next round": Transition(("done", "carried", "cancelled"), "pending"),
}

LineMove = Literal[
    "begin", "end", "idle", "wake", "block", "ask", "answer", "close", "stop", "goto"
]

LINE_MOVES: dict[LineMove, Transition[LinePhase]] = {
    "begin": Transition(("ready",), "round"),
    "end": Transition(("round",), "ready"),
    # What the round's return asks for.
    "idle": Transition(("ready",), "idle"),
    "block": Transition(("ready", "idle"), "blocked"),
    "ask": Transition(("ready",), "need_user"),
    "close": Transition(("ready",), "done"),
    # What ends a wait.
    "wake": Transition(("idle",), "ready"),
    "answer": Transition(("blocked", "need_user"), "ready"),
    # The operator's hand, which first ends any round.
    "stop": Transition(("ready", "idle", "blocked", "need_user"), "done"),
    "goto": Transition(("ready", "idle", "blocked", "need_user", "done"), "ready"),
}


def after(transition: Transition[P], phase: P, who: str, move: str) -> P:
    """The phase that a move leads to. Raises unless it may be made from this one."""
    if phase not in transition.sources:
        raise UndeclaredMoveError(f"{who} is {phase}, from which there is no move to {move}")
    return transition.target


def move_line(state: State, line: Line, move: LineMove) -> None:
    line.phase = after(LINE_MOVES[move], line.phase, line.name, move)
    state.touch_line(line)
