"""Keeping each pull request at its branch's landed commit, and sending CI's failures back."""

import re
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple
from zlib import crc32

from baton.engine import changes
from baton.errors import BatonError
from baton.git import remotes
from baton.git.command import GitError
from baton.git.landing import Lander
from baton.git.merge import Ancestry
from baton.git.messages import recent_subjects
from baton.git.repository import Repository
from baton.model.state import State
from baton.model.task import Task
from baton.model.team import CiFailed, PullOpened
from baton.rules import menders
from baton.secrets import redact
from baton.store.database import Store
from baton.store.home import Home
from baton.team.forges import Forge, connect
from baton.team.forges.protocol import CiCheck, ForgeError, PullEnds
from baton.team.pulls import description, target
from baton.team.pulls.ledger import Pull, ledger_of
from baton.team.reader import Reader
from baton.team.watcher import Watcher

# After a push: how long CI has to show up, and how long to finish.
_CI_STARTS = 180.0
_CI_ENDS = 2 * 3600.0
# Seconds between tries after a temporary fault. An exiting engine waits only for short ones.
_RETRIES = (1.0, 3.0, 60.0, 300.0, 900.0)
_SHORT = 5.0


class _Head(NamedTuple):
    branch: str
    commit: str
    task: Task | None


def _task_heads(state: State) -> list[_Head]:
    """The commit that each task's pull request should be at. On a shared branch, the later's."""
    asked = {t.branch: t for t in state.tasks.values() if t.spec.open_pr and not t.spec.verifies}
    return [_Head(t.branch, t.commit, t) for t in asked.values() if t.phase == "done" and t.commit]


def _last_repair(state: State, head: _Head) -> str:
    """The last turn of the task that repairs CI failures on this commit, once it has landed."""
    task = head.task or menders.find(state, "ci")
    return task.attempt.turn_id if task and task.attempt.turn_id and task.phase == "done" else ""


def _repaired_in_place(state: State, head: _Head, pull: Pull) -> bool:
    """Whether CI failed on this commit, and a repair has since ended without changing it."""
    if pull.failed_after is None or not (head.task or head.commit == state.root.tip):
        return False
    return _last_repair(state, head) not in ("", pull.failed_after)


def _evidence(forge: Forge, failed: list[CiCheck]) -> str:
    parts = (
        (f"{c.name}:", c.details[:2000], forge.log(c.job) if c.job else "") for c in failed[:5]
    )
    return "\n\n".join("\n".join(filter(None, part)) for part in parts)


