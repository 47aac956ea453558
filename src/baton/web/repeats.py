"""A request that comes twice, from a double click or a retry, acts once."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

T = TypeVar("T")
_REMEMBERED = 1000


class Repeats:
    """The outcomes of recent requests. Only the event loop's thread uses it."""

    def __init__(self) -> None:
        self._outcomes: dict[Hashable, asyncio.Future[Any]] = {}

    async def once(self, key: Hashable, act: Callable[[], T]) -> T:
        """Act, unless that has been done for this key. A refusal is forgotten."""
        if key not in self._outcomes:
            if len(self._outcomes) >= _REMEMBERED:
                del self._outcomes[next(iter(self._outcomes))]
            self._outcomes[key] = asyncio.ensure_future(run_in_threadpool(act))
        try:
            # The first request's sender may go away, and the second still wants the outcome.
            outcome: T = await asyncio.shield(self._outcomes[key])
        except Exception:
            self._outcomes.pop(key, None)
            raise
        return outcome


async def once(request: Request, asked: object, act: Callable[[], T]) -> T:
    """Requests with the same `Idempotency-Key`, path and body act once between them."""
    if not (key := request.headers.get("idempotency-key")):
        return await run_in_threadpool(act)
    repeats: Repeats = request.app.state.repeats
    return await repeats.once((key, request.url.path, hash(msgspec.json.encode(asked))), act)
