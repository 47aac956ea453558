"""Keeping the view up to date, on a thread that may share its process with the engine."""

import termios
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from baton.api.run import Run
from baton.cli.feed import Feed, News
from baton.cli.live.frame import MOST_NEWS, Frame
from baton.cli.live.rows import RowOutline
from baton.cli.live.screen import Screen

_FRAME_SECONDS = 0.125
# Some of a report is about time, such as "retries in 9 s", and changes with nothing saved.
_STALE_SECONDS = 1.0
# Reading and drawing each rest this many times as long as they work, whatever the run's size.
_REST = 25
# More than the longest entry of a transcript.
_TAIL_BYTES = 100_000


class _Budget:
    """Spaces out one kind of work, so that it takes a fixed share of a processor at most."""

    def __init__(self) -> None:
        self._rested_at = 0.0

    @property
    def allows(self) -> bool:
        return time.monotonic() >= self._rested_at

    @contextmanager
    def spending(self) -> Iterator[None]:
        began = time.thread_time()
        yield
        self._rested_at = time.monotonic() + _REST * (time.thread_time() - began)


class View:
    def __init__(self, run: Run, feed: Feed, hint: str) -> None:
        self._run, self._feed, self._hint = run, feed, hint
        self._news: deque[News] = deque(maxlen=MOST_NEWS)
        # These have been printed already, but the view hides that screen.
        self._notices = [News(time.time(), text, "notable") for text in run.notices]
        # For each turn in flight: how far its transcript has been read, and its last entry.
        self._tails: dict[str, tuple[int, str]] = {}
        self.screen = Screen()

    def follow(self, over: threading.Event) -> None:
        """Draw until `over`. A terminal that goes away ends the view, and leaves the run be."""
        reading, drawing = _Budget(), _Budget()
        frame, stale_at = None, 0.0
        try:
            for changed in self._run.changes(0):
                if over.wait(_FRAME_SECONDS):
                    return
                stale_at = 0.0 if changed else stale_at
                if frame is None or (time.monotonic() >= stale_at and reading.allows):
                    with reading.spending():
                        frame = self._read()
                    stale_at = time.monotonic() + _STALE_SECONDS
                if drawing.allows:
                    with drawing.spending(), suppress(OSError, termios.error):
                        frame.now, size = time.time(), self.screen.size()
                        self.screen.draw(frame.draw(*size), size)
        finally:
            self.screen.close()

    def print_parting_lines(self) -> None:
        """Leave the latest news on the ordinary screen, as plain output would have."""
        self._notices = []
        frame = self._read()
        with suppress(OSError):
            width, _ = self.screen.size()
            if lines := frame.parting_lines(width):
                self.screen.print([*lines, ()], width)

    def _read(self) -> Frame:
        # A command that shows a run also becomes its engine, whenever it has none.
        report = self._run.report(driven=True)
        self._news.extend(each for each in self._feed.read() if each.tone != "routine")
        news = sorted([*self._notices, *self._news], key=lambda each: each.at)
        turns = {task.run_id for task in report.tasks if task.phase == "running"}
        self._tails = {turn: tail for turn, tail in self._tails.items() if turn in turns}
        return Frame(report, RowOutline(report), news, self._activity, self._hint, time.time())

    def _activity(self, turn: str) -> str:
        offset, text = self._tails.get(turn, (-_TAIL_BYTES, ""))
        activities, reached = self._run.transcript(turn, offset)
        for activity in activities[-1:]:
            text = ("$ " if activity.kind == "tool" else "") + click.unstyle(activity.text)
        # If an agent writes faster than this reads, skip to the end of its transcript.
        self._tails[turn] = (-_TAIL_BYTES if reached - offset > 2 * _TAIL_BYTES else reached, text)
        return text
