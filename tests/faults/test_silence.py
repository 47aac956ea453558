"""An agent that says nothing is pointed out long before it is ended."""

import os
from contextlib import closing

from baton.engine.watchdog import Watchdog
from baton.model.events import Remark
from baton.store.database import Store
from baton.store.home import Home
from tests.harness import eventually, task


def test_five_silent_minutes_are_noted_once_for_each_stretch(scratch):
    scratch.agent("signal working; await never")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("working")
    engine.kill()
    engine.wait()
    home = Home(scratch.repo / ".git", "job")
    (transcript,) = home.jobs.glob("*/transcript.jsonl")
    with closing(Store.open(home.database)) as store:
        state = store.load()
    watchdog = Watchdog(home)

    def remarks(*, heard, now):
        os.utime(transcript, (heard, heard))
        return list(watchdog.remarks(state, now))

    assert remarks(heard=0, now=270) == []
    assert remarks(heard=0, now=300) == [Remark("silent for 5 minutes", "a")]
    assert remarks(heard=0, now=900) == []
    assert remarks(heard=900, now=1260) == [Remark("silent for 6 minutes", "a")]

    # By the engine's own clock, the transcript is now decades old.
    scratch.start()
    log = scratch.workspace() / "attention.log"
    eventually(lambda: log.exists() and "a: silent for " in log.read_text())
