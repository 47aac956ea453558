"""The merges that the rules ask for: before a turn, for a task's trial, and for landing."""

from collections.abc import Callable
from functools import partial
from itertools import count

from baton.engine.briefing import Briefing
from baton.engine.fingerprint import fingerprint
from baton.errors import BatonError
from baton.git import merge, refs
from baton.git.repository import Repository
from baton.git.workspaces import without_workspaces
from baton.model import events
from baton.model.config import Config
from baton.model.effects import Merge, Turn
from baton.model.jobs import TurnJob
from baton.model.state import State

# Thousands of loose refs slow every git command down.
_PACK_EVERY = 200


class Merger:
    def __init__(self, repo: Repository, private_refs: str) -> None:
        self._repo, self._private = repo, private_refs
        self._merges = count(1)

    def prepare(self, state: State, effect: Merge) -> Callable[[], events.Merged]:
        """Read the state now, and return the slow part."""
        task = state.tasks[effect.task] if effect.task else None
        branches = {key: state.tasks[key].branch for key in effect.commits}
        pin = f"task-{task.number}" if task else f"landing-{state.scopes[effect.scope].slug}"
        own = state.scopes.get(task.key) if task else None
        behind = own is not None and own.published != own.tip
        return partial(self._merge, effect, state.run.config, branches, pin, behind=behind)

    def start_turn(self, job: TurnJob, turn: Turn, brief: Briefing) -> list[str]:
        """Fill in the commit that the job starts from. Returns the files that conflict in it."""
        is_commit = len(turn.start) in (40, 64) and turn.start != brief.values["task"].starting_ref
        start = turn.start if is_commit else self._repo.git.resolve(turn.start)
        if start is None:
            raise BatonError(f"its startingRef, {turn.start}, is not in this repository")
        if not is_commit:
            start = without_workspaces(self._repo, start, brief.tip)
        if brief.own_commit == start:
            start = self._amended(job.branch, start, brief.tip)
        job.commit = start
        conflicts: list[str] = []
        for commit in turn.merge:
            merged = merge.merge(
                self._repo, job.commit, commit, f"Merge newer work into {job.branch}"
            )
            job.commit, conflicts = merged.commit, conflicts + merged.conflicts
        if job.commit != start or not is_commit:
            job.parents = [start, *turn.merge] if conflicts else []
            self._pin(f"start-{turn.checkout}", job.commit)
        return conflicts

    def _amended(self, branch: str, commit: str, tip: str, *, behind: bool = False) -> str:
        found = merge.as_amended(self._repo, branch, commit, private=self._private, behind=behind)
        return commit if found == commit else without_workspaces(self._repo, found, tip)

    def _merge(
        self, effect: Merge, config: Config, branches: dict[str, str], pin: str, *, behind: bool
    ) -> events.Merged:
        git, event = self._repo.git, events.Merged(effect.id, effect.onto)
        for key, commit in effect.commits.items():
            if effect.amendable:
                found = self._amended(branches[key], commit, effect.onto, behind=behind)
                event.amended, commit = found if found != commit else None, found
            # A batch's commits have been through their gates, and are known to add something.
            join = merge.merge if effect.task else merge.merge_commit
            merged = merge.MergeResult(commit, [])
            if event.merged or event.amended or not effect.forward:
                merged = join(self._repo, event.commit, commit, f"Merge {branches[key]}")
            if merged.conflicts:
                event.conflicts[key] = merged.conflicts
            else:
                event.commit = merged.commit
                event.merged.append(key)
        if effect.task and event.commit != effect.onto:
            event.files = merge.changed_files(git, effect.onto, event.commit)
            event.markers = merge.files_with_new_markers(git, effect.onto, event.commit)
        if effect.keep:
            event.fingerprint = fingerprint(self._repo, event.commit, config)
            if event.commit not in (effect.onto, *effect.commits.values()):
                self._pin(pin, event.commit)
        if effect.task and next(self._merges) % _PACK_EVERY == 0:
            git.call("pack-refs", "--all", ok=(0, 1, 128))
        return event

    def _pin(self, name: str, commit: str) -> None:
        """Keep a commit that no branch has yet from `git gc`."""
        refs.update(self._repo.git, f"update {self._private}/pins/{name} {commit}")
