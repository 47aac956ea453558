"""One task's past: what came of each turn, the gates' evidence on it, and a line's rounds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from baton.formats.handoff import read_handoff
from baton.model.effects import Turn
from baton.model.records import Evidence, GateResult, Record, RoundRecord, TurnRecord
from baton.model.state import State
from baton.model.task import IN_GATES, Task
from baton.rules.inbox import gist
from baton.views.report import LineReport, TaskReport
from baton.views.states import GROUPS, Group, Word

GATE_GROUPS: dict[GateResult, Group] = {
    "passed": "done",
    "cached": "done",
    "chosen": "done",
    "flaky": "stuck",
    "overruled": "stuck",
    "not gating": "stuck",
    "no worse": "stuck",
    "referred": "waiting",
    "not run": "stopped",
    "failed": "failed",
}
_CAUSES = {
    "repair": "a repair",
    "claim": "a correction",
    "restate": "asked to restate",
    "confirm": "asked to confirm",
    "crash": "after a crash",
    "retry": "a retry",
    "nudge": "nudged",
    "answer": "answered",
    "invalid": "a corrected plan",
    "red": "the check fails",
    "handoff": "news of its tasks",
    "decision": "a decision",
    "reminder": "a decision",
    "received": "news from another line",
    "report": "",
}
_HANDED_OFF = "handed off"
# What the cause of a turn shows about the one before it.
_REFUSALS = {"restate": "its reply could not be read", "invalid": "its plan was refused"}


class TurnReport(Struct, rename="camel", kw_only=True):
    id: str
    task: str
    turn: int
    name: str
    round: int | None
    node: str | None
    state: Word
    group: Group
    why: str
    # Why it was taken.
    causes: list[str]
    agent: str
    model: str | None
    host: str | None = None
    started_at: float
    finished_at: float | None
    commit: str | None = None
    cost_usd: float | None = None
    cost_estimated: bool = False
    uncounted_turns: int = 0


class GateReport(Evidence, kw_only=True, rename={"turn_name": "turnName"}):
    # The turn that made its commit. None if a person or Baton did.
    turn: str | None
    turn_name: str | None
    group: Group


class Spending(Struct, rename="camel", kw_only=True):
    """The sum of some turns. The time is the agents' own."""

    turn_count: int
    seconds: float
    cost_usd: float | None
    cost_estimated: bool
    uncounted_turns: int


class RoundReport(Spending, kw_only=True):
    number: int
    node: str
    role: str
    state: Word
    group: Group
    why: str
    turns: list[str]


def spending(turns: Sequence[TurnReport], now: float) -> Spending:
    costs = [each.cost_usd for each in turns if each.cost_usd is not None]
    return Spending(
        turn_count=len(turns),
        seconds=sum((each.finished_at or now) - each.started_at for each in turns),
        cost_usd=sum(costs) if costs else None,
        cost_estimated=any(each.cost_estimated for each in turns),
        uncounted_turns=sum(each.uncounted_turns for each in turns),
    )


def read(
    state: State, records: Iterable[Record], now: TaskReport
) -> tuple[list[TurnReport], list[GateReport]]:
    """The turns and the evidence of the task that `now` describes, given its records in order."""
    turns: list[TurnReport] = []
    gates: list[GateReport] = []
    for record in records:
        if isinstance(record, TurnRecord):
            _follow(turns, record.causes)
            turns.append(_finished(record))
        elif isinstance(record, Evidence):
            # A planner's turn has no commit. What is judged is its branch as the turn left it.
            last = turns[-1] if turns and turns[-1].commit in (None, record.commit) else None
            gates.append(
                GateReport(
                    **asdict(record),
                    turn=last.id if last else None,
                    turn_name=last.name if last else None,
                    group=GATE_GROUPS[record.result],
                )
            )
            if last:
                _judge(last, record)
        elif isinstance(record, RoundRecord):
            for turn in reversed(turns):
                if turn.round is not None:
                    break
                turn.round = record.round  # Earlier versions did not note it.
    task = state.tasks[now.key]
    if turns and task.phase in IN_GATES and turns[-1].why == _HANDED_OFF:
        _end(turns[-1], now.state, now.why)
    if isinstance(effect := state.outbox.get(task.effect or ""), Turn):
        _follow(turns, [note.kind for note in effect.notes])
        turns = [each for each in turns if each.id != effect.id]
        turns.append(in_flight(task, effect, now))
    return turns, gates


