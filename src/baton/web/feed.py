"""Live updates, as server-sent events. A page gets everything once, and then only what changed."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor

import msgspec

from baton.api.project import Project
from baton.views.report import Report
from baton.web.run_watcher import ProjectView, RunWatcher

_INTERVAL = 0.03


class UpdateStream:
    """Serves all requests from one watcher, on one thread because SQLite requires it."""

    def __init__(self, project: Project) -> None:
        self._watcher = RunWatcher(project)
        self._thread = ThreadPoolExecutor(1, "watcher")
        self._looked_at = 0.0
        self._view = ProjectView({}, {}, {})
        #: Set to end every stream, which would otherwise keep the server from stopping.
        self.ending = False

    async def look(self, *, max_age: float = 0.0) -> ProjectView:
        return await asyncio.wrap_future(self._thread.submit(self._look, max_age))

    def _look(self, max_age: float) -> ProjectView:
        if time.monotonic() - self._looked_at >= max_age:
            self._view = self._watcher.look()
            self._looked_at = time.monotonic()
        return self._view

    async def events(self, slug: str | None) -> AsyncIterator[bytes]:
        """Updates on all runs, and on every task of the run `slug`."""
        before = None
        while not self.ending:
            began = time.monotonic()
            now = await self.look(max_age=_INTERVAL if before else 0)
            if update := dict(_changes(before, now, slug)):
                yield b"data: " + msgspec.json.encode(update) + b"\n\n"
            before = now
            # Reading a large run must not take the processor from its engine.
            await asyncio.sleep(max(_INTERVAL, time.monotonic() - began))

    def close(self) -> None:
        self._thread.submit(self._watcher.close)
        self._thread.shutdown()


def _changes(
    before: ProjectView | None, now: ProjectView, slug: str | None
) -> Iterator[tuple[str, object]]:
    cards = [each.card for each in now.runs.values()]
    if before is None or cards != [each.card for each in before.runs.values()]:
        yield "runs", cards
    if before is None or now.unreadable != before.unreadable:
        yield "unreadable", now.unreadable
    if before is None or now.activity != before.activity:
        yield "activity", now.activity
    if before is None or now.held_goals != before.held_goals:
        yield "heldGoals", now.held_goals
    old, new = before.runs.get(slug or "") if before else None, now.runs.get(slug or "")
    if new is not old:
        yield "run", new and _patch(old.report if old else None, new.report)


def _patch(old: Report | None, new: Report) -> Report:
    """The report with only the tasks that have changed. No task ever leaves a run."""
    known = {task.key: task for task in old.tasks} if old else {}
    changed = [task for task in new.tasks if known.get(task.key) != task]
    return msgspec.structs.replace(new, tasks=changed)
