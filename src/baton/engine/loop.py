"""The engine's loop: take events, step the rules, save, start the new effects, sleep."""

import os
import select
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from baton.engine.check_facts import tell_early_planner
from baton.engine.effects import Performer, Work
from baton.engine.follower import Follower
from baton.engine.retention import Retention
from baton.engine.sharing import Sharing
from baton.engine.source import Source
from baton.engine.watchdog import Watchdog
from baton.errors import BatonError
from baton.git.command import GitError
from baton.git.repository import Repository
from baton.model import events
from baton.model.effects import Check, Effect, Merge, Move, Turn
from baton.model.state import State
from baton.rules import holds, step
from baton.runners import masking
from baton.runners.folder import disk_is_full, require_room
from baton.runners.runner import Runner
from baton.store.database import Store
from baton.store.home import Home
from baton.store.mailbox import Mailbox
from baton.views.workspace import Workspace

# How often the plan is looked at. Everything else wakes the engine by itself.
_POLL_SECONDS = 0.5


class Engine:
    """Drives one run. Its caller holds the writer lock, and no other thread touches the state."""

    def __init__(
        self,
        home: Home,
        repo: Repository,
        store: Store,
        state: State,
        runner: Runner,
        followers: Sequence[Follower] = (),
    ) -> None:
        self.state, self._repo = state, repo
        self._home, self._store, self._runner, self._followers = home, store, runner, followers
        self._performer = Performer(home, repo, store, runner)
        self._mailbox = Mailbox(home)
        self._sharing = Sharing(home, state)
        self._sources: dict[str, Source] = {}
        self._workspace = Workspace(home, store)
        self._retention = Retention(home, repo, store, self._workspace)
        self._watchdog = Watchdog(home)
        self._threads: dict[str, threading.Thread] = {}
        self._results: deque[events.Finished | BaseException] = deque()
        self._letters: list[Path] = []
        self._receipts: dict[str, str | None] = {}
        self._closing = threading.Lock()
        self._bell: int | None = None

    def drive(
        self, until: Callable[[State], bool], *, started: Callable[[], None] | None = None
    ) -> None:
        """Run until nothing can move or `until` says so.

        A background engine passes `started`, to be told when a step has been saved and shown. It
        also stays for as long as a follower listens.
        """
        linger = started is not None
        with self._running() as bell:
            heard, stopping = True, False
            while True:
                heard |= self._listen()
                stopping = stopping or until(self.state)
                if heard:
                    self._sharing.note_limits()
                    self._step(start=not stopping)
                    if not stopping:
                        self._start(self.state.outbox.values())
                settled = stopping or self.state.run.status != "running"
                if settled and not any(follower.busy() for follower in self._followers):
                    listens = linger and any(follower.listens() for follower in self._followers)
                    if not listens or self._home.is_wanted():
                        return
                    self._rest()
                self._show(force=False)
                if started:
                    started()
                self._sleep(bell)
                heard = False

    def _rest(self) -> None:
        """Tell those who wait for the run that only listening is left."""
        if not self._home.rests(self.state.run):
            self._show(force=True)
            self._home.note_rest(self.state.run)

    def attend(self) -> None:
        """Deal with the mail while no engine runs: stop what it stops, and start nothing."""
        with self._running() as bell:
            while True:
                self._listen()
                self._step(start=False)
                self._start(filter(self._is_ending, self.state.outbox.values()))
                if not self._threads:
                    return
                self._sleep(bell)

    def _is_ending(self, effect: Effect) -> bool:
        return isinstance(effect, Move) or self.state.is_abandoned(effect)

    def _sleep(self, bell: int) -> None:
        wait = min(_POLL_SECONDS, (self.state.run.wake_at or float("inf")) - time.time())
        if select.select([bell], [], [], max(0.001, wait))[0]:
            os.read(bell, 4096)

    @contextmanager
    def _running(self) -> Iterator[int]:
        self._mailbox.prepare()
        bell = self._bell = self._mailbox.listen()
        try:
            yield bell
            self._show(force=True)
        except KeyboardInterrupt:
            # Ctrl-C may have cut a step short, so the views are written from the store.
            self._workspace.refresh(self._store.load(), force=True)
            raise
        except (OSError, GitError, sqlite3.Error) as error:
            if not disk_is_full(error):
                raise
            raise DiskFullError(self._home.slug, error) from None
        finally:
            # A branch must not move after another engine has taken over.
            for key, thread in self._threads.items():
                if isinstance(self.state.outbox.get(key), Move | Merge):
                    thread.join()
            self._sharing.close()
            with self._closing:
                self._bell = None
                os.close(bell)

    def _listen(self) -> bool:
        """Apply everything that has happened. Returns whether anything had."""
        # This comes first, because any write would create the repository's old folder again.
        if self._repo.has_moved():
            raise RepositoryMovedError(self._home.slug, self._repo.worktree)
        state, now = self.state, time.time()
        heard = (state.run.wake_at or float("inf")) <= now
        heard |= self._take_edits(now)
        while self._results:
            result = self._results.popleft()
            if isinstance(result, BaseException):
                raise result
            del self._threads[result.effect]
            step.apply(state, result, now)
            heard = True
        for remark in self._watchdog.remarks(state, now):
            step.apply(state, remark, now)
            heard = True
        self._letters = []
        for path, command in self._mailbox.letters():
            self._letters.append(path)
            heard = True
            if self._store.receipt(path.stem) is None:
                from_agent = path.parent == self._mailbox.for_agents
                self._receipts[path.stem] = self._obey(
                    self._masked(command) if from_agent else command, now
                )
        return heard or (state.run.status == "running" and self._sharing.hear())

    def _masked(self, command: events.Command | str) -> events.Command | str:
        """An agent's comment or Andon, without the keys that the agent was given."""
        run = self.state.run
        masking.remember_secrets(
            self._home.worktree(run), run.config.copy, run.config.agents.values()
        )
        return masking.masked(command)

    def _take_edits(self, now: float) -> bool:
        """Apply the user's edits to the board, or to any plan that is still being worked on."""
        state, edited = self.state, False
        for key in state.scopes:
            if key and state.tasks[key].ended:
                continue
            if key not in self._sources:
                self._sources[key] = Source(self._home, state, key)
            try:
                if edit := self._sources[key].edit():
                    edited = True
                    step.apply(state, edit, now)
            except BatonError as error:
                edited = True
                words = " ".join(str(error).split())
                step.apply(state, events.Remark(f"{words} The last good one stays in force."), now)
        state.refused_edit = self._sources[""].problem
        return edited

    def _obey(self, command: events.Command | str, now: float) -> str | None:
        """Apply a command, and return the reason if it is refused."""
        if isinstance(command, str):
            return command
        try:
            step.apply(self.state, command, now)
        except BatonError as error:
            return str(error)
        return None

    def _step(self, *, start: bool) -> None:
        state = self.state
        self._sharing.dispatch(start=start)
        records = state.records
        self._store.save(state, self._receipts)
        self._sharing.on_saved()
        self._receipts = {}
        for turn in holds.held_turns(state):
            self._runner.withdraw(turn.id)
        for path in self._letters:
            path.unlink(missing_ok=True)
        self._workspace.note(state, records)
        self._retention.note(records)
        tell_early_planner(state, self._home, self._performer.prompts)
        for follower in self._followers:
            follower.poke()

    def _start(self, effects: Iterable[Effect]) -> None:
        """Give a thread to each of these that has none, and is not waiting for a slot."""
        for effect in effects:
            if effect.id in self._threads or (
                isinstance(effect, Check) and effect.checkout is None
            ):
                continue
            if isinstance(effect, Turn | Check):
                require_room(self._home.path)
            try:
                work = self._performer.prepare(self.state, effect)
            except BatonError as error:
                work = partial(events.Failed, effect.id, str(error))
            thread = threading.Thread(target=self._perform, args=(effect.id, work), daemon=True)
            thread.start()
            self._threads[effect.id] = thread

    def _perform(self, effect_id: str, work: Work) -> None:
        try:
            event = work()
            # The turn that freed a host's slot may have spent the budget, or met a rate limit.
            for ended in event.after if isinstance(event, events.HostFound) else ():
                if thread := self._threads.get(ended):
                    thread.join()
            self._results.append(event)
        except (BatonError, GitError, OSError) as error:
            self._results.append(
                error if disk_is_full(error) else events.Failed(effect_id, str(error))
            )
        except Exception as bug:
            self._results.append(bug)
        with self._closing, suppress(BlockingIOError):
            if self._bell is not None:
                os.write(self._bell, b"!")

    def _show(self, *, force: bool) -> None:
        if not self._repo.has_moved() and self._workspace.refresh(self.state, force=force):
            for key, source in list(self._sources.items()):
                source.show()
                if key and self.state.tasks[key].ended:
                    del self._sources[key]
            self._retention.prune_if_due(self.state)


class RepositoryMovedError(BatonError):
    exit_code = 1

    def __init__(self, slug: str, worktree: Path) -> None:
        super().__init__(
            f"The repository is no longer at {worktree}. If you moved it, nothing is lost: "
            f"`baton run {slug}` in its new place goes on."
        )


class DiskFullError(BatonError):
    exit_code = 1

    def __init__(self, slug: str, cause: BaseException) -> None:
        super().__init__(
            f"The disk is full ({cause}). Nothing is lost: make room, then `baton run {slug}`."
        )