def _end(turn: TurnReport, word: Word, why: str) -> None:
    turn.state, turn.group, turn.why = word, GROUPS[word], why


def _follow(turns: list[TurnReport], causes: list[str]) -> None:
    why = next(filter(None, map(_REFUSALS.get, causes)), None)
    if why and turns and turns[-1].why == _HANDED_OFF:
        _end(turns[-1], "rejected", why)


def _judge(turn: TurnReport, evidence: Evidence) -> None:
    if evidence.result == "failed":
        _end(turn, "rejected", f"by the {evidence.gate} gate: {gist(evidence.output)}")
    elif evidence.gate == "landing":
        _end(turn, "done", "landed, after a refusal" if turn.state == "rejected" else "landed")


def name(turn: int, round_: int | None, node: str | None) -> str:
    """A line counts its turns by node, so there the round says more."""
    if node is None:
        return f"Turn {turn}"
    return f"Round {round_} at {node}" if round_ else f"Turn {turn} at {node}"


def _causes(kinds: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (_CAUSES.get(kind, kind) for kind in kinds))))


def _ending(record: TurnRecord) -> tuple[Word, str]:
    """How a turn ended, before any gate had seen it."""
    failure = record.outcome.failure
    if record.ending == "finished" and record.commit and not record.node:
        status = read_handoff(record.outcome.message).status
        if status in ("partial", "blocked"):
            return "unfinished", f"it handed off as {status}"
    endings: dict[str, tuple[Word, str]] = {
        "finished": ("done", _HANDED_OFF),
        "no-handoff": ("rejected", "its reply could not be read"),
        "failed": ("failed", gist(failure.error) if failure else ""),
        "cancelled": ("stopped", record.remark or "stopped before its end"),
        "interrupted": ("unfinished", "it had spent its share of the budget"),
    }
    return endings[record.ending]


def _finished(record: TurnRecord) -> TurnReport:
    (word, why), usage = _ending(record), record.outcome.usage
    return TurnReport(
        id=record.id,
        task=record.task or "",
        turn=record.turn,
        name=name(record.turn, record.round, record.node),
        round=record.round,
        node=record.node,
        state=word,
        group=GROUPS[word],
        why=why,
        causes=_causes(record.causes),
        agent=record.agent,
        model=record.model,
        host=record.host,
        started_at=record.started_at,
        finished_at=record.at,
        commit=record.commit,
        cost_usd=usage.cost_usd,
        cost_estimated=usage.estimated,
        uncounted_turns=int(record.outcome.is_uncounted),
    )


def in_flight(task: Task, turn: Turn, now: TaskReport) -> TurnReport:
    number, node = (task.round.number, task.round.node) if task.round else (None, None)
    word: Word = now.state if task.phase == "running" else "stopped"
    return TurnReport(
        id=turn.id,
        task=task.key,
        turn=task.turns,
        name=name(task.turns, number, node),
        round=number,
        node=node,
        state=word,
        group=GROUPS[word],
        why="" if word == "working" else now.why,
        causes=_causes(note.kind for note in turn.notes),
        agent=turn.agent,
        model=turn.model,
        host=now.host,
        started_at=turn.at,
        finished_at=now.halted_at,
        uncounted_turns=now.uncounted_turns - task.uncounted,
    )


def rounds(
    records: Iterable[RoundRecord], turns: Iterable[TurnReport], line: LineReport, now: float
) -> list[RoundReport]:
    """A line's rounds by number, the present one included."""
    by_round: defaultdict[int | None, list[TurnReport]] = defaultdict(list)
    for turn in turns:
        by_round[turn.round].append(turn)

    def report(number: int, node: str, role: str, word: Word, why: str) -> RoundReport:
        own = by_round[number]
        return RoundReport(
            **asdict(spending(own, now)),
            number=number,
            node=node,
            role=role,
            state=word,
            group=GROUPS[word],
            why=why,
            turns=[each.id for each in own],
        )

    found = [report(r.round, r.node, r.role, _round_word(r), _then(r)) for r in records]
    if line.round > (found[-1].number if found else 0):
        role = line.next_role or ""
        found.append(report(line.round, line.current_node, role, line.state, line.why))
    return found


def _then(record: RoundRecord) -> str:
    """The record was worded as the round ended, and the wait may be long over."""
    return record.then.replace("waits for", "ended by waiting for", 1)


def _round_word(record: RoundRecord) -> Word:
    return "done" if record.landed else "stopped" if record.cut_short else "not landed"
