"""The plan or board in the workspace, which the user may edit during a run."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from baton.agents import registry
from baton.errors import BatonError
from baton.files import replace_file
from baton.formats.board import read_board
from baton.formats.plan import read_plan, write_plan
from baton.model.events import EditBoard, EditPlan
from baton.model.run import Scope
from baton.model.state import State
from baton.rules import plans
from baton.store.home import Home

_READ_AT_MOST = 17 << 20


def read_bytes(path: Path) -> bytes:
    """Enough of a file to use it, or to refuse it for its size."""
    with path.open("rb") as file:
        return file.read(_READ_AT_MOST)


class Source:
    """Notices edits. Where a planner leads, Baton writes the file too, and knows its own hand."""

    def __init__(self, home: Home, state: State, scope: str = "") -> None:
        self._state, self._key = state, scope
        self._is_board = state.run.shape == "board" and not scope
        folder = home.workspace(state.run, self._scope.slug)
        self.path = folder / ("board.toml" if self._is_board else "plan.json")
        self._written = home.path / "digests" / self._scope.slug
        self._stamp: tuple[int, int, int] | None = None
        self._shown = b""
        # Why the file, as the user has left it, cannot be read.
        self.problem: str | None = None

    @property
    def _scope(self) -> Scope:
        return self._state.scopes[self._key]

    def edit(self) -> EditPlan | EditBoard | None:
        """The file's content, if it is new. Raises `BatonError`, once, if it is not valid."""
        try:
            status = self.path.stat()
            stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
            if stamp == self._stamp:
                return None
            self._stamp, data = stamp, read_bytes(self.path)
        except OSError:
            return None
        self.problem = None
        try:
            return self._read(data)
        except BatonError as error:
            self.problem = str(error)
            raise

    def _read(self, data: bytes) -> EditPlan | EditBoard | None:
        state, scope = self._state, self._scope
        if self._is_board:
            return EditBoard(read_board(data, str(self.path)))
        if sha256(data).hexdigest() in self._digests():
            return None
        members = (state.tasks[key] for key in state.members[scope.key])
        ad_hoc = [task.spec.name for task in members if task.ad_hoc]
        led = scope.planner is not None
        plan = read_plan(data, str(self.path), from_planner=led, existing=ad_hoc)
        if plan.root_slug != scope.slug:
            raise BatonError(f"{self.path} changes rootSlug, which is {scope.slug} for this plan.")
        for name in {name for task in plan.tasks for name in task.agents}:
            registry.resolve(name, state.run.config.agents)
        if led:
            # Once applied, it must not be applied again over what the planner does next.
            self._remember(data)
        return EditPlan(plan, scope.key)

    def show(self) -> None:
        """Write a planner's plan out, if it has changed."""
        if self._scope.planner and not self._is_board and not self.problem:
            data = write_plan(plans.current(self._state, self._scope))
            if data != self._shown or not os.path.lexists(self.path):
                self._remember(data)
                replace_file(self.path, data)
                # From now on an earlier version is an edit, such as an editor's undo.
                self._remember(data)
                self._shown = data

    def _digests(self) -> list[str]:
        return self._written.read_text().split() if self._written.exists() else []

    def _remember(self, data: bytes) -> None:
        """What the file has now stays known too, for an engine that dies before it is replaced."""
        present = ""
        with suppress(OSError):
            present = sha256(read_bytes(self.path)).hexdigest()
        known = {*self._digests()}
        if (digests := {present} & known | {sha256(data).hexdigest()}) != known:
            replace_file(self._written, "\n".join(digests).encode())
