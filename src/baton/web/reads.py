"""The API's GET requests. Starlette runs the plain functions on threads."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from baton.api import history
from baton.api.run import Run
from baton.errors import BatonError
from baton.model.records import Attention
from baton.web import markdown
from baton.web.feed import UpdateStream
from baton.web.wire import number, project_of, reply, run_of


def _feed(request: Request) -> UpdateStream:
    feed: UpdateStream = request.app.state.feed
    return feed


def project(request: Request) -> Response:
    return reply({"name": project_of(request).path.name})


async def runs(request: Request) -> Response:
    return reply([each.card for each in (await _feed(request).look()).runs.values()])


async def inbox(request: Request) -> Response:
    seen = await _feed(request).look()
    return reply([question for each in seen.runs.values() for question in each.card.inbox])


async def events(request: Request) -> Response:
    stream = _feed(request).events(request.query_params.get("run"))
    return StreamingResponse(stream, media_type="text/event-stream")


async def report(request: Request) -> Response:
    slug, seen = run_of(request).slug, await _feed(request).look()
    if slug not in seen.runs:
        raise BatonError(seen.unreadable.get(slug, f"{slug} has just been removed."))
    return reply(seen.runs[slug].report)


def timeline(request: Request) -> Response:
    return reply(history.timeline(run_of(request)))


def log(request: Request) -> Response:
    found = run_of(request).history(Attention, after=number(request, "after"))
    return reply(
        [
            {"seq": seq, "at": each.at, "task": each.task, "message": each.message}
            for seq, each in found
        ]
    )


def task(request: Request) -> Response:
    run = run_of(request)
    try:
        return reply(history.task(run, request.path_params["task"]))
    except BatonError as error:
        raise HTTPException(404, str(error)) from None


def _named_task(request: Request) -> tuple[Run, str]:
    run = run_of(request)
    if "task" not in request.query_params:
        raise HTTPException(400, "Name a task with ?task=KEY, or a turn with ?turn=ID.")
    return run, request.query_params["task"]


def prompt(request: Request) -> Response:
    if turn := request.query_params.get("turn"):
        return reply({"text": history.turn_prompt(run_of(request), turn)})
    return reply({"text": Run.prompt(*_named_task(request))})


def handoff(request: Request) -> Response:
    turn = request.query_params.get("turn")
    run = run_of(request)
    text = history.turn_handoff(run, turn) if turn else Run.handoff(*_named_task(request))
    return reply({"text": text, "markdown": markdown.elements(text)})


def diff(request: Request) -> Response:
    asked = request.query_params
    return reply({"text": run_of(request).diff(asked.get("task"), turn=asked.get("turn"))})


def changes(request: Request) -> Response:
    asked = {name: request.query_params.get(name) for name in ("task", "turn", "commit", "path")}
    return reply(history.changes(run_of(request), **asked))


def commits(request: Request) -> Response:
    found = history.commits(run_of(request))
    return reply(
        [{"id": c.id, "subject": c.subject, "task": c.task, "isMerge": c.is_merge} for c in found]
    )


def tests(request: Request) -> Response:
    return reply(history.tests(run_of(request)))


def transcript(request: Request) -> Response:
    run, turn = run_of(request), request.path_params["turn"]
    entries, offset = run.transcript(turn, number(request, "offset"))
    return reply({"entries": entries, "offset": offset})


ROUTES = [
    Route("/project", project),
    Route("/events", events),
    Route("/inbox", inbox),
    Route("/runs", runs),
    Route("/runs/{run}", report),
    Route("/runs/{run}/timeline", timeline),
    Route("/runs/{run}/log", log),
    Route("/runs/{run}/prompt", prompt),
    Route("/runs/{run}/handoff", handoff),
    Route("/runs/{run}/diff", diff),
    Route("/runs/{run}/changes", changes),
    Route("/runs/{run}/commits", commits),
    Route("/runs/{run}/tests", tests),
    Route("/runs/{run}/tasks/{task:path}", task),
    Route("/runs/{run}/turns/{turn}/transcript", transcript),
]
