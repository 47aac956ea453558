"""What happens in a run, one line for each thing worth telling."""

import time
from collections import deque
from typing import Literal, NamedTuple

from baton.api.run import Run
from baton.model.records import Attention, Evidence, Record, RoundRecord, TurnRecord
from baton.rules.inbox import gist
from baton.views.words import duration

_ENDINGS = {
    "finished": "finished",
    "no-handoff": "left no readable handoff",
    "failed": "failed",
    "cancelled": "was stopped",
    "interrupted": "spent its share of the budget",
}


class News(NamedTuple):
    at: float
    text: str
    # The live view leaves "routine" news out, because its rows have shown it.
    tone: Literal["routine", "plain", "good", "notable"]

    @property
    def clock(self) -> str:
        return time.strftime("%H:%M:%S", time.localtime(self.at))


def _news(record: Record) -> News | None:
    match record:
        case Attention():
            return News(record.at, gist(record.message), "notable")
        case TurnRecord() if not record.node:
            took = duration(record.at - record.started_at)
            ending = _ENDINGS[record.ending]
            text = f"{record.task}: turn {record.turn} {ending} ({record.agent}, {took})"
            return News(record.at, text, "routine" if record.ending == "finished" else "notable")
        case Evidence(gate="verifier", result="passed"):
            return News(record.at, f"{record.task}: verified by {record.subject}", "good")
        case Evidence(gate="landing", result="passed"):
            return News(record.at, f"{record.task}: landed", "good")
        case RoundRecord():
            where = f"round {record.round} at {record.node} ({record.role})"
            return News(record.at, f"{record.line}: {where}: {record.then}", "plain")
    return None


class Feed:
    """A run's news after the event numbered `after`. One thread reads it; any may add a remark."""

    def __init__(self, run: Run, after: int) -> None:
        self._run, self._after = run, after
        self._remarks: deque[News] = deque()

    def remark(self, text: str) -> None:
        self._remarks.append(News(time.time(), text, "notable"))

    def read(self) -> list[News]:
        """What is new since the last call, oldest first."""
        # Remarks are collected first, so the events that prompted them are read too.
        news = [self._remarks.popleft() for _ in range(len(self._remarks))]
        if events := self._run.events(self._after):
            self._after = events[-1][0]
        news += filter(None, (_news(record) for _, record in events))
        return sorted(news, key=lambda each: each.at)
