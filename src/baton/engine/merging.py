"""The merges that the rules ask for: before a turn, for a task's trial, and for landing."""

from collections.abc import Callable
from functools import partial
from itertools import count

from baton.engine import changes
from baton.engine.briefing import Briefing
from baton.engine.fingerprint import fingerprint
from baton.errors import BatonError, BranchConflictError
from baton.git import commits, inspection, messages, refs
from baton.git.landing import Addition, Change, Lander
from baton.git.merge import Ancestry, MergeResult, changed_files
from baton.git.repository import Repository
from baton.git.workspaces import without_workspaces
from baton.model import events
from baton.model.config import Config
from baton.model.effects import Merge, Move, Turn
from baton.model.jobs import TurnJob, TurnResult
from baton.model.state import State
from baton.model.task import GroupPart, PatchPart, Task
from baton.store.database import is_left_by_a_turn
from baton.store.home import Home

# Thousands of loose refs slow every git command down, and loose objects fill the disk.
_PACK_EVERY = 200


class Merger:
    def __init__(self, repo: Repository, home: Home) -> None:
        self._repo, self._private = repo, home.private_refs
        self._ancestry = Ancestry(repo, home.private_refs)
        self._is_ours = partial(is_left_by_a_turn, home)
        self._lander = Lander(self._ancestry)
        self._merges = count(1)
        self._subjects: list[str] | None = None

    def change_of(self, state: State, task: Task, commit: str) -> Change:
        if self._subjects is None:
            self._subjects = messages.recent_subjects(self._repo.git, state.root.base)
        return changes.change_of(state, task, commit, self._subjects)

    def prepare(self, state: State, effect: Merge) -> Callable[[], events.Merged]:
        """Read the state now, and return the slow part."""
        config = state.run.config
        batch = {
            key: self.change_of(state, state.tasks[key], commit)
            for key, commit in effect.commits.items()
        }
        if not effect.task or effect.task not in batch:
            whole = state.tasks.get(effect.task or "")
            pin = f"group-{whole.number}" if whole else f"landing-{state.scopes[effect.scope].slug}"
            return partial(self._land, effect, batch, config, pin)
        task, own = state.tasks[effect.task], state.scopes.get(effect.task)
        return partial(
            self._try,
            effect,
            batch[task.key],
            config,
            pin=f"task-{task.number}",
            branch=task.branch,
            behind=own is not None and own.published != own.tip,
            is_new=changes.is_new_work(task),
        )

    def prepare_move(self, state: State, move: Move) -> Callable[[], events.Moved]:
        scope = state.scopes[move.scope]
        batch = [state.tasks[key] for key in scope.batch]
        groups = [each.part for each in batch if isinstance(each.part, GroupPart)]
        batch += [state.tasks[key] for group in groups for key in group.members]
        # A group that was put together afresh has left its branch at an earlier integration.
        afresh = {group.combined for group in groups}
        worked = (t for t in batch if t.turns and not t.plans)
        landing = {
            t.branch: (t.key, t.commit)
            for t in worked
            if t.commit and not (t.integrates and t.commit in afresh)
        }
        return partial(self._move, move, scope.branch, scope.base, state.run.slug, landing)

    def start_turn(self, job: TurnJob, turn: Turn, brief: Briefing) -> list[str]:
        """Fill in the commit that the job starts from. Returns the files that conflict in it."""
        git = self._repo.git
        job.branch_at = refs.look(git, job.branch).commit
        if job.branch_at and brief.makes_branch:
            refs.require_free(git, self._private, [job.branch])
        is_commit = len(turn.start) in (40, 64) and turn.start != brief.values["task"].starting_ref
        start = turn.start if is_commit else git.resolve(turn.start)
        if start is None:
            raise BatonError(f"its startingRef, {turn.start}, is not in this repository")
        if not is_commit:
            start = without_workspaces(self._repo, start, brief.tip)
        conflicts: list[str] = []
        if brief.own_commit == start != job.branch_at:
            start, conflicts = self._amended(job.branch, start, brief.tip)
        job.commit = start
        for commit in turn.merge:
            merged = self._ancestry.merge(job.commit, commit, f"Merge newer work into {job.branch}")
            job.commit, conflicts = merged.commit, conflicts + merged.conflicts
        if job.commit != turn.start:
            self._pin(f"start-{turn.checkout}", job.commit)
        job.conflicted = bool(conflicts)
        return conflicts

    def end_turn(self, job: TurnJob, result: TurnResult) -> None:
        """Take up what the user has committed on the task's branch during the turn."""
        git, work = self._repo.git, result.commit
        tip = refs.look(git, job.branch).commit if result.off_branch else None
        if work and tip not in (None, job.branch_at):
            both, conflicts = self._ancestry.as_amended(
                job.branch, work, self._is_ours, behind=True
            )
            refs.save_work(git, job.branch, both, private=self._private, parent=work, was_at=tip)
            result.commit, result.changed = both, both != job.commit
            if conflicts:
                # A binary or deleted file gets no markers, so no later gate would notice.
                clash = (
                    f"The user's commit {tip} conflicts with its turn in {', '.join(conflicts)}."
                )
                result.rejection = "\n\n".join(filter(None, [result.rejection, clash]))

    def _amended(self, branch: str, commit: str, tip: str, *, behind: bool = False) -> MergeResult:
        found, conflicts = self._ancestry.as_amended(branch, commit, self._is_ours, behind=behind)
        if found != commit:
            found = without_workspaces(self._repo, found, tip)
        return MergeResult(found, conflicts)

    def _try(
        self,
        effect: Merge,
        change: Change,
        config: Config,
        *,
        pin: str,
        branch: str,
        behind: bool,
        is_new: bool,
    ) -> events.Merged:
        """Make the commit that a task would land as, and find out what the gates ask about it."""
        git, event = self._repo.git, events.Merged(effect.id, effect.onto)
        turn = change.commit
        clashes: list[str] = []
        if effect.amendable:
            found, clashes = self._amended(branch, change.commit, effect.onto, behind=behind)
            if found != change.commit:
                event.amended, change = found, change._replace(commit=found)
                self._pin(f"amended-{pin}", found)
        added = self._add(event, effect.task or "", change)
        if event.commit != effect.onto:
            private = changes.confidential_for(self._repo, config) if is_new else None
            seen = inspection.inspect(git, added.given, event.commit, added.head.message, private)
            event.files, event.markers, event.findings = seen
            if added.given[1:] and not change.merge_message:
                joined = self._ancestry.merge(effect.onto, added.given[1], "The user's work alone")
                event.own_files = changed_files(git, joined.commit, event.commit)
            if private and change.rewrites:
                # The tip still has what the user has dropped, so only the new base excuses it.
                seen = inspection.inspect(git, added.given[-1:], event.commit, "", private)
                event.findings = list(dict.fromkeys([*event.findings, *seen.findings]))
        # A binary or deleted file gets no markers, so no gate would notice.
        if unmarked := [path for path in clashes if path not in event.markers]:
            raise BranchConflictError(branch, turn, unmarked)
        if next(self._merges) % _PACK_EVERY == 0:
            git.call("pack-refs", "--all", ok=(0, 1, 128))
            git.call("maintenance", "run", "--task=loose-objects", "--quiet", ok=(0, 1, 128))
        return self._kept(effect, event, config, pin)

    def _land(
        self, effect: Merge, batch: dict[str, Change], config: Config, pin: str
    ) -> events.Merged:
        event = events.Merged(effect.id, effect.onto)
        for key, change in batch.items():
            self._add(event, key, change)
        return self._kept(effect, event, config, pin)

    def _add(self, event: events.Merged, key: str, change: Change) -> Addition:
        added = self._lander.add(event.commit, change)
        event.commit = added.head.id
        if added.conflicts:
            event.conflicts[key] = added.conflicts
        else:
            event.merged.append(key)
        return added

    def _kept(self, effect: Merge, event: events.Merged, config: Config, pin: str) -> events.Merged:
        if effect.keep:
            event.fingerprint = fingerprint(self._repo, event.commit, config)
            if event.commit not in (effect.onto, *effect.commits.values()):
                self._pin(pin, event.commit)
        return event

    def _move(
        self, move: Move, branch: str, base: str, run: str, landing: dict[str, tuple[str, str]]
    ) -> events.Moved:
        """`landing` has the key and the commit of each task that this move lands, by its branch."""
        git, private, contains = self._repo.git, self._private, self._ancestry.git.contains
        if move.scope:
            private += f"/subplanners/{branch.removeprefix('orch/')}"
        moved = refs.land(git, branch, move.old, move.new, private=private, contains=contains)
        event = events.Moved(move.id, moved.published, moved.foreign)
        # The user has rebased the run's commits off its base. A merge would bring that back.
        off_base = moved.foreign and not git.contains(moved.foreign, base)
        if off_base and messages.has_commit_of(git, run, f"{move.new}..{moved.foreign}"):
            event.foreign = None
        tips = refs.under(git, *(f"refs/heads/{name}" for name in landing)) if landing else {}
        for name, (key, commit) in landing.items():
            tip = tips.get(f"refs/heads/{name}", commit)
            if not contains(commit, tip) and (late := self._late_work(name, tip, commit)):
                self._pin(f"late-{late.id}", late.id)
                event.late.append(PatchPart(commit=late.id, message=late.message, amends=key))
        return event

    def _late_work(self, branch: str, tip: str, landed: str) -> commits.Commit | None:
        """One commit that adds to a task's `landed` work what the user has done on its branch."""
        (last,) = commits.read(self._repo.git, "-1", tip)
        found, conflicts = self._amended(branch, landed, landed)
        if conflicts:
            return last  # The `conflict` gate will refuse it, with or without markers.
        if found == landed:
            return None
        tree = f"{found}^{{tree}}"
        return commits.make(self._repo, tree, [landed, found], last.message, last.author)

    def _pin(self, name: str, commit: str) -> None:
        """Keep a commit that no branch has yet from `git gc`."""
        refs.update(self._repo.git, f"update {self._private}/pins/{name} {commit}")
