"""The API's GET requests for reviewing a run: before it starts, and once it has work to show."""

from msgspec import to_builtins
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from baton.api.reviewing import FeedbackReport
from baton.errors import BatonError
from baton.rules import drafts
from baton.views import consequences, review_outline
from baton.web.wire import reply, run_of


def review(request: Request) -> Response:
    run = run_of(request)
    found = run.review()
    with run.loaded() as (state, _):
        return reply(review_outline.of(state, found))


def draft(request: Request) -> Response:
    run = run_of(request)
    with run.loaded() as (state, _):
        if found := drafts.outline(state):
            return reply(found)
    raise BatonError(f"{run.slug} has no plan that waits for approval.")


def dependents(request: Request) -> Response:
    if not (task := request.query_params.get("task")):
        raise HTTPException(400, "Name a task with ?task=KEY.")
    found = run_of(request).dependents(task)
    said = f"These may not work without {task}:" if found else f"No task depends on {task}."
    return reply({"said": said, "items": [*map(str, found)], "dependents": found})


def feedback(request: Request) -> Response:
    comments = [to_builtins(each) | _standing(each) for each in run_of(request).feedback()]
    return reply({"comments": comments, "consequence": consequences.REVISE})


def _standing(comment: FeedbackReport) -> dict[str, str]:
    holder = comment.holder
    if comment.outcome == "answered":
        why = f"Answered by {holder}" + (" in" if comment.commits else ", with no change")
        return {"state": "answered", "group": "done", "why": why}
    if comment.outcome == "dropped":
        return {"state": "dropped", "group": "stopped", "why": f"{holder} was given up"}
    why = f"{holder} has it" if holder else "It waits for the work that it is about to land"
    return {"state": "open", "group": "waiting", "why": why}


ROUTES = [
    Route("/runs/{run}/review", review),
    Route("/runs/{run}/draft", draft),
    Route("/runs/{run}/dependents", dependents),
    Route("/runs/{run}/feedback", feedback),
]
