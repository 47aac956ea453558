"""A run as its reviewer needs it. The page, the summary and the pull request are all cut from it.

`brief` needs only the store. `engine/full_review.py` adds what takes git, or every task's handoff.
"""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from baton.model.state import State
from baton.model.task import PatchPart, Task
from baton.rules import holds
from baton.rules.inbox import gist
from baton.store.database import Store
from baton.views import criteria, notes, words
from baton.views.criteria import CriterionReview, Sightings
from baton.views.notes import AgentWords, Testimony
from baton.views.report import Report

if TYPE_CHECKING:
    from baton.formats.account import Passage

ConcernKind = Literal[
    "question",
    "red",
    "unchecked",
    "not landed",
    "dropped",
    "overruled",
    "reverted",
    "by hand",
    "unmet",
    "since handoff",
    "feedback",
    "tests changed",
    "flaky",
    "checks",
    "no evidence",
]

_NAMED = 10
# A brief review stops reading once it has more notes than this.
BRIEF_NOTES = 10


class Concern(Struct):
    """Something that needs the reader's attention."""

    kind: ConcernKind
    text: str
    # The task, line or question that it is about.
    subject: str | None = None

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}" if self.subject else self.text


class DiffSize(Struct, rename="camel", kw_only=True):
    file_count: int = 0
    added: int = 0
    removed: int = 0


class CommitReview(DiffSize, kw_only=True):
    id: str
    subject: str
    # The first hundred.
    files: list[str] = []


class WorkReview(Struct, rename="camel", kw_only=True):
    """A task or a line that has work on the result. With no `key`, the user's own commits."""

    key: str | None
    outcome: str
    # Who vouches for it, and the numbers that Baton measured.
    assurance: str = ""
    measured: list[str] = []
    # Oldest first. A line has only its last few here.
    commits: list[CommitReview] = []
    commit_count: int = 0
    # What its author and its verifiers have noted, for the first hundred tasks.
    notes: list[AgentWords] = []


class TestsReview(Struct, rename="camel", kw_only=True):
    """The result's tests beside the base's. Those by name are empty without test reports."""

    gained: list[str] = []
    fixed: list[str] = []
    lost: list[str] = []
    failing: list[str] = []
    files_added: list[str] = []
    files_changed: list[str] = []
    files_removed: list[str] = []


class FeedbackReview(Struct, kw_only=True):
    id: str
    author: str
    # As in "src/app.py:12", or empty.
    place: str
    text: str
    outcome: Literal["open", "answered", "dropped"]
    # The task that has it, or had.
    holder: str | None
    commits: list[CommitReview] = []


class Review(Struct, rename="camel", kw_only=True):
    """Everything that a person needs to decide whether to take a run's result."""

    report: Report
    attention: list[Concern]
    # The planner's notes, or a lone worker's, and the risks that no planner has read.
    notes: list[AgentWords]
    # The run's own, or its tasks' if it has none.
    criteria: list[CriterionReview]
    # The rest of that handoff.
    account: AgentWords | None = None
    follow_ups: AgentWords | None = None
    # A brief review has none of these.
    size: DiffSize | None = None
    work: list[WorkReview] = []
    tests: TestsReview | None = None
    feedback: list[FeedbackReview] = []


