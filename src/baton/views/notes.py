"""What a run's agents have told their reader, over and above how their work went."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from baton.model.records import RoundRecord, TurnRecord
from baton.model.state import State
from baton.model.task import Task
from baton.store.database import Store

if TYPE_CHECKING:
    # The readers are loaded only when there is a handoff to read, which keeps `baton status` quick.
    from baton.formats.account import Passage

_RISKS_OF_A_LINE = 3


class AgentWords(Struct, omit_defaults=True):
    """Something that an agent wrote. Baton does not vouch for it."""

    by: Literal["planner", "author", "verifier"]
    task: str
    text: str


class Testimony(NamedTuple):
    """A task's handoff, as passages."""

    task: Task
    passages: "list[Passage]"
    # When it handed off. None if it has not.
    at: float | None

    def says(self, text: str) -> AgentWords:
        task = self.task
        return AgentWords(
            "planner" if task.plans else "verifier" if task.spec.verifies else "author",
            task.key,
            text,
        )

    def notes(self) -> str:
        """Its notes under whatever headings, and the risks that it flags anywhere."""
        return joined(
            each
            for each in self.passages
            if each.is_risk or (each.topic == "note" and not each.criterion)
        )

    def risks(self) -> str:
        return joined(each for each in self.passages if each.is_risk)


def joined(passages: "Iterable[Passage]") -> str:
    lines, heading = [], ""
    for each in passages:
        if each.heading and each.heading != heading:
            lines.append(f"{each.heading}:")
        heading = each.heading
        lines.append(each.text)
    return "\n".join(lines)


def of_task(store: Store, task: Task) -> Testimony:
    turn = store.turn(task.reply.turn_id)
    turns = [turn] if turn else []
    if turn and "restate" in turn.causes:
        turns = _with_restated(store.turns_up_to(turn.id))
    return Testimony(task, _passages(turns), turn.at if turn else None)


def on_work(
    state: State, store: Store, task: Task, *, quoting: Sequence[str] = ("",)
) -> list[Testimony]:
    """From the task's author, and from the verifiers that have judged its present commit.

    A handoff that has the words of none of the texts in `quoting` is not read.
    """
    from baton.formats.markup import words

    def may_quote(witness: Task) -> bool:
        message = store.reply(witness.reply.turn_id).lower()
        return any(all(word in message for word in words(text).split()) for text in quoting)

    verifiers = (each for each in state.verifiers(task) if each.as_verifier.subject == task.commit)
    return [of_task(store, each) for each in (task, *verifiers) if may_quote(each)]


def of_planner(store: Store, planner: Task) -> Testimony:
    """Its last handoff, and the risks that it flagged in other turns, which it may not repeat."""
    from baton.formats.handoff import read_handoff

    every = (turn for _, turn in store.records(TurnRecord, task=planner.key))
    turns = [turn for turn in every if turn.outcome.message and not turn.outcome.failure]
    places = reversed(range(len(turns)))
    last = next((n for n in places if read_handoff(turns[n].outcome.message).status), None)
    final = [] if last is None else _with_restated(turns[: last + 1])
    passages = _passages(final)
    known = {each.said for each in passages}
    for turn in turns:
        if turn not in final and _may_flag_a_risk(turn.outcome.message):
            flagged = [
                each for each in _passages([turn]) if each.is_risk and each.said not in known
            ]
            heading = f"In turn {turn.turn}"
            passages += [each._replace(topic="other", heading=heading) for each in flagged]
            known.update(each.said for each in flagged)
    return Testimony(planner, passages, final[-1].at if final else None)


def _with_restated(turns: list[TurnRecord]) -> list[TurnRecord]:
    """The last turn. One that only restates a handoff may leave its prose to the turn before."""
    return turns[-2:] if "restate" in turns[-1].causes else turns[-1:]


def _passages(turns: list[TurnRecord]) -> "list[Passage]":
    from baton.formats.account import read_account

    return list(dict.fromkeys(p for turn in turns for p in read_account(turn.outcome.message)))


def _may_flag_a_risk(message: str) -> bool:
    """A quick look, which spares most handoffs from being read."""
    lower = message.lower().replace("notes, concerns", "")  # The plugin's title for all notes.
    return any(
        word in lower for word in ("risk", "warning", "caution", "caveat", "concern", "⚠", "风险")
    )


def unread_risks(store: Store, tasks: Iterable[Task]) -> Iterator[AgentWords]:
    """The risks that these tasks flag. Most flag none, and are not read."""
    flagging = (task for task in tasks if _may_flag_a_risk(store.reply(task.reply.turn_id)))
    found = (of_task(store, task) for task in flagging)
    return (each.says(risks) for each in found if (risks := each.risks()))


def of_lines(state: State, store: Store) -> list[AgentWords]:
    """The last few risks that each line's rounds have reported."""
    from baton.formats.account import says_nothing

    risks: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for _, each in store.records(RoundRecord):
        if each.returned and (risk := each.returned.sections.get("risk")):
            risks[each.line].pop(risk, None)
            risks[each.line][risk] = each.round
    found = []
    for line, rounds in risks.items():
        said = [
            f"Risk in round {n}: {risk}" for risk, n in rounds.items() if not says_nothing(risk)
        ]
        found += [AgentWords("author", line, "\n".join(said[-_RISKS_OF_A_LINE:]))] * bool(said)
    return found
