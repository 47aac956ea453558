"""The calls that Baton makes to version 1 of Cursor's Cloud Agents API."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
import msgspec
from httpx_sse import EventSource, ServerSentEvent
from msgspec import Struct

from baton.agents.cursor_cloud.errors import CloudError, from_response
from baton.agents.cursor_cloud.key import api_key
from baton.model.agent import Failure, Usage

T = TypeVar("T")
_URL = "https://api.cursor.com"
# Starting an agent can take a minute. A stream that is quiet for longer is opened again.
_TIMEOUT = httpx.Timeout(120, connect=15)


class PushedBranch(Struct):
    branch: str | None = None


class Pushed(Struct):
    branches: list[PushedBranch] = []


class CloudRun(Struct):
    id: str
    status: str
    result: str | None = None
    error: Any = None
    # Of the agent, and not only of this run.
    git: Pushed | None = None

    @property
    def ended(self) -> bool:
        return self.status in ("FINISHED", "ERROR", "CANCELLED", "EXPIRED")

    @property
    def branches(self) -> list[str]:
        return [each.branch for each in self.git.branches if each.branch] if self.git else []


class _Started(Struct):
    run: CloudRun


class _Agent(Struct, rename="camel"):
    latest_run_id: str | None = None


class _Tokens(Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class _Cost(Struct, rename="camel"):
    charged_cents: float


class _Usage(Struct, rename="camel"):
    total_usage: _Tokens
    cost: _Cost | None = None


class _Model(Struct):
    id: str


class _Models(Struct):
    items: list[_Model]


class _Problem(Struct):
    code: str = ""
    message: str = ""


class _Refusal(Struct):
    error: _Problem


class Client:
    """Each method makes one request, and raises `CloudError`. Retries are for the caller."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._key = api_key(env)
        self._http = httpx.AsyncClient(
            base_url=env.get("CURSOR_BACKEND_URL") or _URL,
            headers={"Authorization": f"Bearer {self._key}"},
            timeout=_TIMEOUT,
        )

    async def create_agent(self, body: Mapping[str, object], key: str) -> str:
        """Start an agent, and return the id of its first run."""
        return (await self._call(_Started, "POST", "agents", body, key)).run.id

    async def create_run(self, agent: str, body: Mapping[str, object], key: str) -> str:
        return (await self._call(_Started, "POST", f"agents/{agent}/runs", body, key)).run.id

    async def latest_run(self, agent: str) -> str | None:
        """None if there is no such agent."""
        try:
            return (await self._call(_Agent, "GET", f"agents/{agent}")).latest_run_id
        except CloudError as error:
            if error.status != 404:
                raise
            return None

    async def run(self, agent: str, run: str) -> CloudRun:
        return await self._call(CloudRun, "GET", f"agents/{agent}/runs/{run}")

    async def cancel(self, agent: str, run: str) -> None:
        try:
            await self._call(object, "POST", f"agents/{agent}/runs/{run}/cancel")
        except CloudError as error:
            if error.code != "run_not_cancellable":
                raise

    async def usage(self, agent: str) -> Usage:
        """The agent's totals over all of its runs."""
        answer = await self._call(_Usage, "GET", f"agents/{agent}/usage")
        tokens = answer.total_usage
        inputs = tokens.input_tokens + tokens.cache_read_tokens + tokens.cache_write_tokens
        # Usage that has not been recorded yet is reported as zeros.
        if not inputs and not tokens.output_tokens:
            return Usage()
        cost = answer.cost.charged_cents / 100 if answer.cost else None
        return Usage(inputs, tokens.output_tokens, cost)

    async def models(self) -> list[str]:
        return [model.id for model in (await self._call(_Models, "GET", "models")).items]

    async def events(self, agent: str, run: str, after: str) -> AsyncIterator[ServerSentEvent]:
        """The run's events after the one with this id, for as long as one connection lasts."""
        headers = {"Accept": "text/event-stream"} | ({"Last-Event-ID": after} if after else {})
        path = f"/v1/agents/{agent}/runs/{run}/stream"
        with self._reaching():
            async with self._http.stream("GET", path, headers=headers) as response:
                await self._check(response)
                async for event in EventSource(response).aiter_sse():
                    yield event

    def redact(self, text: str) -> str:
        return text.replace(self._key, "[redacted]")

    async def _call(
        self, shape: type[T], method: str, path: str, body: object = None, key: str | None = None
    ) -> T:
        headers = {"Idempotency-Key": key} if key else {}
        with self._reaching():
            response = await self._http.request(method, f"/v1/{path}", json=body, headers=headers)
            await self._check(response)
            return msgspec.json.decode(response.content, type=shape)

    async def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        try:
            problem = msgspec.json.decode(await response.aread(), type=_Refusal).error
        except msgspec.DecodeError:
            problem = _Problem(message=response.text)
        message, wait = self.redact(problem.message)[:2000], response.headers.get("Retry-After")
        raise from_response(response.status_code, problem.code, message, wait)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """An answer that is not the API's, such as a proxy's page, counts as no answer."""
        try:
            yield
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            text = f"No answer from Cursor: {type(error).__name__}: {error}"
            raise CloudError(Failure("network-drop", self.redact(text))) from None
