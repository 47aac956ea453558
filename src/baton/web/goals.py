"""The API's requests that start a goal, queue it, and manage the queue."""

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from baton.api.night import read_queue
from baton.model.goal import Goal
from baton.views import queue
from baton.views.words import count
from baton.web.repeats import once
from baton.web.wire import body, project_of, reply


class KickoffBody(Struct, rename="camel", forbid_unknown_fields=True):
    goal: str
    ref: str | None = None
    agent: str | None = None
    model: str | None = None
    lines: bool = False
    solo: bool = False
    best_of: int | None = None
    approve: bool = False

    def as_goal(self) -> Goal:
        return Goal(
            self.goal,
            ref=self.ref or None,
            agent=self.agent or None,
            model=self.model or None,
            lines=self.lines,
            solo=self.solo,
            best_of=self.best_of,
            approve=self.approve,
        )


class PositionBody(Struct, forbid_unknown_fields=True):
    position: int


async def kickoff(request: Request) -> Response:
    asked = await body(request, KickoffBody)
    run = await once(request, asked, lambda: project_of(request).kickoff(asked.as_goal()))
    said = f"{run.slug} has that goal already." if run.adopted else f"Started {run.slug}."
    started = {"slug": run.slug, "adopted": run.adopted, "notices": run.notices, "said": said}
    return reply(started, 200 if run.adopted else 201)


async def add(request: Request) -> Response:
    asked = await body(request, KickoffBody)
    entry, adopted, notices = await once(
        request, asked, lambda: project_of(request).queue.add(asked.as_goal())
    )
    said = f"{entry.run or entry.id} has that goal already." if adopted else f"Queued {entry.id}."
    added = {"id": entry.id, "slug": entry.run, "adopted": adopted, "notices": notices}
    return reply(added | {"said": said}, 200 if adopted else 201)


def listing(request: Request) -> Response:
    project = project_of(request)
    return reply(queue.listing(project.queue.entries(), read_queue(project.repo)))


async def move(request: Request) -> Response:
    entry, asked = request.path_params["entry"], await body(request, PositionBody)
    await once(request, asked, lambda: project_of(request).queue.move(entry, asked.position))
    return reply({"ok": True, "said": f"Moved {entry}."})


async def remove(request: Request) -> Response:
    entry = request.path_params["entry"]
    await once(request, None, lambda: project_of(request).queue.remove([entry]))
    return reply({"ok": True, "said": f"Removed {entry}."})


async def retry(request: Request) -> Response:
    retried = await once(request, None, project_of(request).queue.retry)
    said = f"Trying {count(len(retried), 'goal')} again." if retried else "The queue goes on."
    return reply({"ok": True, "said": said})


ROUTES = [
    Route("/runs", kickoff, methods=["POST"]),
    Route("/queue", listing),
    Route("/queue", add, methods=["POST"]),
    Route("/queue/retry", retry, methods=["POST"]),
    Route("/queue/{entry}/move", move, methods=["POST"]),
    Route("/queue/{entry}/remove", remove, methods=["POST"]),
]
