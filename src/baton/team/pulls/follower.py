"""Keeping each pull request at its landed commit, and bringing back what CI and reviewers say."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple
from zlib import crc32

from baton.engine import changes
from baton.engine.feedback import attributed
from baton.errors import BatonError
from baton.git import remotes
from baton.git.command import GitError
from baton.git.landing import Lander, LastPush
from baton.git.merge import Ancestry
from baton.git.messages import recent_subjects
from baton.git.repository import Repository
from baton.model.events import Revise
from baton.model.state import State
from baton.model.team import CiFailed, PullOpened
from baton.secrets import redact
from baton.store.database import Store
from baton.store.home import Home
from baton.store.pulls import Pull, ledger_of
from baton.team.forges import Forge, connect
from baton.team.forges.protocol import CiCheck, ForgeError, PullEnds
from baton.team.pulls import additions, description, faults, heads, pre_push, reviews, target
from baton.team.pulls.heads import PullHead
from baton.team.reader import Reader
from baton.team.watcher import Watcher

# After a push: how long CI has to show up, and how long to finish.
_CI_STARTS = 180.0
_CI_ENDS = 2 * 3600.0
# Seconds between tries after a passing fault. An engine with nothing else to do waits only for
# short ones, and leaves the rest to the listener.
_RETRIES = (1.0, 3.0, 60.0, 300.0, 900.0)
_SHORT = 5.0
# A branch, and either a commit or this word.
_Subject = tuple[str, str]
_REVIEWS = "reviews"


class _LastRead(NamedTuple):
    """When a pull request's reviews were last read, and the time of its last update then."""

    at: float = 0.0
    updated_at: float | None = None


