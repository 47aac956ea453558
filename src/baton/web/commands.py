"""The API's commands to a run. Each answers once its command has been applied, or refused."""

import os
from collections.abc import Callable
from typing import Literal, TypeVar

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from baton.api import diff_comments
from baton.api.run import Run
from baton.errors import BatonError
from baton.model import events
from baton.rules.phrases import listed
from baton.views.words import count
from baton.web.repeats import once
from baton.web.wire import body, reply, run_of

T = TypeVar("T")
_SENDER = "dashboard"


class EmptyBody(Struct, forbid_unknown_fields=True):
    pass


class TextBody(EmptyBody):
    text: str


class CascadeBody(EmptyBody):
    cascade: bool = False


class ReasonBody(EmptyBody):
    reason: str


class NoteBody(EmptyBody):
    note: str = ""


class NodeBody(EmptyBody):
    node: str


class CommentsBody(EmptyBody):
    comments: list[diff_comments.DiffComment]
    batch: str | None = None


def _command(path: str, shape: type[T], apply: Callable[[Run, str, T], str]) -> Route:
    """`apply` is given the run, the name in the path, and the body. It says what it has done."""

    async def endpoint(request: Request) -> Response:
        name, asked = request.path_params.get("name", ""), await body(request, shape)
        if "name" in request.path_params and not name:
            raise HTTPException(404, "The path names no task.")
        said = await once(request, asked, lambda: apply(run_of(request), name, asked))
        return reply({"ok": True, "said": said})

    return Route(f"/runs/{{run}}/{path}", endpoint, methods=["POST"])


def _resume(run: Run, _: str, __: EmptyBody) -> str:
    if run.status() in ("done", "cancelled"):
        raise BatonError(f"{run.slug} has ended. Respawn a task or resume a line to go on.")
    return f"Resumed {run.slug}." if run.start() else f"{run.slug} is running already."


def _kill(run: Run, _: str, __: EmptyBody) -> str:
    if run.status() in ("done", "cancelled"):
        raise BatonError(f"{run.slug} has ended, so nothing is left to stop.")
    run.kill()
    return f"Stopped {run.slug}."


def _raise_andon(run: Run, _: str, asked: ReasonBody) -> str:
    run.raise_andon(asked.reason, sender=_SENDER)
    return "The Andon is raised."


def _clear_andon(run: Run, _: str, asked: NoteBody) -> str:
    cleared = run.clear_andon(asked.note, sender=_SENDER)
    return "The Andon is cleared." if cleared else "The Andon was not raised."


def _archive(run: Run, _: str, __: EmptyBody) -> str:
    kept = run.archive().kept
    return f"Archived {run.slug}." + f" Its unmerged work is on {listed(kept)}." * bool(kept)


def _nudge(run: Run, name: str, asked: TextBody) -> str:
    run.nudge(name, asked.text)
    return run.consequence(events.Nudge(name, asked.text))


def _accept(run: Run, name: str, _: EmptyBody) -> str:
    run.accept(name)
    return f"Accepted {name}."


def _cancel(run: Run, name: str, asked: CascadeBody) -> str:
    stopped = run.kill(name, cascade=asked.cascade)
    more = f", and {count(len(stopped) - 1, 'more task')}" if len(stopped) > 1 else ""
    return f"Cancelled {name}{more}."


def _respawn(run: Run, name: str, asked: CascadeBody) -> str:
    run.respawn(name, cascade=asked.cascade, source=_SENDER)
    return f"Respawned {name}."


def _revise(run: Run, _: str, asked: CommentsBody) -> str:
    if not asked.comments:
        raise BatonError("There is no comment to send.")
    given = diff_comments.send(run, asked.comments, asked.batch or os.urandom(8).hex())
    holders = ", ".join(dict.fromkeys(each.holder for each in given if each.holder))
    return f"Sent {count(len(given), 'comment')}{f' to {holders}' if holders else ''}."


def _revise_task(run: Run, name: str, asked: TextBody) -> str:
    return _revise(run, "", CommentsBody([diff_comments.DiffComment(asked.text, task=name)]))


def _revert(run: Run, name: str, _: EmptyBody) -> str:
    return f"{run.revert(name)} takes {name} out, once it has passed the check."


def _recheck(run: Run, name: str, _: EmptyBody) -> str:
    return f"{run.recheck(name or None)} is taking your changes through the gates."


def _steering(action: Literal["pause", "resume", "stop"]) -> Route:
    def steer(run: Run, name: str, _: EmptyBody) -> str:
        return run.steer(name, action)

    return _command(f"lines/{{name}}/{action}", EmptyBody, steer)


ROUTES = [
    _command("resume", EmptyBody, _resume),
    _command("kill", EmptyBody, _kill),
    _command("andon/raise", ReasonBody, _raise_andon),
    _command("andon/clear", NoteBody, _clear_andon),
    _command("revise", CommentsBody, _revise),
    _command("recheck", EmptyBody, _recheck),
    _command("archive", EmptyBody, _archive),
    _command("inbox/{name}/answer", TextBody, lambda run, name, b: run.answer(name, b.text)),
    _command("tasks/{name:path}/nudge", TextBody, _nudge),
    _command("tasks/{name:path}/accept", EmptyBody, _accept),
    _command("tasks/{name:path}/cancel", CascadeBody, _cancel),
    _command("tasks/{name:path}/respawn", CascadeBody, _respawn),
    _command("tasks/{name:path}/revise", TextBody, _revise_task),
    _command("tasks/{name:path}/revert", EmptyBody, _revert),
    _command("tasks/{name:path}/recheck", EmptyBody, _recheck),
    _steering("pause"),
    _steering("resume"),
    _steering("stop"),
    _command("lines/{name}/goto", NodeBody, lambda run, name, b: run.steer(name, "goto", b.node)),
]
