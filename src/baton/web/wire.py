"""Requests in, JSON out."""

import re
from collections.abc import Mapping
from typing import TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from baton.api.project import Project
from baton.api.run import Run

T = TypeVar("T")
_LARGEST_BODY = 4 << 20


def reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def refusal(status: int, why: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply({"error": why.encode(errors="replace").decode()}, status, headers)


async def body(request: Request, shape: type[T]) -> T:
    """The request's JSON. No body at all reads as `{}`."""
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > _LARGEST_BODY:
            raise HTTPException(413, f"The body is over {_LARGEST_BODY >> 20} MB.")
    try:
        return msgspec.json.decode(data or b"{}", type=shape)
    except msgspec.ValidationError as error:
        raise HTTPException(400, _in_words(str(error))) from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise HTTPException(400, "The request's body is not JSON in UTF-8.") from None


def _in_words(error: str) -> str:
    """msgspec's complaint, without its paths and its names for types."""
    what, _, place = error.partition(" - at `$")
    if field := re.match(r"Object (missing required|contains unknown) field (.*)", what):
        lacks = field[1] == "missing required"
        return f"The request {'needs' if lacks else 'cannot have'} {field[2]}."
    kinds = {"str": "text", "int": "a whole number", "bool": "true or false", "array": "a list"}
    expected = re.match(r"Expected `(\w+)", what)
    subject = f"`{place.lstrip('.')}" if place else "The request"
    return f"{subject} must be {kinds.get(expected[1] if expected else '', 'an object')}."


def number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "0")
    if not re.fullmatch(r"-?[0-9]{1,12}", text):
        raise HTTPException(400, f"{name} must be a whole number.")
    return int(text)


def project_of(request: Request) -> Project:
    project: Project = request.app.state.project
    return project


def run_of(request: Request) -> Run:
    """The run that the path names. Only by its slug: a request never names a folder."""
    slug = request.path_params["run"]
    for run in project_of(request).runs():
        if run.slug == slug:
            return run
    raise HTTPException(404, f"There is no run {slug}. /api/runs lists them.")
