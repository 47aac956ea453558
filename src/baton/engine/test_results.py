"""Keeping each test's outcome in the run's folder, and comparing one run with another.

A large suite has too many to keep in the state, so the rules get only what differs.
"""

from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

import msgspec

from baton.files import replace_file
from baton.model.jobs import TestOutcome, TestReport
from baton.model.tallies import Bar, Comparison, Tally

Outcomes = dict[str, TestOutcome]
_NAMED = 40


class TestResults:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def compare(self, report: TestReport, bar: Bar, base: Tally | None) -> Comparison:
        if report.problem:
            return Comparison(problem=report.problem, earlier=bar.tests)
        now, before = report.outcomes, self._load(bar.tests)
        failing = [name for name, outcome in now.items() if outcome == "failed"]
        excused = {
            n for one, other in bar.excused for n in _lost(self._load(one), self._load(other))
        }
        on_base = self._load(base) if failing else {}
        return Comparison(
            tally=self._keep(now),
            earlier=bar.tests,
            failing=_some(failing),
            newly_failing=_some(name for name in failing if before.get(name) != "failed"),
            broken=_some(name for name in failing if before.get(name) == "passed"),
            lost=_some(name for name in _lost(before, now) if name not in excused),
            messages=report.messages,
            inherited=all(on_base.get(name) == "failed" for name in failing),
        )

    def most_failing(self, tally: Tally | None) -> list[tuple[str, int]]:
        """The files or classes with the most failing tests, and how many each has."""
        failing = (name for name, outcome in self._load(tally).items() if outcome == "failed")
        return Counter(name.partition("::")[0] for name in failing).most_common(_NAMED // 2)

    def _keep(self, outcomes: Outcomes) -> Tally:
        data = msgspec.json.encode(outcomes, order="sorted")
        digest, counts = sha256(data).hexdigest()[:32], Counter(outcomes.values())
        if not (path := self._folder / f"{digest}.json").exists():
            replace_file(path, data, durable=True)
        return Tally(digest, counts["passed"], counts["passed"] + counts["failed"])

    def _load(self, tally: Tally | None) -> Outcomes:
        if tally is None:
            return {}
        data = (self._folder / f"{tally.digest}.json").read_bytes()
        return msgspec.json.decode(data, type=Outcomes)


def _lost(before: Outcomes, now: Outcomes) -> list[str]:
    """The tests that ran before and are now skipped, and those that passed and have gone.

    A failing entry may go, since it often stands for a file that could not be loaded. A case of a
    parametrised test may take another name, since names can hold times and random values.
    """
    gained = Counter(_family(name) for name in now if name not in before and now[name] != "skipped")
    lost = []
    for name, was in before.items():
        if name not in now and was == "passed":
            gained[_family(name)] -= 1
            if gained[_family(name)] < 0:
                lost.append(name)
        elif now.get(name) == "skipped" and was != "skipped":
            lost.append(name)
    return lost


def _family(name: str) -> str:
    return name.partition("[")[0]


def _some(names: Iterable[str]) -> list[str]:
    found = [name[:300] for name in names]
    more = [f"and {len(found) - _NAMED:,} more"] if len(found) > _NAMED else []
    return found[:_NAMED] + more
