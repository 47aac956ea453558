"""The review as a page: what it says, in what order. `views/page.py` sets it."""

from collections.abc import Iterator, Sequence

from baton.views import words
from baton.views.criteria import CriterionReview
from baton.views.notes import AgentWords
from baton.views.page import Heading, Item, Piece, Quotation, Sentence
from baton.views.report import TaskReport
from baton.views.review import CommitReview, DiffSize, FeedbackReview, Review, WorkReview
from baton.views.summary import TITLES, speaker

ROWS = 50


class ReviewPage:
    """`rows` bounds each list, and so the page. The `steps` are for someone at the repository."""

    def __init__(self, review: Review, *, rows: int = ROWS, steps: bool = True) -> None:
        self._review, self._rows, self._steps = review, rows, steps
        self._tasks = {task.key: task for task in review.report.tasks}

    def __iter__(self) -> Iterator[Piece]:
        review = self._review
        yield from self._verdict()
        sections: dict[str, list[Piece]] = {
            "Needs attention": [*self._attention()],
            "Notes": [*self._notes()],
            "Acceptance criteria": [*self._criteria()],
            "Lines": [*self._listed(words.lines(review.report))],
            "Commits": [*self._work()],
            "Tests": [*self._tests()],
            "Feedback": [*self._feedback()],
            "What else the handoff says": [*self._account()],
            "Goal": [Quotation(review.report.goal, 0, 4 * self._rows)],
        }
        for title, pieces in sections.items():
            yield from [Heading(title, 2), *pieces] if pieces else []

    def _verdict(self) -> Iterator[Piece]:
        report, size = self._review.report, self._review.size
        yield Heading(f"{report.slug}: {words.headline(report)}", 1)
        if report.summary:
            yield Sentence(report.summary)
        changed = f" ({_size(size)})" if size else ""
        yield Item(f"Result: {words.whereabouts(report)}{changed}")
        fresh = ", also in an empty checkout" if report.proved and report.check_passes else ""
        yield Item(f"Check: {words.checked(report)}{fresh}")
        yield Item(f"Work: {words.vouched(report) or words.tally(report)}")
        yield Item(f"Spent: {words.spent(report)}")
        if self._steps and report.inbox:
            yield Sentence(f"To answer its questions: baton inbox {report.slug}", is_step=True)
        for step in words.next_steps(report) if self._steps else ():
            yield Sentence(step, is_step=True)

    def _listed(self, rows: Sequence[str], depth: int = 0) -> Iterator[Piece]:
        yield from (Item(row, depth) for row in rows[: self._rows])
        yield from self._more(len(rows), depth)

    def _more(self, total: int, depth: int = 0) -> Iterator[Piece]:
        if total > self._rows:
            yield Item(f"and {total - self._rows:,} more", depth)

    def _attention(self) -> Iterator[Piece]:
        for kind, title in TITLES.items():
            rows = [each for each in self._review.attention if each.kind == kind]
            if len(rows) == 1:
                yield Item(f"{title}: {rows[0]}", task=rows[0].subject)
            elif rows:
                yield Item(f"{title}:")
                yield from (Item(str(each), 1, each.subject) for each in rows[: self._rows])
                yield from self._more(len(rows), 1)

    def _quoted(self, said: AgentWords, verb: str, depth: int, lines: int) -> Iterator[Piece]:
        who = speaker(said)
        lead_in = f"{who[0].upper()}{who[1:]} {verb}:"
        if depth and "\n" not in said.text:
            yield Item(f"{lead_in} {said.text}", depth)
        else:
            yield Item(lead_in, depth)
            yield Quotation(said.text, depth + 1, lines)

    def _notes(self) -> Iterator[Piece]:
        for place, said in enumerate(self._review.notes[: self._rows]):
            yield from self._quoted(said, "notes", 0, self._rows * (1 if place else 10))
        yield from self._more(len(self._review.notes))

    def _account(self) -> Iterator[Piece]:
        for said, verb in ((self._review.account, "says"), (self._review.follow_ups, "suggests")):
            yield from self._quoted(said, verb, 0, self._rows) if said else ()

    def _criteria(self) -> Iterator[Piece]:
        every = self._review.criteria
        for number, criterion in enumerate(every[: self._rows], 1):
            yield Item(f"Criterion {number}: {criterion.text}")
            yield from self._evidence(criterion)
        yield from self._more(len(every))

    def _evidence(self, criterion: CriterionReview) -> Iterator[Piece]:
        yield from self._listed([f"Baton saw: {each}" for each in criterion.seen], 1)
        for said in criterion.said[: self._rows]:
            yield from self._quoted(said, "says", 1, self._rows // 3)
        if criterion.is_bare:
            yield Item(
                "No evidence: no handoff speaks to it, and it names nothing that Baton ran.", 1
            )
        elif not criterion.seen:
            yield Item("Baton saw nothing that bears on it by name.", 1)
        yield from self._listed([_given(self._tasks[key]) for key in criterion.tasks], 1)

    def _work(self) -> Iterator[Piece]:
        every = self._review.work
        for work in every[: self._rows]:
            yield from self._one_work(work)
        yield from self._more(len(every))

    def _one_work(self, work: WorkReview) -> Iterator[Piece]:
        yield Item(f"{work.key or 'Other commits'}: {work.outcome}", task=work.key)
        shown = work.commits[-self._rows :]
        if earlier := work.commit_count - len(shown):
            yield Item(words.count(earlier, "earlier commit"), 1)
        for commit in shown:
            yield Item(_commit(commit), 1, commit=commit.id)
            if commit.files:
                yield Item(self._names(commit.files, commit.file_count), 2)
        if work.assurance:
            yield Item(work.assurance, 1)
        if work.measured:
            yield Item(f"Baton measured {', '.join(work.measured)}", 1)
        for said in work.notes:
            if said not in self._review.notes:
                yield from self._quoted(said, "notes", 1, self._rows // 8)

    def _names(self, names: Sequence[str], total: int) -> str:
        shown = names[: max(2, self._rows // 5)]
        more = f" and {total - len(shown):,} more" if total > len(shown) else ""
        return ", ".join(f"`{name}`" for name in shown) + more

    def _tests(self) -> Iterator[Piece]:
        tests = self._review.tests
        if tests is None or self._review.size is None:
            return
        lists = {
            "Failing": tests.failing,
            "Skipped or gone": tests.lost,
            "Gained": tests.gained,
            "Fixed": tests.fixed,
            "Test files removed": tests.files_removed,
            "Test files changed": tests.files_changed,
            "Test files added": tests.files_added,
        }
        for title, names in lists.items():
            if names:
                yield Item(f"{title} ({len(names):,}): {self._names(names, len(names))}")
        if not any(lists.values()):
            yield Item("No test file was added or changed.")

    def _feedback(self) -> Iterator[Piece]:
        every = self._review.feedback
        for each in every[-self._rows :]:
            yield Item(f"From {each.author}" + (f", on `{each.place}`:" if each.place else ":"))
            yield Quotation(each.text, 1, self._rows // 5)
            yield from self._listed(_answers(each), 1)
        yield from self._more(len(every))


def _size(size: DiffSize) -> str:
    return f"{words.count(size.file_count, 'file')}, +{size.added:,} -{size.removed:,}"


def _commit(commit: CommitReview) -> str:
    return f"{commit.id[:8]} {commit.subject}" + f" ({_size(commit)})" * bool(commit.file_count)


def _given(task: TaskReport) -> str:
    return f"Given to {task.key}: {words.outcome(task)}"


def _answers(feedback: FeedbackReview) -> list[str]:
    if feedback.commits:
        return [f"Answered by {_commit(commit)}" for commit in feedback.commits]
    if feedback.outcome == "answered":
        return [f"Answered by {feedback.holder}, with no change"]
    if feedback.outcome == "open":
        return [f"Open: {feedback.holder} has it" if feedback.holder else "Open"]
    return ["Dropped without an answer"]
