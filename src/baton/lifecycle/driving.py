"""Being a run's engine, following one, and sending it commands."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from baton.model.events import Command, Remark
from baton.model.state import State
from baton.store.database import Store
from baton.store.home import Home

_POLL = 0.01


def drive(
    home: Home, until: Callable[[State], bool], *, started: Callable[[], None] | None = None
) -> bool:
    """Be the run's engine. Returns False, having done nothing, if it has one already.

    A background engine passes `started`, which is called after its first step.
    """
    from baton import team
    from baton.engine import hosts, watchdog, writer
    from baton.lifecycle import run_settings
    from baton.lifecycle.preflight import configure
    from baton.rules import step

    with ExitStack() as stack:
        # A writer that is no engine is applying one command, and will soon be gone.
        while not (opened := writer.open_store(home, stack)):
            if home.is_live():
                return False
            time.sleep(_POLL)
        repo, store, state = opened
        config, notices = run_settings.in_force(home, state)
        configure(repo, state, config)
        for notice in notices:
            step.apply(state, Remark(notice), state.now)
        stack.enter_context(home.live())
        stack.enter_context(watchdog.kept_awake())
        runner = stack.enter_context(closing(hosts.runner_for(home, repo, state.run, warm=True)))
        # Loaded last, while the launcher reads the repository.
        from baton.engine.loop import Engine

        followers = [stack.enter_context(closing(f)) for f in team.followers(home, repo, state)]
        Engine(home, repo, store, state, runner, followers).drive(until, started=started)
        if state.run.status == "done":
            from baton.lifecycle.cleaning import tidy

            tidy(home, repo, state.run)
    return True


def follow(home: Home, until: Callable[[State], bool]) -> None:
    """Wait for the run to settle or for `until`. If its engine goes away first, take over."""
    with closing(Store.open(home.database)) as store:
        seen, state = None, None
        while True:
            began, live = time.monotonic(), home.is_live()
            if state is None or store.revision() != seen:
                seen, state = store.revision(), store.load()
            if state.run.status != "running":
                # An engine writes the views, and tells the team, after its last step.
                if not live or home.rests(state.run):
                    return
                time.sleep(_POLL)
                continue
            if until(state) or (not live and drive(home, until)):
                return
            # Reading a large run must not take the processor from its engine.
            time.sleep(max(0.05, 10 * (time.monotonic() - began)))


def send(home: Home, command: Command) -> None:
    """Have a command applied, and the team told of it. Raises if it is refused."""
    from baton import team
    from baton.engine import writer

    writer.send(home, command, if_applied_here=team.catch_up)
