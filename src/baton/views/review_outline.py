"""The review's page as nested lists, with the controls that go with them, for the dashboard."""

from msgspec import Struct

from baton.model.state import State
from baton.views import offers, page
from baton.views.page import Heading, Item, Quotation, Sentence
from baton.views.review import Review
from baton.views.review_page import ReviewPage

_ROWS = 500


class Point(Struct, kw_only=True):
    text: str
    # It is an agent's or the user's own text.
    quoted: bool = False
    # What its text names.
    task: str | None = None
    commit: str | None = None
    controls: list[offers.Control] = []
    below: list["Point"] = []


class ReviewOutline(Struct):
    summary: str
    # Such as "Check", each with its text.
    verdict: dict[str, str]
    # By heading, in the page's order.
    sections: dict[str, list[Point]]
    controls: list[offers.Control]


def of(state: State, review: Review) -> ReviewOutline:
    found = ReviewOutline("", {}, {}, offers.for_result(state))
    # The list that takes a point of each depth.
    lists: list[list[Point]] = []
    heading = ""
    for piece in ReviewPage(review, rows=_ROWS, steps=False):
        match piece:
            case Heading(heading, 2):
                lists = [found.sections.setdefault(heading, [])]
            case Sentence(text):
                found.summary = page.one_line(text)
            case Item(text) if not heading:
                name, _, said = page.one_line(text).partition(": ")
                found.verdict[name] = said
            case Quotation(_, depth):
                lists[depth].append(Point(text="\n".join(page.quoted_lines(piece)), quoted=True))
            case Item(text, depth, task, commit):
                point = Point(text=page.one_line(text), task=task, commit=commit)
                if heading == "Commits" and task and task in state.tasks:
                    point.controls = offers.revert(state, state.tasks[task])
                lists[depth].append(point)
                lists[depth + 1 :] = [point.below]
    return found
