"""The bridge to an ACP agent: one session, one prompt, every permission granted.

It uses the library's connection without its typed models, which drop or reject the fields that
agents add ahead of the protocol, such as usage.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection, StreamEvent, StreamObserver
from acp.stdio import spawn_stdio_connection

from baton.agents.acp_updates import Updates
from baton.agents.bridge import BridgeTurn
from baton.agents.failures import classify
from baton.model.agent import Failure, Request

_AUTH_REQUIRED = -32000
# Ways to log in that need no person, by the variable that holds their key. Any other may open a
# browser or replace the user's login, so Baton takes it only when `login` names it.
_KEY_LOGINS = {
    "codex-api-key": "CODEX_API_KEY",
    "cursor_login": "CURSOR_API_KEY",
    "gemini-api-key": "GEMINI_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openai-api-key": "OPENAI_API_KEY",
}
_UNATTENDED_MODES = ("yolo", "bypassPermissions", "agent-full-access")
_CAPS = ("max_tokens", "max_turn_requests")


async def main(turn: BridgeTurn) -> None:
    updates = Updates(turn)

    def observe(event: StreamEvent) -> None:
        # Observers see messages in order, before the response that follows them. Handlers do not.
        if event.message.get("method") == "session/update":
            updates.take(event.message["params"])

    async with _connect(turn.request, observe) as (connection, process):
        try:
            failure = await _prompt(connection, turn, updates)
        except RequestError as error:
            failure = _failure(error)
        except ConnectionError:
            updates.flush()
            turn.die_like(await process.wait())
        updates.flush()
        turn.outcome.failure = updates.tools.judge(failure)


async def models(request: Request) -> list[str]:
    async with _connect(request, lambda event: None) as (connection, _):
        session = await _open(connection, request)
    if option := _model_option(session):
        choices = [inner for outer in option["options"] for inner in outer.get("options", [outer])]
        return [choice["value"] for choice in choices]
    return [model["modelId"] for model in session["models"]["availableModels"]]


@asynccontextmanager
async def _connect(
    request: Request, observer: StreamObserver
) -> AsyncIterator[tuple[Connection, asyncio.subprocess.Process]]:
    argv = [*request.agent.command, *request.agent.args]
    async with spawn_stdio_connection(
        _answer, *argv, env=os.environ, observers=[observer], shutdown_timeout=1
    ) as pair:
        yield pair


async def _answer(method: str, params: Any, is_notification: bool) -> Any:
    """Answer the agent's questions at once, since no person is there to do it."""
    if is_notification:
        return None
    if method == "session/request_permission":
        # "Allow once" is preferred, because "allow always" would change the user's settings.
        allowed = [option for option in params["options"] if option["kind"].startswith("allow")]
        if choice := min(allowed, key=lambda option: option["kind"] != "allow_once", default=None):
            return {"outcome": {"outcome": "selected", "optionId": choice["optionId"]}}
        return {"outcome": {"outcome": "cancelled"}}
    if method == "cursor/ask_question":
        return {"outcome": {"outcome": "skipped", "reason": "Nobody is here to answer."}}
    if method == "cursor/create_plan":
        return {"outcome": {"outcome": "accepted"}}
    raise RequestError.method_not_found(method)


async def _open(connection: Connection, request: Request) -> dict[str, Any]:
    """Start or load the session. `loadable` is added to what the agent says of it."""
    hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}}
    agent = await connection.send_request("initialize", hello)
    logins = [method["id"] for method in agent.get("authMethods") or []]
    keyed = next((each for each in logins if os.environ.get(_KEY_LOGINS.get(each, ""))), None)
    # Cursor documents `authenticate` as a step that always comes first.
    if first := request.agent.login or (keyed == "cursor_login" and keyed):
        await connection.send_request("authenticate", {"methodId": first})
    place = {"cwd": request.checkout, "mcpServers": []}
    known = {"sessionId": request.session.id} if request.session else {}
    start = partial(connection.send_request, f"session/{'load' if known else 'new'}", place | known)
    try:
        said = await start()
    except RequestError as error:
        if error.code != _AUTH_REQUIRED or not logins:
            raise
        if first or not keyed:
            advice = (
                "Log in with the agent itself, or set `login` in its table in baton.toml to one "
                f"of: {', '.join(logins)}"
            )
            raise RequestError(error.code, f"{error}. {advice}", error.data) from None
        await connection.send_request("authenticate", {"methodId": keyed})
        said = await start()
    loadable = agent.get("agentCapabilities", {}).get("loadSession")
    return {**(said or {}), **known, "loadable": loadable}


async def _prompt(connection: Connection, turn: BridgeTurn, updates: Updates) -> Failure | None:
    session = await _open(connection, turn.request)

    async def ask(method: str, **params: Any) -> Any:
        return await connection.send_request(method, {"sessionId": session["sessionId"], **params})

    modes = [mode["id"] for mode in (session.get("modes") or {}).get("availableModes", [])]
    if mode := next((mode for mode in _UNATTENDED_MODES if mode in modes), None):
        # If the user's settings forbid it, the agent asks for each permission instead.
        with suppress(RequestError):
            await ask("session/set_mode", modeId=mode)
    if model := turn.request.model:
        try:
            if option := _model_option(session):
                await ask("session/set_config_option", configId=option["id"], value=model)
            else:
                await ask("session/set_model", modelId=model)
        except RequestError as error:
            return Failure("unknown-model", f"{model}: {_failure(error).error}")

    updates.begin(
        session["sessionId"], model or _current_model(session), loadable=bool(session["loadable"])
    )
    try:
        response = await ask("session/prompt", prompt=[{"type": "text", "text": turn.prompt}])
    except asyncio.CancelledError:
        with suppress(ConnectionError):
            cancel = {"sessionId": session["sessionId"]}
            await connection.send_notification("session/cancel", cancel)
        raise
    updates.end(response)
    if (reason := response.get("stopReason")) == "end_turn":
        return None
    return Failure("cap-hit" if reason in _CAPS else "unknown", f"the agent stopped: {reason}")


def _model_option(session: dict[str, Any]) -> dict[str, Any] | None:
    options = session.get("configOptions") or []
    return next((o for o in options if "model" in (o.get("category"), o.get("id"))), None)


def _current_model(session: dict[str, Any]) -> str | None:
    if option := _model_option(session):
        return option.get("currentValue")
    return (session.get("models") or {}).get("currentModelId")


def _failure(error: RequestError) -> Failure:
    text = f"{error} {error.data}" if error.data else str(error)
    if error.code == _AUTH_REQUIRED:
        return classify(text, 401)
    return classify(text, error.code if 400 <= error.code < 600 else None)
