"""Keeping each test's outcome in the run's folder, and comparing one run with another.

A large suite has too many to keep in the state, so the rules get only what differs.
"""

import re
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

import msgspec

from baton.errors import BatonError
from baton.files import replace_file
from baton.model.jobs import TestOutcome, TestReport
from baton.model.state import State
from baton.model.tallies import Bar, Comparison, Tally

Outcomes = dict[str, TestOutcome]
_NAMED = 40
_PRUNE_EVERY = 50
# A file that was written this lately may belong to a result that the state has yet to get.
_RECENT_SECONDS = 3600


class TestResults:
    def __init__(self, folder: Path) -> None:
        self._folder, self._checks = folder, count()

    def compare(self, report: TestReport, bar: Bar, base: Tally | None) -> Comparison:
        if report.problem:
            return Comparison(problem=report.problem, earlier=bar.tests)
        now, before = report.outcomes, self._load(bar.tests)
        failing = [name for name, outcome in now.items() if outcome == "failed"]
        excused = {
            n for one, other in bar.excused for n in lost_tests(self._load(one), self._load(other))
        }
        passed = {name for name, was in before.items() if was == "passed"}
        for gated in map(self._load, bar.gated):
            passed |= {name for name in gated.keys() - before.keys() if gated[name] == "passed"}
        on_base = self.load_if_kept(base) if failing else {}
        return Comparison(
            tally=self._keep(now),
            earlier=bar.tests,
            failing=_some(failing),
            newly_failing=_some(name for name in failing if before.get(name) != "failed"),
            broken=_some(name for name in failing if name in passed),
            lost=_some(name for name in lost_tests(before, now) if name not in excused),
            messages=report.messages,
            inherited=all(on_base.get(name) == "failed" for name in failing),
        )

    def most_failing(self, tally: Tally | None) -> list[tuple[str, int]]:
        """The files or classes with the most failing tests, and how many each has."""
        outcomes = self.load_if_kept(tally)
        failing = (name for name, outcome in outcomes.items() if outcome == "failed")
        return Counter(name.partition("::")[0] for name in failing).most_common(_NAMED // 2)

    def prune_now_and_then(self, state: State) -> None:
        """Remove the results that nothing will be compared with again."""
        if next(self._checks) % _PRUNE_EVERY:
            return
        unfinished = [state.tasks[key] for keys in state.unfinished.values() for key in keys]
        rows = [*state.scopes.values(), *state.outbox.values(), *state.passes.values()]
        stored = msgspec.json.encode([state.run, unfinished, rows]).decode()
        wanted = set(re.findall(r'"digest":"(\w+)"', stored))
        for path in self._folder.glob("*.json"):
            if path.stem not in wanted and path.stat().st_mtime < time.time() - _RECENT_SECONDS:
                path.unlink()

    def _keep(self, outcomes: Outcomes) -> Tally:
        data = msgspec.json.encode(outcomes, order="sorted")
        digest, counts = sha256(data).hexdigest()[:32], Counter(outcomes.values())
        replace_file(self._folder / f"{digest}.json", data, durable=True)
        return Tally(digest, counts["passed"], counts["passed"] + counts["failed"])

    def load_if_kept(self, tally: Tally | None) -> Outcomes:
        """For what only words a question, a prompt or a review, and so can do without."""
        with suppress(BatonError):
            return self._load(tally)
        return {}

    def _load(self, tally: Tally | None) -> Outcomes:
        if tally is None:
            return {}
        path = self._folder / f"{tally.digest}.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=Outcomes)
        except (FileNotFoundError, msgspec.DecodeError):
            raise BatonError(
                f"the earlier results of the tests, in {path}, are missing or damaged. "
                "The tip is checked again to replace them, so a retry will have them."
            ) from None


def lost_tests(before: Outcomes, now: Outcomes) -> list[str]:
    """The tests that ran before, and are now skipped or gone.

    A case of a parametrised test may take another name, since names can hold times and random
    values. A failing entry may give way to any new test, since it often stands for a file that
    could not be loaded.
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
    vanished = [name for name, was in before.items() if was == "failed" and name not in now]
    return lost + vanished[(+gained).total() :]


def _family(name: str) -> str:
    return name.partition("[")[0]


def _some(names: Iterable[str]) -> list[str]:
    found = [name[:300] for name in names]
    more = [f"and {len(found) - _NAMED:,} more"] if len(found) > _NAMED else []
    return found[:_NAMED] + more
