"""Looking at what a task's trial does to the guarded files."""

from collections.abc import Callable

from baton import patterns
from baton.errors import BatonError
from baton.git import merge, refs
from baton.git.repository import Repository
from baton.guards import examine
from baton.model.events import Merged
from baton.model.state import State
from baton.model.tallies import GuardReport
from baton.model.task import SyncPart, Task
from baton.rules import commands

_NAMED = 100


class TrialGuard:
    """Takes what it needs from the state at once, so that a thread can use it later."""

    def __init__(self, repo: Repository, private_refs: str, state: State, task: Task) -> None:
        self._repo, self._pin = repo, f"{private_refs}/pins/old-tests-{task.number}"
        self._commands = [state.setup or "", *commands.of_project(state), *task.spec.checks]
        self._synced = task.part.commit if isinstance(task.part, SyncPart) else None
        self._guarded, self._allowed = state.run.config.guarded, list(task.spec.changes_tests)
        while task.scope:
            task = state.tasks[task.scope]
            self._allowed += task.spec.changes_tests

    def after(self, trial_merge: Callable[[], Merged], onto: str) -> Merged:
        event = trial_merge()
        if event.files and not event.conflicts:
            report = self._examine(onto, event.commit, event.files)
            event.guarded = report if report != GuardReport() else None
        return event

    def _examine(self, onto: str, commit: str, files: list[str]) -> GuardReport:
        git, theirs = self._repo.git, set()
        if self._synced:
            fork = git.merge_base(onto, self._synced) or onto
            theirs = set(merge.changed_files(git, fork, self._synced))
        try:
            guarded, allowed = map(patterns.matcher, (self._guarded, self._allowed))
        except patterns.PatternError as error:
            raise BatonError(str(error)) from None

        def exempt(path: str) -> bool:
            return path in theirs or allowed(path)

        found = examine(
            self._repo, onto, commit, commands=self._commands, guarded=guarded, exempt=exempt
        )
        if found.as_they_were:
            refs.update(git, f"update {self._pin} {found.as_they_were}")
        return GuardReport(
            settings=found.settings[:_NAMED],
            removed=found.removed[:_NAMED],
            edited=found.edited[:_NAMED],
            allowed=[path for path in found.allowed if path not in theirs][:_NAMED],
            as_they_were=found.as_they_were,
            expected=any(map(exempt, files)),
        )
