"""Looking at what a task's trial does to the guarded files."""

from collections.abc import Callable
from functools import partial

from baton import patterns
from baton.errors import BatonError
from baton.git import refs
from baton.git.merge import Ancestry
from baton.git.repository import Repository
from baton.guards import examine
from baton.model.events import Merged
from baton.model.state import State
from baton.model.tallies import GuardReport
from baton.model.task import Task
from baton.rules import commands

_NAMED = 100


class TrialGuard:
    """Takes what it needs from the state at once, so that a thread can use it later."""

    def __init__(self, repo: Repository, private_refs: str, state: State, task: Task) -> None:
        self._repo, self._pin = repo, f"{private_refs}/pins/old-tests-{task.number}"
        self._ancestry = Ancestry(repo, private_refs)
        self._before_edits = None if task.given else state.scope_of(task).before_edits
        self._commands = [state.setup or "", *commands.of_project(state), *task.spec.checks]
        self._given, self._users_files = task.given, set(task.gating.users_files)
        self._guarded, self._allowed = state.run.config.guarded, list(task.spec.changes_tests)
        if task.plans:
            # A subplanner's work is that of its tasks, which its own plan allowed.
            below = f"{task.leads}/"
            for each in state.tasks.values():
                if f"{each.scope}/".startswith(below):
                    self._allowed += each.spec.changes_tests
        while task.scope:
            task = state.tasks[task.scope]
            self._allowed += task.spec.changes_tests

    def after(self, trial_merge: Callable[[], Merged], onto: str) -> Merged:
        event = trial_merge()
        if (event.files or self._given) and not event.conflicts:
            report = self._examine(onto, event.commit, event.files)
            event.guarded = report if report != GuardReport() else None
        return event

    def _examine(self, onto: str, commit: str, files: list[str]) -> GuardReport:
        conflicts: list[str] = []
        if self._given:
            # The user's own commits are not judged: only what the agent added to them is.
            onto, conflicts = self._ancestry.merge(onto, self._given, "The user's work alone")
        try:
            guarded, allowed = map(patterns.matcher, (self._guarded, self._allowed))
        except patterns.PatternError as error:
            raise BatonError(str(error)) from None

        def exempt(path: str) -> bool:
            return path in conflicts or path in self._users_files or allowed(path)

        since = partial(
            examine, self._repo, commands=self._commands, guarded=guarded, exempt=exempt
        )
        found = since(onto, commit)
        began = since(self._before_edits, commit).as_they_were if self._before_edits else None
        for pin, kept in ((self._pin, found.as_they_were), (f"{self._pin}-began", began)):
            if kept:
                refs.update(self._repo.git, f"update {pin} {kept}")
        return GuardReport(
            settings=found.settings[:_NAMED],
            removed=found.removed[:_NAMED],
            edited=found.edited[:_NAMED],
            allowed=[path for path in found.allowed if path not in conflicts][:_NAMED],
            as_they_were=found.as_they_were,
            as_they_began=began,
            expected=bool(self._given)
            or any(map(allowed, files))
            or bool(self._users_files & {*found.allowed}),
        )