class PullRequests(Watcher):
    name = "Following pull requests"

    def __init__(self, home: Home, repo: Repository, live: State) -> None:
        super().__init__(home, repo, live)
        self._ledger = ledger_of(home)
        self._book = self._ledger.data
        # A new engine tries at once, and also tries what the last one gave up on.
        self._book.retry_at = 0.0
        # A check can appear or be run again at any time, so it also asks CI once more.
        for pull in self._book.by_branch.values():
            pull.judged &= not pull.may_yet_fail
        self._abandoned: set[_Subject] = set()
        self._client: tuple[Forge, target.Target] | None = None
        self._polled: dict[_Subject, float] = {}
        self._read: dict[str, _LastRead] = {}
        # By feedback id, the replies that are due.
        self._replies: dict[str, str] = {}
        self._ancestry = Ancestry(repo, home.private_refs)
        # By branch: the tip that the forge last gave, and the last that had commits of people's.
        self._tips: dict[str, str] = {}
        self._added: dict[str, str] = {}

    def mark(self) -> object:
        run = self.live.run
        landed = len(self.live.in_phase["done"]), self.live.root.tip, len(self.live.open_feedback)
        return landed, run.finished_at, run.options.pull_request

    def listens(self) -> bool:
        return self._book.unfinished and time.time() >= self._book.retry_at

    def look(self, reader: Reader) -> float:
        state, book = reader.state(now=self.settled), self._book
        book.repo_url = state.root.plan.repo_url
        wanted = self._heads(state, fresh=not reader.behind)
        if not all(map(self._is_settled, wanted)):
            book.unfinished = True
            self._ledger.save()
        for head in wanted:
            self._keep_up(reader, state, head)
        unread = state.run.status != "cancelled" and self._follow_reviews(state, reader.store)
        watched = self._follow_ci(state, wanted)
        waiting = unread or not all(map(self._is_settled, wanted))
        if not book.faults:
            book.told.discard(faults.OUTAGE)
        # A run that is killed just as it ends has yet to push.
        book.unfinished = state.run.status == "running" or (
            waiting and state.run.status != "cancelled"
        )
        self._ledger.save()
        # A verdict lets a running board's newer work be pushed.
        return 1.0 if waiting or watched else 3.0 if book.by_branch else 3600.0

    def _heads(self, state: State, *, fresh: bool) -> list[PullHead]:
        branch = state.root.branch
        pull = self._book.by_branch.get(branch)
        # A board may never stop, and pushing each landing would leave CI no time for a verdict.
        awaited = pull and not self._is_settled(PullHead(branch, pull.commit, None))
        found = heads.of_tasks(state) + heads.of_result(state, pull, held=awaited or not fresh)
        behind = {name for name, tip in self._added.items() if additions.is_on_its_way(state, tip)}
        return [h for h in found if h[:2] not in self._abandoned and h.branch not in behind]

    def _is_settled(self, head: PullHead) -> bool:
        pull = self._book.by_branch.get(head.branch, Pull())
        return head[:2] in self._abandoned or (pull.judged and pull.commit == head.commit)

    def _try(self, subject: _Subject, outcome: str, action: Callable[[], None]) -> None:
        """Act, unless a retry is not yet due. A failure is only reported in attention.log."""
        book = self._book
        while (began := time.time()) >= book.retry_at and not self.closing.is_set():
            try:
                action()
                book.faults = 0
            except (GitError, BatonError) as error:
                if (wait := faults.least_wait(error)) is None:
                    self._abandoned.add(subject)
                else:
                    wait = max(wait, _RETRIES[min(book.faults, len(_RETRIES) - 1)])
                    book.faults += 1
                    if max(wait, time.time() - began) <= _SHORT:
                        self.closing.wait(wait)
                        continue
                    book.retry_at = time.time() + max(wait, 2 * _SHORT)
                self._tell(f"{outcome} for {subject[0]}", error)
            self._ledger.save()
            return

    def _tell(self, outcome: str, error: Exception) -> None:
        if news := faults.news(self._book.told, outcome, error):
            self.remark(news)

    def _forge(self, state: State) -> tuple[Forge, target.Target]:
        if self._client is None:
            found = target.find(self.repo, state)
            self._client = self.held.enter_context(closing(connect(found.hosting))), found
        return self._client

    # Pushing.

    def _keep_up(self, reader: Reader, state: State, head: PullHead) -> None:
        pull = self._book.by_branch.get(head.branch, Pull())
        if pull.commit != head.commit:
            outcome = "No push" if pull.number else "No pull request"
            self._try(head[:2], outcome, partial(self._try_to_publish, state, reader.store, head))
        elif head.task and not head.task.pr_number and not reader.behind:
            # An engine was killed after opening the pull request and before recording it.
            self.send(PullOpened(head.task.key, pull.number, pull.url))
        elif heads.repaired_in_place(state, head, pull):
            # No push will bring a new verdict, so the old one is asked for again.
            pull.judged, pull.failed_after = False, None
            self._polled.pop(head[:2], None)

    def _try_to_publish(self, state: State, store: Store, head: PullHead) -> None:
        try:
            self._publish(state, store, head)
        except (GitError, BatonError) as error:
            self._book.unpublished[head.branch] = faults.cause(error)
            raise
        self._book.unpublished.pop(head.branch, None)

    def _publish(self, state: State, store: Store, head: PullHead) -> None:
        task, known = head.task, self._book.by_branch.get(head.branch)
        key, number = (task.key, task.pr_number) if task else (None, None)
        number = known.number if known else number
        if not number and (task.gating.no_change if task else head.commit == state.root.base):
            raise BatonError(f"{key or 'the run'} has changed nothing")
        forge, (hosting, base) = self._forge(state)
        ends = PullEnds(hosting.owner, head.branch, base)
        pulls = [forge.pull(number)] if number else forge.pulls_of(ends)
        pulls.sort(key=lambda each: each.state != "open")
        last = LastPush(known.commit, known.sent) if known else None
        if known and pulls[0].state == "open" and pulls[0].commit != known.sent:
            last = LastPush(known.commit, self._take_additions(state, head.branch))
            if not self._may_push(state, head, last.on_forge):
                return
        pushed = self._reviewable(state, head, last)
        found = next((p for p in pulls if number or p.state == "open" or p.commit == pushed), None)
        if task:
            title, body = description.of_task(state, store, heads.subject(state, task))
        else:
            title, body = description.of_result(state, store, self.home, self.repo)
        if found and found.state != "open":
            if found.commit != pushed:
                raise BatonError(f"#{found.number} has been closed, so nothing more is pushed")
        else:
            pre_push.require_consent(
                self.home, self.repo, state, hosting.remote, pushed, head.branch
            )
            if self.closing.is_set():
                return  # A hook can outlast the engine, and the next one may be pushing by now.
            remotes.push(self.repo, hosting.remote, pushed, head.branch)
            if found is None:
                found = forge.open_draft(ends, title, body)
            elif known and known.digest == crc32(found.body.encode()):
                forge.describe(found.number, body)
        self._book.by_branch[head.branch] = Pull(
            key,
            found.number,
            found.url,
            head.commit,
            pushed,
            pushed_at=time.time(),
            digest=crc32(body.encode()),
            judged=found.state != "open",
            is_open=found.state == "open",
        )
        self._ledger.save()
        if not number:
            self.send(PullOpened(key, found.number, found.url))

    def _take_additions(self, state: State, branch: str) -> str:
        """Have what people have added on the forge brought in. Returns the branch's tip there."""
        remote, pull = self._forge(state)[1].hosting.remote, self._book.by_branch[branch]
        tip = additions.fetch(self._ancestry, remote, branch, pull)
        if tip != self._added.get(branch) and (
            command := additions.command(self._ancestry, state, pull, tip)
        ):
            self.send(command)
            self._added[branch] = tip
            # A push may have been rejected because of it.
            self._abandoned -= {(branch, each.commit) for each in heads.of_tasks(state)}
        return tip

    def _may_push(self, state: State, head: PullHead, tip: str) -> bool:
        """Not until the forge's commits have been through the gates. Raises if they never will."""
        if tip != self._added.get(head.branch):
            return True
        if additions.is_on_its_way(state, tip):
            return False
        if not (head.task or self.repo.git.contains(head.commit, tip)):
            raise BatonError(
                f"its commits up to {tip[:12]} were not brought in, so nothing more is pushed. "
                f"Merge them into {head.branch} here, or take them off it on the forge"
            )
        return True

    def _reviewable(self, state: State, head: PullHead, last: LastPush | None) -> str:
        """A task's commit has its turns behind it, and those may hold what a gate refused."""
        if head.task is None:
            return head.commit
        tip = state.scope_of(head.task).tip
        change = changes.change_of(
            state, head.task, head.commit, recent_subjects(self.repo.git, tip)
        )
        return Lander(self._ancestry).for_review(change, tip, last)

    # CI.

    def _follow_ci(self, state: State, wanted: list[PullHead]) -> bool:
        """Returns whether any pull request was without a verdict."""
        pulls = self._book.by_branch
        watched = [h for h in wanted if not pulls.get(h.branch, Pull(judged=True)).judged]
        for head in watched:
            pull = pulls[head.branch]
            due = self._polled.get(head[:2], 0) + _pause(len(watched), pull.pushed_at)
            if pull.commit == head.commit and time.time() >= due:
                self._try(head[:2], "No word from CI", partial(self._poll, state, head))
        return bool(watched)

    def _poll(self, state: State, head: PullHead) -> None:
        forge, pull = self._forge(state)[0], self._book.by_branch[head.branch]
        checks, age = forge.checks(pull.sent), time.time() - pull.pushed_at
        self._polled[head[:2]] = time.time()
        failed = [check for check in checks if check.result == "failed"]
        pending = [check.name for check in checks if check.result == "pending"]
        if failed and (not pending or age > _CI_ENDS):
            # Waiting for the rest lets one repair see every failure.
            if forge.pull(pull.number).state == "open":
                names = ", ".join(check.name for check in failed[:10])
                summary = redact(f"CI failed on pull request #{pull.number}: {names}.")
                evidence = redact("\n\n".join(_evidence(forge, check) for check in failed[:5]))
                self.send(CiFailed(pull.task, head.commit, summary, evidence))
                pull.failed_after = heads.last_repair(state, head)
            pull.judged = True
        elif pending and age > _CI_ENDS:
            waiting = f"{', '.join(pending[:10])} did not finish in {_CI_ENDS / 3600:g} hours"
            raise BatonError(f"{waiting}, so it is no longer watched. `baton run` looks again")
        elif not pending and age > _CI_STARTS:
            pull.judged = True
            if not checks:
                raise BatonError("no check has appeared that the token may read")

    # Reviews.

    def _follow_reviews(self, state: State, store: Store) -> bool:
        """Returns whether a review may be unread, or a reply unposted."""
        pulls, left = self._book.by_branch, False
        count = sum(pull.is_open for pull in pulls.values())
        for branch, pull in pulls.items():
            # Each engine looks once at one that was closed, since it may have been opened again.
            if (branch, _REVIEWS) in self._abandoned or (branch in self._read and not pull.is_open):
                continue
            last = self._read.get(branch, _LastRead())
            due = last.at + _pause(count, max(pull.pushed_at, last.updated_at or 0))
            if self._owes_replies(state, store, pull) or time.time() >= due:
                hear = partial(self._hear, state, store, branch)
                self._try((branch, _REVIEWS), "No word from reviewers", hear)
            unread = pull.heard != self._read.get(branch, last).updated_at
            if pull.is_open and (branch, _REVIEWS) not in self._abandoned:
                left |= unread or self._owes_replies(state, store, pull)
        return left

    def _owes_replies(self, state: State, store: Store, pull: Pull) -> bool:
        prefix, replied = reviews.id_prefix(pull), self._book.replied
        given = [f for f in state.feedback.values() if f.id.startswith(prefix)]
        for each in given:
            is_new = each.id not in replied and each.id not in self._replies
            if is_new and (text := reviews.answer(self.repo, state, store, pull, each)):
                self._replies[each.id] = text
        return any(each.startswith(prefix) for each in self._replies)

    def _hear(self, state: State, store: Store, branch: str) -> None:
        forge, pull = self._forge(state)[0], self._book.by_branch[branch]
        found, last = forge.pull(pull.number), self._read.get(branch, _LastRead())
        pull.is_open = found.state == "open"
        pull.judged |= not pull.is_open
        if pull.is_open and found.commit not in (pull.sent, self._tips.get(branch)):
            self._look_at_additions(state, branch)
            self._tips[branch] = found.commit
        is_known = pull.heard == last.updated_at == found.updated_at
        if pull.is_open and (not is_known or self._owes_replies(state, store, pull)):
            may_write = cache(partial(self._may_write, forge, branch))
            posts = forge.comments(pull.number)
            wishes = reviews.wishes(pull, forge.reviews(pull.number), may_write)
            wishes += reviews.in_conversation(pull, posts, may_write)
            self._hand_over(state, wishes)
            advice, replied = f"{reviews.id_prefix(pull)}advice", self._book.replied
            if advice not in replied and reviews.advise(forge, pull, posts, may_write):
                replied.add(advice)  # So that it stays away if someone deletes it.
            self._reply(forge, pull, wishes)
        # The forge's clock has whole seconds, so only a later reading has all of that second.
        if found.updated_at == last.updated_at and time.time() > last.at + 1:
            pull.heard = found.updated_at
        self._read[branch] = _LastRead(time.time(), found.updated_at)

    def _look_at_additions(self, state: State, branch: str) -> None:
        """Reviews are still heard if these cannot be taken."""
        try:
            self._take_additions(state, branch)
        except (GitError, BatonError) as error:
            if faults.least_wait(error) is not None:
                raise
            self._tell(f"No commits are taken from the pull request for {branch}", error)

    def _may_write(self, forge: Forge, branch: str, user: str) -> bool:
        try:
            return forge.may_write(user)
        except ForgeError as error:
            if error.retry_in is not None:
                raise
            self._tell(f"{user}'s review of {branch} is not taken", error)
            return False

    def _hand_over(self, state: State, wishes: list[reviews.Wish]) -> None:
        known = {*state.feedback, *self._book.replied, *self._replies}
        new = [each for each in wishes if each.feedback.id not in known]
        for _, review in groupby(new, lambda each: each.source.id):
            comments = [attributed(self.repo, state, each.feedback) for each in review]
            try:
                self.send(Revise(comments))
            except BatonError as error:
                self._replies |= {each.id: reviews.refusal(str(error)) for each in comments}

    def _reply(self, forge: Forge, pull: Pull, wishes: list[reviews.Wish]) -> None:
        by_id = {each.feedback.id: each for each in wishes}
        for name in [each for each in self._replies if each.startswith(reviews.id_prefix(pull))]:
            # A comment that has been deleted gets no reply.
            if wish := by_id.get(name):
                reviews.reply(forge, pull, wish, self._replies[name])
            self._book.replied.add(name)
            del self._replies[name]


def _pause(count: int, active_at: float) -> float:
    """The seconds between polls of each of `count` pull requests, which grow while all is quiet.

    With four calls to a poll, this keeps below GitHub's 5,000 an hour even if every answer is new.
    """
    return max(3.0 * count, min(60.0, (time.time() - active_at) / 4))


def _evidence(forge: Forge, check: CiCheck) -> str:
    log = forge.log(check.job) if check.job else ""
    return "\n".join(filter(None, (f"{check.name}:", check.details[:2000], log)))
