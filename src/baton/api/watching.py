"""Watching a label: keeping the queue in step with the issues that have it."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from baton.api.issue_reporter import IssueReporter
from baton.api.queue import Queue
from baton.api.run import Run
from baton.errors import BatonError
from baton.files import replace_file
from baton.git import refs, remotes
from baton.git.command import GitError
from baton.git.repository import Repository
from baton.lifecycle import creation, queueing, requesting, run_settings
from baton.lifecycle.repositories import explained
from baton.model.goal import Goal
from baton.model.origin import Origin
from baton.secrets import redact
from baton.store import origins, shared
from baton.store.goals import QueuedGoal
from baton.store.home import Home
from baton.store.roster import FINISHED, Roster, RosterRow
from baton.team import forges
from baton.team.forges.protocol import ForgeError, Issue
from baton.team.issues import taking
from baton.team.issues.text import text_of
from baton.team.issues.thread import IssueThread
from baton.team.pulls import faults


class _QueuedIssue(NamedTuple):
    number: int
    labelled: str
    label: str
    entry: QueuedGoal


class IssueWatch:
    """Each pass looks at how the forge and the queue stand, so one can be cut short anywhere."""

    def __init__(
        self, repo: Repository, label: str, tell: Callable[[str], None], options: dict[str, Any]
    ) -> None:
        if not label.strip() or "," in label:
            raise BatonError("Give one label's name, with no comma in it.")
        try:
            self._hosting = forges.locate(repo)
        except BatonError as error:
            raise BatonError(f"Baton cannot watch issues: {error}.") from None
        self._repo, self._queue, self._label, self._listener = repo, Queue(repo), label, tell
        self._prefix = f"issue:{self._hosting.repository.lower()}:"
        sample = Goal("issue: A sample", **{**options, "pull_request": True})
        sample.ref = sample.ref or self._default_base()
        self._sample = requesting.requested(repo, repo.worktree, sample, {})
        for notice in creation.draft(repo, self._sample)[1]:
            tell(notice.replace("baton/issue", "each issue's run"))
        # Issues are queued with this branch's settings, whichever is checked out by then.
        self._branch, self._settings = repo.head_name(), run_settings.snapshot(repo)
        self._forge = forges.connect(self._hosting)
        self._reporter = IssueReporter(self._tell)
        self._passed_over: set[str] = set()
        # What has gone wrong in this pass, by its cause; and each cause since the last good pass.
        self._found: dict[str, str] = {}
        self._troubles: set[str] = set()
        self._not_before, self._has_news = 0.0, False

    def _default_base(self) -> str:
        """The forge's copy of the present branch, where the merged pull requests arrive."""
        branch = self._repo.head_name()
        theirs = f"{self._hosting.remote}/{branch}"
        return theirs if refs.under(self._repo.git, f"refs/remotes/{theirs}") else branch

    def run(self, *, interval: float, once: bool, wait: bool) -> int:
        self._tell(f"Watching {self._hosting.repository} for the label {self._label}.")
        self._queue.retry(start=False)
        with closing(self._forge):
            while True:
                # The last pass must find all at rest and have no news, or it may have missed some.
                at_rest, self._has_news = wait and not self._is_at_work(), False
                well = time.time() >= self._not_before and self._pass()
                if once or (at_rest and not (self._has_news or self._is_at_work())):
                    needy = wait and self._statuses(self._taken()) & {"waiting", "failed"}
                    return int(bool(needy)) if well else 2
                if not wait or self._is_at_work():
                    time.sleep(interval)

    def _tell(self, news: str) -> None:
        self._has_news = True
        self._listener(news)

    def _pass(self) -> bool:
        """Returns whether nothing went wrong. Trouble that lasts is told only when it begins."""
        self._found = {}
        if self._repo.head_name() == self._branch:
            self._settings = run_settings.with_edits(self._repo.git_dir, self._settings)
        self._may_write, self._fetch = cache(self._forge.may_write), cache(self._fetch_base)
        with self._alone() as clone, self._reporting(None):
            try:
                self._visit_all(clone)
            finally:
                self._queue.start()
        for cause, trouble in self._found.items():
            if cause not in self._troubles:
                self._tell(trouble)
        if self._troubles and not self._found:
            self._tell("All is well again.")
        self._troubles = self._troubles.union(self._found) if self._found else set()
        return not self._found

    def _visit_all(self, clone: str) -> None:
        listed = {issue.number: issue for issue in self._forge.issues(self._label)}
        taken, stalled, cancelled = self._taken(), self._stalled(), self._cancelled()
        given_up = {
            each.entry.id
            for each in taken
            if each.entry.state == "removed" or each.entry.run in cancelled
        }
        for each in taken:
            if each.label == self._label.casefold():
                with self._reporting(f"#{each.number}"):
                    if each.entry.id not in given_up:
                        self._follow(each, stalled, is_listed=each.number in listed)
                    elif each.number in listed:
                        self._release(each)
        latest = {each.number: each.entry.id for each in taken}
        busy = {number for number, entry in latest.items() if entry not in given_up}
        new = [issue for issue in listed.values() if issue.number not in busy]
        by_hand = self._kicked_off(cancelled) if new else {}
        for issue in new:
            if name := by_hand.get(issue.number):
                self._pass_over(issue, f"it has been kicked off here already, as {name}")
                continue
            with self._reporting(f"#{issue.number}"):
                self._take(issue, clone)

    def _kicked_off(self, cancelled: set[str]) -> dict[int, str]:
        """The run or the queued goal of each issue that has one, and that was not cancelled."""
        git_dir, ours = self._repo.git_dir, self._hosting.repository.lower()
        found = {each.id: each.goal.origin for each in self._queue.entries()}
        found |= {h.slug: origins.load(h) for h in Home.all(git_dir) if h.slug not in cancelled}
        issues = ((each.issue, name) for name, each in found.items() if each.issue)
        return {issue.number: name for issue, name in issues if issue.repository.lower() == ours}

    def _pass_over(self, issue: Issue, why: object) -> None:
        if (news := f"#{issue.number} is passed over: {why}.") not in self._passed_over:
            self._passed_over.add(news)
            self._tell(news)

    @contextmanager
    def _alone(self) -> Iterator[str]:
        """Watchers of one clone take turns. Yields the id by which others know the clone."""
        folder = shared.SharedFolder(self._repo.git_dir)
        folder.make()
        with (folder.path / "watch.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (path := folder.path / "clone-id").exists():
                replace_file(path, os.urandom(6).hex().encode(), durable=True)
            yield path.read_text()

    @contextmanager
    def _reporting(self, subject: str | None) -> Iterator[None]:
        """One issue's trouble must not hold up the rest, but a forge that is down ends the pass."""
        where = f"{subject}: " if subject else ""
        try:
            yield
        except ForgeError as error:
            if error.retry_in is not None and subject:
                raise
            self._not_before = time.time() + (error.retry_in or 0)
            trouble = f"{where}{redact(str(error))}. Nothing is lost."
            self._found.setdefault(faults.kind(error), trouble)
        except (BatonError, GitError) as error:
            self._found.setdefault(faults.kind(error), f"{where}{redact(str(error))}")

    def _taken(self) -> list[_QueuedIssue]:
        keyed = self._queue.keyed(self._prefix)
        keys = ((each.key or "").removeprefix(self._prefix).split(":", 2) for each in keyed)
        pairs = zip(keys, keyed, strict=True)
        return [_QueuedIssue(int(number), at, label, entry) for (number, at, label), entry in pairs]

    def _run_of(self, taken: _QueuedIssue) -> Run | None:
        """None before it has started, and once it is archived."""
        if taken.entry.run is None or taken.label != self._label.casefold():
            return None
        run = Run(self._repo, Home(self._repo.git_dir, taken.entry.run))
        return run if run.started else None

    def _is_at_work(self) -> bool:
        taken = self._taken()
        waiting = any(each.entry.state == "waiting" for each in taken)
        return waiting or self._reporter.awaits_pull_request() or "running" in self._statuses(taken)

    def _statuses(self, taken: list[_QueuedIssue]) -> set[str]:
        stalled, runs = self._stalled(), filter(None, map(self._run_of, taken))
        return {"failed" if run.slug in stalled else run.status() for run in runs}

    def _stalled(self) -> dict[str, str]:
        """The runs that cannot be given an engine, with the cause."""
        return {row.slug: row.problem for row in self._roster() if row.slug and row.problem}

    def _cancelled(self) -> set[str]:
        return {row.slug for row in self._roster() if row.slug and row.status == "cancelled"}

    def _roster(self) -> list[RosterRow]:
        with closing(shared.connect(self._repo.git_dir)) as db:
            return list(Roster(self._repo.git_dir, db).by_slug().values())

    def _thread(self, number: int) -> IssueThread:
        return IssueThread(self._forge, number, self._may_write)

    def _fetch_base(self) -> None:
        remote, ref = self._hosting.remote, self._sample.ref or ""
        if ref.startswith(f"{remote}/"):
            branch = ref.removeprefix(f"{remote}/")
            with self._reporting(f"{ref} cannot be fetched"):
                remotes.fetch(self._repo, remote, branch, f"refs/remotes/{ref}")

    def _take(self, issue: Issue, clone: str) -> None:
        try:
            labelled, issue = taking.take(self._thread(issue.number), issue, self._label, clone)
        except taking.NotTakenError as why:
            self._pass_over(issue, why)
            return
        text = text_of(self._forge, self._hosting.repository, issue)
        origin = Origin(issue=text)
        goal = replace(self._sample, text=requesting.text_for(text), origin=origin)
        self._fetch()
        key = f"{self._prefix}{issue.number}:{labelled}:{self._label.casefold()}"
        with explained(), closing(shared.connect(self._repo.git_dir, write=True)) as db:
            entry, known, _ = queueing.add(self._repo, db, goal, key, self._settings)
        if not known:
            self._tell(f"#{issue.number} is queued as {entry.id}: {text.title}")

    def _follow(self, taken: _QueuedIssue, stalled: dict[str, str], *, is_listed: bool) -> None:
        thread, state = self._thread(taken.number), taken.entry.state
        if state in ("waiting", "failed") and not (is_listed or self._is_wanted(taken)):
            self._queue.remove([taken.entry.id])
            self._release(taken)
        elif state == "waiting":
            self._fetch()
        elif problem := taken.entry.problem or stalled.get(taken.entry.run or ""):
            raise BatonError(f"it cannot start: {problem} Mend that, then `baton queue retry`.")
        elif run := self._run_of(taken):
            if (status := run.status()) not in FINISHED:
                self._reporter.converse(thread, taken.labelled, run)
            elif status == "done" and is_listed:
                self._reporter.conclude(thread, taken.labelled, run)

    def _release(self, taken: _QueuedIssue) -> None:
        if taking.release(self._thread(taken.number), taken.labelled):
            self._tell(f"#{taken.number} is no longer queued or running.")

    def _is_wanted(self, taken: _QueuedIssue) -> bool:
        """A listing can miss an issue, if another has been closed between two of its pages."""
        try:
            issue = self._forge.issue(taken.number)
        except ForgeError as error:
            if error.status not in (404, 410):
                raise
            return False
        return issue.is_open and taken.label in map(str.casefold, issue.labels)