def brief(state: State, store: Store, report: Report, seen: Sightings | None = None) -> Review:
    """`report` says which part of the run it is about. Only a full review has anything `seen`."""
    scope = next(each for each in state.scopes.values() if each.slug == report.slug)
    workers = [state.tasks[each.key] for each in words.work(report) if each.type != "verifier"]
    planned = [task for task in workers if not task.ad_hoc]
    lead = None
    if scope.planner:
        lead = notes.of_planner(store, state.tasks[scope.planner])
    elif len(planned) == 1:
        lead = notes.of_task(store, planned[0])

    said = [lead.says(text)] if lead and (text := lead.notes()) else []
    # A planner has read its own workers' handoffs, and has passed on what it thought fit.
    unread = (t for t in workers if t.plans or t.ad_hoc or not state.scope_of(t).planner)
    others = (t for t in unread if t.phase != "dropped" and not (lead and t is lead.task))
    said += islice(notes.unread_risks(store, others), None if seen else BRIEF_NOTES + 1)
    said += notes.of_lines(state, store) if state.lines else []

    found = Review(report=report, attention=[], notes=said, criteria=[])
    texts = scope.plan.acceptance_criteria
    quoted: set[Passage] = set()
    # Its numbers are those of the list as it was when it wrote them.
    is_numbered = bool(lead and lead.at and lead.task.plans and (scope.edited_at or 0) < lead.at)
    given = _given_criteria(planned)
    for number, text in enumerate(texts, 1):
        about = criteria.passages_about(text, number if is_numbered else None, lead)
        quoted.update(passage for _, passage in about)
        keys = [task.key for task in given.get(text, [])]
        found.criteria.append(criteria.of_criterion(text, keys, about, seen))
    if seen and not texts:
        found.criteria = list(_tasks_criteria(state, store, given, seen))
    if lead:
        rest = [each for each in lead.passages if each not in quoted and not each.is_risk]
        done = notes.joined(each for each in rest if each.topic == "done" or each.criterion)
        to_do = notes.joined(each for each in rest if each.topic == "follow-up")
        found.account = lead.says(done) if done else None
        found.follow_ups = lead.says(to_do) if to_do else None
    found.attention = list(_concerns(state, found, lead))
    return found


def _given_criteria(tasks: list[Task]) -> dict[str, list[Task]]:
    given: dict[str, list[Task]] = {}
    for task in tasks:
        for text in task.spec.acceptance if task.phase != "dropped" else ():
            given.setdefault(text, []).append(task)
    return given


def _tasks_criteria(
    state: State, store: Store, given: dict[str, list[Task]], seen: Sightings
) -> Iterator[CriterionReview]:
    read: dict[str, list[Testimony]] = {}
    for text, tasks in given.items():
        for task in tasks:
            if task.key not in read:
                read[task.key] = notes.on_work(state, store, task, quoting=task.spec.acceptance)
        witnesses = (who for task in tasks for who in read[task.key])
        about = [each for who in witnesses for each in criteria.passages_about(text, None, who)]
        yield criteria.of_criterion(text, [task.key for task in tasks], about, seen)


def _concerns(state: State, review: Review, lead: Testimony | None) -> Iterator[Concern]:
    report = review.report
    yield from (Concern("question", words.brief(each), each.id) for each in report.inbox)
    if report.result.state == "red":
        yield Concern("red", gist(holds.why_red(state) or ""))
    if report.check is None:
        yield Concern("unchecked", "no check is set, so nothing shows that the whole result works")
    for task in words.left(report):
        yield Concern("not landed", task.why, task.key)
    own = words.work(report)
    yield from (Concern("dropped", t.why, t.key) for t in own if t.phase == "dropped")
    yield from (Concern("overruled", t.overruled, t.key) for t in report.tasks if t.overruled)
    yield from (Concern("reverted", t.why, t.key) for t in own if t.reverted)
    for stored in (state.tasks[task.key] for task in report.tasks if task.landed):
        if stored.gating.by_hand:
            is_patch = isinstance(stored.part, PatchPart)
            what = gist(stored.spec.scoped_goal) if is_patch else "mended after its last turn"
            yield Concern("by hand", what, stored.key)
    for criterion in review.criteria:
        if criterion.is_denied:
            yield Concern("unmet", criterion.text)
    if later := _landed_since(report, lead):
        more = f" and {len(later) - _NAMED:,} more" if len(later) > _NAMED else ""
        names = ", ".join(later[:_NAMED]) + more
        yield Concern("since handoff", f"{names}, which its notes and claims do not cover")
    for each in state.feedback.values():
        if each.outcome != "answered":
            yield Concern("feedback", f"{each.outcome or 'open'}: {gist(str(each))}", each.holder)
    yield from (Concern(each.kind, each.text, each.task) for each in report.notices)
    if report.status == "done" and (bare := [c for c in review.criteria if c.is_bare]):
        which = f"{len(bare):,} of {len(review.criteria):,}"
        yield Concern("no evidence", f"{which} acceptance criteria")


def _landed_since(report: Report, lead: Testimony | None) -> list[str]:
    """The tasks that have changed the result since its planner gave its account of it."""
    if not (lead and lead.task.plans and lead.at):
        return []
    landed = (t for t in words.work(report) if t.landed and t.type != "verifier")
    return [t.key for t in landed if not t.no_change and (t.finished_at or 0) > lead.at]
