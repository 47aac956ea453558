"""Taking a question apart, so that what is really asked can come first."""

import re
from typing import NamedTuple

from baton.model.run import Question
from baton.model.state import State
from baton.rules.phrases import shortened

_LONGEST = 600
# The closing paragraph that tells a terminal's user which words are answers.
_ADVICE = re.compile(r"\n\n(Answer with |Answer `approve`|Any answer )[^\n]*\Z")
# The parts of a reply that are there for Baton.
_FORM = re.compile(
    r"#+ .*|\[\.\.\.\].*|[a-zA-Z_-]+|```.*"
    r"|\W*(tag|line|node|goal_status|next_role|waiting_on|proof_\w+)\W*:.*"
)
_LABEL = re.compile(r"^(- )?((Next|Current status|Risk|Question): )?")
_ASKS = re.compile(r"\?[*_\"')]*(\s|$)|？")


class QuestionParts(NamedTuple):
    # What its agent asks, or else why it stopped, in its own words. Empty if Baton is asking.
    words: str
    # Baton's first line, and all that follows it.
    cause: str
    details: str


def task_of(state: State, question: Question) -> str | None:
    """The key of the task that the question is about."""
    if question.kind == "line":
        return state.lines[question.subject].task
    return question.subject if question.subject in state.tasks and _is_a_tasks(question) else None


def _is_a_tasks(question: Question) -> bool:
    return question.kind in ("decision", "planner", "plan")


def parts(state: State, question: Question) -> QuestionParts:
    text = _ADVICE.sub("", question.text).removeprefix(f"{question.subject}: ")
    cause, _, details = text.partition("\n")
    task = state.tasks.get(task_of(state, question) or "")
    said = task.reply.last_words if task and task.reply.last_words in details else ""
    paragraphs = [
        " ".join(line for line in map(str.strip, each.splitlines()) if not _FORM.fullmatch(line))
        for each in re.split(r"\n\s*\n|\n(?=\s*(?:#|[-*] |[A-Z][a-z ]+:))", said)
    ]
    prose = [_LABEL.sub("", each.strip()) for each in paragraphs if each.strip()]
    asking = [each for each in prose if _ASKS.search(each)]
    # A line's first line has its `Next` already, which says more than its opening does.
    explains = prose[:1] if task and task.stuck else []
    return QuestionParts(shortened(" ".join(asking or explains), _LONGEST), cause, details.strip())
