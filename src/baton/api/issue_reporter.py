"""Speaking for runs on their issues: their questions, the answers to them, and how they ended."""

import time
from collections.abc import Callable
from math import inf

from baton.api.run import Run
from baton.errors import BatonError
from baton.model.events import Answer
from baton.store.pulls import ledger_of
from baton.team.issues import questions, taking
from baton.team.issues.thread import IssueAnswer, IssueThread

# The seconds that a finished run may lack its pull request before that is trouble.
_PATIENCE = 90
_HOW_TO_ANSWER = "To answer, write `/baton`, the id of a question above, and then your words."


class IssueReporter:
    """`labelled` tells a run's comments from those of an earlier one on the same issue."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        # Runs that need no more calls to the forge, and since when others have lacked their pull.
        self._concluded: set[str] = set()
        self._unpublished: dict[str, float] = {}
        self._tried: set[str] = set()

    def converse(self, thread: IssueThread, labelled: str, run: Run) -> None:
        self._concluded.discard(run.slug)
        self._unpublished.pop(run.slug, None)
        with run.loaded() as (state, _):
            asked = [(q, questions.asking(run.home, state, q)) for q in state.inbox.values()]
        for question, text in asked:
            name, wording = question.id, questions.wording(question)
            posted = _wordings(thread, labelled, name)
            if posted[-1:] != [wording]:
                thread.say(f"ask:{labelled}:{name}:{len(posted)}:{wording}", text)
                self._tell(f"#{thread.number} has the question {name}, from the run {run.slug}.")
        for answer in list(thread.answers(after=taking.opening(thread, labelled))):
            if (key := f"heard:{answer.post.id}") not in thread.said(key):
                reply = _pass_on(thread, labelled, run, answer)
                thread.say(key, reply)
                self._tell(f"#{thread.number} has a comment by {answer.post.author}. {reply}")

    def conclude(self, thread: IssueThread, labelled: str, run: Run) -> None:
        key = f"done:{labelled}"
        if run.slug in self._concluded:
            return
        if ending := _ending(run):
            if thread.say(key, ending):
                self._tell(f"#{thread.number}: {ending}")
        elif not thread.said(key):
            self._publish(run)
            return
        self._concluded.add(run.slug)
        self._unpublished.pop(run.slug, None)

    def _publish(self, run: Run) -> None:
        """An engine opens the pull request. One that was refused gets one more try from a watch."""
        is_live, book = run.home.is_live(), ledger_of(run.home).data
        is_first = run.slug not in self._tried
        self._unpublished.setdefault(run.slug, time.time())
        if not is_live and (is_first or book.unfinished) and time.time() >= book.retry_at:
            self._tried.add(run.slug)
            run.start()
        elif not (is_live or is_first or book.unfinished):
            self._unpublished[run.slug] = 0.0
        if time.time() - self._unpublished[run.slug] > _PATIENCE:
            why = book.unpublished.get(run.report().branch, "see its attention.log")
            raise BatonError(
                f"the result of {run.slug} is on no pull request: {why}. "
                f"`baton run {run.slug}` tries again."
            )

    def awaits_pull_request(self) -> bool:
        return any(time.time() - since <= _PATIENCE for since in self._unpublished.values())


def _wordings(thread: IssueThread, labelled: str, name: str, before: float = inf) -> list[str]:
    """Each wording that a question has been posted with, before the comment with that id."""
    posts = thread.said(f"ask:{labelled}:{name}:")
    return [key.rpartition(":")[2] for key, post in posts.items() if post.id < before]


def _pass_on(thread: IssueThread, labelled: str, run: Run, answer: IssueAnswer) -> str:
    """Returns the reply. A question takes only one answer, so this can be repeated after a kill."""
    posted = _wordings(thread, labelled, answer.question, before=answer.post.id)
    if not (answer.text and posted):
        return _HOW_TO_ANSWER
    with run.loaded() as (state, _):
        question = next((q for q in state.inbox.values() if q.id == answer.question), None)
    if question is None:
        return f"{answer.question} is no longer open: it has been answered or withdrawn."
    if not questions.is_for_the_issue(question):
        return questions.FOR_THE_OPERATOR
    if posted[-1] != questions.wording(question):
        return f"{question.id} has changed since you answered it. Read it again."
    try:
        run.send(Answer(question.id, answer.text, read=question.text), resume=True)
    except BatonError as error:
        with run.loaded() as (state, _):
            if all(each.id != question.id for each in state.inbox.values()):
                raise
            return f"That answer was refused.\n\n{questions.fenced(run.home, state, str(error))}"
    return f"The run has the answer to {question.id}."


def _ending(run: Run) -> str | None:
    """None while the pull request lacks the result."""
    with run.loaded() as (state, _):
        root = state.root
    if root.tip == root.base:
        return "The run has ended, and changed nothing."
    pull = ledger_of(run.home).data.by_branch.get(root.branch)
    return f"The pull request is ready: {pull.url}" if pull and pull.commit == root.tip else None
