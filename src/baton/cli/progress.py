"""Showing a run while a command waits for it: the live view on a terminal, else plain lines."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from baton.api.run import Run
from baton.cli.feed import Feed
from baton.cli.output import warn
from baton.errors import BatonError

# How far back the live view looks for its first news.
_RECENT_EVENTS = 100


def on_a_terminal() -> bool:
    """Whether all output goes to a terminal that can draw the view, and that this job holds."""
    capable = os.environ.get("TERM", "dumb") not in ("dumb", "unknown", "")
    if not (capable and sys.stdout.isatty() and sys.stderr.encoding.lower() == "utf-8"):
        return False
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except OSError:
        return False


def _print_news(feed: Feed, over: threading.Event) -> None:
    last = False
    while not last:
        last = over.wait(0.2)
        for news in feed.read():
            warn(f"{news.clock} {news.text}")


@contextmanager
def _meanwhile(work: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run `work` on a thread. Its event is set when the block ends."""
    over = threading.Event()

    def show() -> None:
        # If the run can no longer be read, the command itself says why.
        with suppress(BatonError):
            work(over)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextmanager
def showing(
    run: Run, *, history: bool = False, hint: str = "Ctrl-C leaves agents running"
) -> Iterator[Callable[[str], None]]:
    """Show the run on stderr for as long as the block lasts. Yields a way to add a remark.

    With `history`, plain lines start from the run's beginning. `hint` is for the view's foot.
    """
    if not on_a_terminal():
        feed = Feed(run, 0 if history else run.last_event())
        with _meanwhile(partial(_print_news, feed)):
            yield feed.remark
        return

    from baton.cli.live.view import View

    feed = Feed(run, max(0, run.last_event() - _RECENT_EVENTS))
    view = View(run, feed, hint)
    with view.screen.held(), _meanwhile(view.follow):
        yield feed.remark
    view.print_parting_lines()
