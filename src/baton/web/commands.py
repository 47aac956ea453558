"""The API's POST requests. Each answers once its command has been applied, or refused."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from msgspec import Meta, Struct
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from baton.api.run import Run
from baton.web.wire import body, project_of, reply, run_of

T = TypeVar("T")
Words = Annotated[str, Meta(pattern=r"\S")]
_SENDER = "dashboard"


class EmptyBody(Struct, forbid_unknown_fields=True):
    pass


class KickoffBody(EmptyBody):
    goal: str
    ref: str | None = None
    agent: str | None = None
    model: str | None = None
    lines: bool = False


class TextBody(EmptyBody):
    text: Words


class CascadeBody(EmptyBody):
    cascade: bool = False


class ReasonBody(EmptyBody):
    reason: str


class NoteBody(EmptyBody):
    note: str = ""


class NodeBody(EmptyBody):
    node: str


async def kickoff(request: Request) -> Response:
    asked = await body(request, KickoffBody)
    run = await run_in_threadpool(
        project_of(request).kickoff,
        asked.goal,
        ref=asked.ref or None,
        agent=asked.agent or None,
        model=asked.model or None,
        lines=asked.lines,
    )
    started = {"slug": run.slug, "adopted": run.adopted, "notices": run.notices}
    return reply(started, 200 if run.adopted else 201)


def _command(path: str, shape: type[T], apply: Callable[[Run, str, T], object]) -> Route:
    """`apply` is given the run, the name in the path, and the body."""

    async def endpoint(request: Request) -> Response:
        run, name = run_of(request), request.path_params.get("name", "")
        if "name" in request.path_params and not name:
            raise HTTPException(404, "The path names no task.")
        await run_in_threadpool(apply, run, name, await body(request, shape))
        return reply({"ok": True})

    return Route(f"/runs/{{run}}/{path}", endpoint, methods=["POST"])


ROUTES = [
    Route("/runs", kickoff, methods=["POST"]),
    _command("resume", EmptyBody, lambda run, _, __: run.start()),
    _command("kill", EmptyBody, lambda run, _, __: run.kill()),
    _command(
        "andon/raise", ReasonBody, lambda run, _, b: run.raise_andon(b.reason, sender=_SENDER)
    ),
    _command("andon/clear", NoteBody, lambda run, _, b: run.clear_andon(b.note, sender=_SENDER)),
    _command("inbox/{name}/answer", TextBody, lambda run, name, b: run.answer(name, b.text)),
    _command("tasks/{name:path}/nudge", TextBody, lambda run, name, b: run.nudge(name, b.text)),
    _command("tasks/{name:path}/accept", EmptyBody, lambda run, name, _: run.accept(name)),
    _command(
        "tasks/{name:path}/cancel",
        CascadeBody,
        lambda run, name, b: run.kill(name, cascade=b.cascade),
    ),
    _command(
        "tasks/{name:path}/respawn",
        CascadeBody,
        lambda run, name, b: run.respawn(name, cascade=b.cascade, source=_SENDER),
    ),
    _command("lines/{name}/pause", EmptyBody, lambda run, name, _: run.steer(name, "pause")),
    _command("lines/{name}/resume", EmptyBody, lambda run, name, _: run.steer(name, "resume")),
    _command("lines/{name}/stop", EmptyBody, lambda run, name, _: run.steer(name, "stop")),
    _command("lines/{name}/goto", NodeBody, lambda run, name, b: run.steer(name, "goto", b.node)),
]