class PullRequests(Watcher):
    name = "GitHub"

    def __init__(self, home: Home, repo: Repository, live: State) -> None:
        super().__init__(home, repo, live)
        self._ledger = ledger_of(home)
        self._client: tuple[Forge, target.Target] | None = None
        # By branch and commit. What this engine has given up on, the next one tries again.
        self._abandoned: set[tuple[str, str]] = set()
        self._polled: dict[tuple[str, str], float] = {}
        self._resume_at = 0.0
        self._faults = 0
        self._waiting = False

    def mark(self) -> object:
        run = self.live.run
        landed = len(self.live.in_phase["done"]), self.live.root.tip
        return landed, run.finished_at, run.options.pull_request

    def listens(self) -> bool:
        return self._waiting and self.live.run.status != "cancelled"

    def look(self, reader: Reader) -> float:
        state = reader.state(now=self.settled)
        pulls = self._ledger.data.by_branch
        heads = _task_heads(state)
        if result := self._result(state, fresh=not reader.behind):
            heads.append(_Head(state.root.branch, result, None))
        heads = [head for head in heads if head[:2] not in self._abandoned]
        for head in heads:
            pull = pulls.get(head.branch, Pull())
            if pull.commit != head.commit:
                self._try(head, "No pull request", partial(self._publish, state, reader.store))
            elif head.task and not head.task.pr_number and not reader.behind:
                # An engine was killed after opening the pull request and before recording it.
                self.send(PullOpened(head.task.key, pull.number, pull.url))
            elif _repaired_in_place(state, head, pull):
                # No push will bring a new verdict, so the old one is asked for again.
                pull.judged, pull.failed_after = False, None
                self._polled.pop(head[:2], None)
        # With three calls to a poll, this keeps to 3,600 of GitHub's 5,000 calls an hour.
        watched = [h for h in heads if not pulls.get(h.branch, Pull(judged=True)).judged]
        for head in watched:
            pull = pulls[head.branch]
            pause = max(3.0 * len(watched), min(60.0, (time.time() - pull.pushed_at) / 4))
            if pull.commit == head.commit and time.time() >= self._polled.get(head[:2], 0) + pause:
                self._try(head, "No word from CI", partial(self._poll, state))
        settled = {(branch, pull.commit) for branch, pull in pulls.items() if pull.judged}
        self._waiting = any(head[:2] not in settled | self._abandoned for head in heads)
        # A verdict lets a running board's newer work be pushed.
        return 1.0 if self._waiting or watched else 3600.0

    def _result(self, state: State, *, fresh: bool) -> str | None:
        """The commit that the result branch's pull request should be at, if it should have one."""
        root, run = state.root, state.run
        if not run.options.pull_request:
            return None
        if run.status in ("done", "waiting"):
            return root.tip
        if run.status != "running" or run.shape == "tree" or root.tip == root.base:
            return None
        # A board may never stop. Pushing each landing would leave CI no time for a verdict, and
        # pushing ahead of a repair would bring the same verdict twice.
        pull, repair = self._ledger.data.by_branch.get(root.branch), menders.find(state, "ci")
        if pull is None:
            return root.tip
        awaited = not pull.judged and (root.branch, pull.commit) not in self._abandoned
        mending = repair and not (repair.ended or repair.stuck)
        return pull.commit if awaited or mending or not fresh else root.tip

    def _try(self, head: _Head, outcome: str, action: Callable[[_Head], None]) -> None:
        """Act, unless a retry is not yet due. A failure is only reported in attention.log."""
        while time.time() >= self._resume_at and not self.closing.is_set():
            try:
                action(head)
                self._faults = 0
            except (GitError, BatonError) as error:
                wait = error.retry_in if isinstance(error, ForgeError) else None
                if wait is not None and self._faults < len(_RETRIES):
                    wait, self._faults = max(wait, _RETRIES[self._faults]), self._faults + 1
                    if wait <= _SHORT:
                        self.closing.wait(wait)
                        continue
                    self._resume_at = time.time() + wait
                else:
                    self._abandoned.add(head[:2])
                # Git names the commit, which would make each refused push look like news.
                cause = re.sub(r"[0-9a-f]{40,} -> ", "", redact(str(error)))
                if cause not in self._ledger.data.told:
                    self._ledger.data.told.add(cause)
                    self.remark(f"{outcome} for {head.branch}: {cause}. The run goes on.")
            self._ledger.save()
            return

    def _forge(self, state: State) -> tuple[Forge, target.Target]:
        if self._client is None:
            found = target.find(self.repo, state)
            self._client = self.held.enter_context(closing(connect(found.hosting))), found
        return self._client

    def _publish(self, state: State, store: Store, head: _Head) -> None:
        task, known = head.task, self._ledger.data.by_branch.get(head.branch)
        key, number = (task.key, task.pr_number) if task else (None, None)
        number = known.number if known else number
        if not number and (task.gating.no_change if task else head.commit == state.root.base):
            raise BatonError(f"{key or 'the run'} has changed nothing")
        forge, (hosting, base) = self._forge(state)
        ends = PullEnds(hosting.owner, head.branch, base)
        pushed = self._reviewable(state, head, known)
        pulls = [forge.pull(number)] if number else forge.pulls_of(ends)
        pulls.sort(key=lambda each: each.state != "open")
        found = next((p for p in pulls if number or p.state == "open" or p.commit == pushed), None)
        pull = Pull(key, commit=head.commit, pushed=pushed, pushed_at=time.time())
        title, body = (
            description.of_task(state, store, task)
            if task
            else description.of_result(state, store, self.home, self.repo)
        )
        if found and found.state != "open":
            pull.judged = True
            if found.commit != pushed:
                raise BatonError(f"#{found.number} has been closed, so nothing more is pushed")
        else:
            remotes.push(self.repo, hosting.remote, pushed, head.branch)
            if found is None:
                found = forge.open_draft(ends, title, body)
            elif known and known.digest == crc32(found.body.encode()):
                forge.describe(found.number, body)
        pull.number, pull.url, pull.digest = (
            found.number,
            found.url,
            crc32(body.encode()),
        )
        self._ledger.data.by_branch[head.branch] = pull
        self._ledger.save()
        if not number:
            self.send(PullOpened(key, found.number, pull.url))

    def _reviewable(self, state: State, head: _Head, known: Pull | None) -> str:
        """A task's commit has its turns behind it, and those may hold what a gate refused."""
        if head.task is None:
            return head.commit
        tip = state.scope_of(head.task).tip
        change = changes.change_of(
            state, head.task, head.commit, recent_subjects(self.repo.git, tip)
        )
        lander = Lander(Ancestry(self.repo, self.home.private_refs))
        return lander.for_review(change, tip, (known.pushed or known.commit) if known else None)

    def _poll(self, state: State, head: _Head) -> None:
        forge, pull = self._forge(state)[0], self._ledger.data.by_branch[head.branch]
        checks, age = forge.checks(pull.pushed or head.commit), time.time() - pull.pushed_at
        self._polled[head[:2]] = time.time()
        failed = [check for check in checks if check.result == "failed"]
        pending = [check.name for check in checks if check.result == "pending"]
        if failed and (not pending or age > _CI_ENDS):
            # Waiting for the rest lets one repair see every failure.
            if forge.pull(pull.number).state == "open":
                names = ", ".join(check.name for check in failed[:10])
                summary = redact(f"CI failed on pull request #{pull.number}: {names}.")
                self.send(
                    CiFailed(pull.task, head.commit, summary, redact(_evidence(forge, failed)))
                )
                pull.failed_after = _last_repair(state, head)
            pull.judged = True
        elif pending and age > _CI_ENDS:
            waiting = f"{', '.join(pending[:10])} did not finish in {_CI_ENDS / 3600:g} hours"
            raise BatonError(f"{waiting}, so it is no longer watched. `baton run` looks again")
        elif not pending and age > _CI_STARTS:
            pull.judged = True
            if not checks:
                raise BatonError("no check has appeared that the token may read")
