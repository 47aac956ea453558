"""The application: the API, the page's files, and the guard around both."""

import mimetypes
import sqlite3
from pathlib import Path

from msgspec import Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from baton.api.project import Project
from baton.errors import BatonError
from baton.git.command import GitError
from baton.web import commands, goals, reads, reviews
from baton.web.access import Access
from baton.web.feed import UpdateStream
from baton.web.guard import Guard
from baton.web.repeats import Repeats
from baton.web.wire import body, refusal, reply

_EXPECTED = (HTTPException, BatonError, GitError, OSError, sqlite3.Error)


class Unlock(Struct):
    ticket: str


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    return refusal(500 if isinstance(error, OSError | sqlite3.Error) else 409, str(error))


def create_app(project: Project, access: Access, feed: UpdateStream) -> ASGIApp:
    async def unlock(request: Request) -> Response:
        token = access.redeem((await body(request, Unlock)).ticket)
        return reply({"token": token}) if token else refusal(401, "The ticket is used or too old.")

    # Browsers refuse a module of any other type, and some systems' tables have another.
    mimetypes.add_type("text/javascript", ".js")
    app = Starlette(
        routes=[
            Mount("/api", routes=[*commands.ROUTES, *goals.ROUTES, *reviews.ROUTES, *reads.ROUTES]),
            Route("/unlock", unlock, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        exception_handlers=dict.fromkeys(_EXPECTED, _explain),
    )
    app.state.project, app.state.feed, app.state.repeats = project, feed, Repeats()
    return Guard(app, access)
