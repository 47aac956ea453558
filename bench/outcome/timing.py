"""Wall time and agent time, without the time that turns waited for a claim."""

from typing import NamedTuple

import msgspec

from baton import Run
from baton.agents import registry
from baton.model.agent import Activity
from baton.model.records import TurnRecord
from baton.runners.folder import JobFolder


class TurnTimes(NamedTuple):
    start: float
    end: float
    waited: float
    worked: float


def turn_times(run: Run, turn: TurnRecord) -> TurnTimes:
    with run.loaded() as (state, _):
        agent = registry.resolve(turn.agent, state.run.config.agents)
    if not registry.driver_class(agent.kind).leased:
        return TurnTimes(turn.started_at, turn.at, 0.0, turn.at - turn.started_at)
    transcript = JobFolder(run.home.jobs, turn.id).transcript
    lines = transcript.read_bytes() if transcript.exists() else b""
    entries = msgspec.json.Decoder(Activity).decode_lines(lines)
    logged = {each.text: each.at for each in entries if each.kind == "log"}
    # A turn may end before any of these moments.
    offered = logged.get("waiting for `baton claim`", turn.at)
    claimed = logged.get("claimed", turn.at)
    reported = next((each.at for each in entries if each.kind == "text"), turn.at)
    return TurnTimes(turn.started_at, turn.at, claimed - offered, reported - claimed)


def wall_seconds(start: float, end: float, turns: list[TurnTimes]) -> float:
    """How long the run would have taken if each turn had been claimed at once.

    A turn is taken to need every turn that had ended when it began. It keeps its distance from the
    last of those, which is the time of Baton's own gates and landings.
    """
    # Each turn's real end, and its end with no waiting.
    ends = [(start, start)]

    def without_waits(moment: float) -> float:
        real, replayed = zip(*(pair for pair in ends if pair[0] <= moment), strict=True)
        return max(replayed) + moment - max(real)

    for turn in sorted(turns):
        ends.append((turn.end, without_waits(turn.start) + turn.end - turn.start - turn.waited))
    return without_waits(end) - start
