"""Changing a run's work after looking at it: with feedback, by hand, or by taking a task out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from baton.api.reading import RunReader
from baton.errors import BatonError
from baton.lifecycle.repositories import explained
from baton.model import events
from baton.model.feedback import Feedback
from baton.model.state import State

if TYPE_CHECKING:
    from baton.git.merge import Ancestry
    from baton.lifecycle.opening import Handiwork, OpenedCheckout
    from baton.lifecycle.reverting import Dependent
    from baton.views.review import Review


class FeedbackReport(Struct, rename="camel"):
    """One comment, and what has come of it."""

    id: str
    text: str
    author: str
    place: str
    about: str | None
    # The task that has to answer it. None while the work that it is about is on its way to landing.
    holder: str | None
    outcome: str | None
    commits: list[str]


class RunReviser(RunReader, ABC):
    """All that these add to a run passes its gates, and lands on its result branch."""

    @abstractmethod
    def send(self, command: events.Command, *, resume: bool = False) -> None: ...

    def review(self, *, brief: bool = False) -> "Review":
        """What the run did, the evidence for it, and what needs attention.

        A `brief` one is quicker, and has no commits, tests, feedback or tasks' criteria.
        """
        from baton.views import result, review

        with self._reported() as (state, store, report):
            self._place(report, *result.locate(self.repo, [result.stored(state)]))
            if brief:
                return review.brief(state, store, report)
            from baton.engine.full_review import full_review

            return full_review(self.home, self.repo, state, store, report)

    def revise(
        self, text: str, *, task: str | None = None, at: str | None = None
    ) -> FeedbackReport:
        """Give feedback on the run, on one task, or on a place such as "src/app.py:12"."""
        from hashlib import sha256

        path, _, line = (at or "").rpartition(":")
        if not (path and line.isdecimal()):
            path, line = at or "", ""
        # Said again while it is open, as after a command was killed, it is the same comment.
        with self.loaded() as (state, _):
            closed = sum(bool(f.outcome) and f.text == text for f in state.feedback.values())
        name = sha256(repr((text, task, at, closed)).encode()).hexdigest()[:12]
        number = int(line) if line else None
        comment = Feedback(id=name, text=text, about=task, path=path or None, line=number)
        return self.revise_all([comment])[0]

    def revise_all(self, comments: Sequence[Feedback]) -> list[FeedbackReport]:
        """Give several comments at once. One whose id has been given before changes nothing."""
        from baton.engine.feedback import attributed

        with self.loaded() as (state, _):
            found = [attributed(self.repo, state, self._located(state, each)) for each in comments]
        self.send(events.Revise(found), resume=True)
        given = {each.id for each in comments}
        return [each for each in self.feedback() if each.id in given]

    def _located(self, state: State, comment: Feedback) -> Feedback:
        """The comment with its task's key, and its path from the top of the repository."""
        from baton.engine.feedback import located

        task = self._find(state, comment.about) if comment.about else None
        return located(self.repo, state, replace(comment, about=task.key if task else None))

    def feedback(self) -> list[FeedbackReport]:
        """Every comment so far, oldest first."""
        from baton.engine.feedback import commits_of

        with self.loaded() as (state, _):
            return [
                FeedbackReport(
                    each.id,
                    each.text,
                    each.author,
                    each.place,
                    each.about,
                    each.holder,
                    each.outcome,
                    [commit.id for commit in commits_of(self.repo, state, each)],
                )
                for each in state.feedback.values()
            ]

    def dependents(self, task: str) -> "list[Dependent]":
        """The tasks that may not work without this one."""
        from baton.lifecycle.reverting import dependents

        with self.loaded() as (state, _), explained():
            return dependents(self._ancestry, state, self._find(state, task))

    def revert(self, task: str) -> str:
        """Queue a commit that takes a landed task out. Returns the key of its own task."""
        from baton.lifecycle.reverting import revert_command

        self.home.refuse_if_archived()
        with self.loaded() as (state, _), explained():
            command = revert_command(self._ancestry, state, self._find(state, task))
        return self._gate(command)

    def open(self, task: str | None = None) -> "OpenedCheckout":
        """A set-up checkout of the result, or of a task's work. Your edits there are kept."""
        with explained():
            return self._handiwork(task).open()

    def recheck(self, task: str | None = None) -> str:
        """Gate what you left in `open`'s checkout, or committed on the task's branch.

        Returns the key of the task that has it: a new one, if the work had landed already.
        """
        with explained():
            command = self._handiwork(task).hand_in()
        return self._gate(command)

    def _mends(self) -> list[events.Command]:
        """What would recheck each held task whose branch the user has committed to."""
        with self.loaded() as (state, _):
            held = [key for key in state.in_phase["stuck"] if state.tasks[key].commit]
        found: list[events.Command] = []
        for work in map(self._handiwork, held):
            with suppress(BatonError), explained():
                found += [work.hand_in()] if work.is_committed_to() else []
        return found

    @property
    def _ancestry(self) -> "Ancestry":
        from baton.git.merge import Ancestry

        return Ancestry(self.repo, self.home.private_refs)

    def _handiwork(self, task: str | None) -> "Handiwork":
        from baton.lifecycle.opening import Handiwork

        self.home.refuse_if_archived()
        if not self.started:
            raise BatonError(f"{self.slug} has not been started, so it has no work yet.")
        with self.loaded() as (state, _):
            name = task or self.scope
            return Handiwork(self.home, self.repo, state, self._find(state, name) if name else None)

    def _gate(self, command: events.Recheck | events.Patch) -> str:
        self.send(command, resume=True)
        if isinstance(command, events.Recheck):
            return command.task
        with self.loaded() as (state, _):
            return next(
                t.key for t in reversed(state.tasks.values()) if t.given == command.part.commit
            )
