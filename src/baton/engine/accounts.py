"""What earlier turns said. After a repair, an author's last reply may be about the repair alone."""

from itertools import pairwise
from typing import NamedTuple

from baton.model.records import Evidence, TurnRecord
from baton.model.task import Task, WorkerPart
from baton.store.database import Store

_EARLIER_CHARACTERS = 24_000
_REPLIES = 6


class EarlierReply(NamedTuple):
    turn: int
    text: str
    # Its middle has been taken out, to keep the prompt small.
    shortened: bool


def earlier_replies(store: Store, author: Task, turn_id: str | None) -> list[EarlierReply]:
    """What the author said of the same work before that turn: the first reply and the newest."""
    turns = [] if author.spec.verifies else store.turns_up_to(turn_id)
    winner = author.part.winner if isinstance(author.part, WorkerPart) else None
    if winner and turns and turns[-1].task != winner:
        # The work began as a candidate's, whose turns are filed under that candidate.
        turns = [*(turn for _, turn in store.records(TurnRecord, task=winner)), *turns]
    said: dict[str, int] = {}
    for turn, following in pairwise(turns):
        # A planner's other replies are about its plan. Its handoff is the one that was sent back.
        if not author.plans or "repair" in following.causes:
            said.setdefault(_reply(turn), turn.turn)
    texts = [text for text in said if text and text != _reply(turns[-1])]
    del texts[1 : 1 - _REPLIES]
    replies, room = [], _EARLIER_CHARACTERS
    # What a short reply leaves of its share goes to the longer ones.
    for done, text in enumerate(sorted(texts, key=len)):
        share = min(len(text), room // (len(texts) - done))
        replies.append(EarlierReply(said[text], _shortened(text, share), share < len(text)))
        room -= share
    return sorted(replies)


def last_look(store: Store, verifier: Task, target: Task) -> dict[str, str] | None:
    """The verifier's last verdict on an earlier commit, and the range of the repairs since."""
    verdicts = [turn for _, turn in store.records(TurnRecord, task=verifier.key) if _reply(turn)]
    gates = [each for _, each in store.records(Evidence, task=target.key)] if verdicts else []
    for turn in reversed(verdicts):
        seen = next((each.commit for each in reversed(gates) if each.at <= turn.started_at), None)
        if seen and target.commit and seen != target.commit:
            # Other tasks' work, which was merged in for the repair, is no part of it.
            others = f" ^{trial.onto[:12]}" if (trial := target.gating.trial) else ""
            return {"verdict": _reply(turn), "range": f"{seen[:12]}..{target.commit[:12]}{others}"}
    return None


def _reply(turn: TurnRecord) -> str:
    return turn.outcome.message.strip() if turn.ending in ("finished", "no-handoff") else ""


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n[…]\n{text[-most // 2 :]}"
