"""The connection to Temporal, and the engine's way of asking hosts for things through it."""

import asyncio
import os
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import ActivityHandle, Client
from temporalio.common import ActivityIDConflictPolicy, RetryPolicy
from temporalio.exceptions import ActivityAlreadyStartedError
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RetryConfig, RPCError, RPCStatusCode, TLSConfig

from baton.errors import BatonError
from baton.model.config import TemporalConfig
from baton.runners.temporal.messages import Heartbeat

T = TypeVar("T")
_CALL = timedelta(seconds=10)
_GLANCE = 0.5
# A worker renews its poll within this time. The server lists one that has gone for longer.
_POLL_SECONDS = 90
# A job's own deadline is kept by its supervisor.
_DEFAULTS: dict[str, Any] = {
    "start_to_close_timeout": timedelta(days=365),
    "retry_policy": RetryPolicy(timedelta(seconds=0.1), maximum_interval=timedelta(seconds=1)),
}
_LONGEST_PAUSE = 5.0
# The library would print every failed poll. It is `status` that says when the server is away.
_QUIET = TelemetryConfig(logging=LoggingConfig(TelemetryFilter("OFF", "OFF")))


async def connect(config: TemporalConfig, worktree: Path, *, lazy: bool = False) -> Client:
    Runtime.set_default(Runtime(telemetry=_QUIET), error_if_already_set=False)
    return await Client.connect(
        config.address,
        namespace=config.namespace,
        api_key=os.environ.get("TEMPORAL_API_KEY", "").strip() or None,
        tls=_tls(config, worktree),
        connect_timeout=_CALL,
        # The engine retries for itself, so that it can say what it is waiting for.
        retry_config=RetryConfig(max_retries=1) if lazy else None,
        lazy=lazy,
    )


def _tls(config: TemporalConfig, worktree: Path) -> TLSConfig | bool | None:
    def read(key: str, path: str | None) -> bytes | None:
        try:
            return (worktree / Path(path).expanduser()).read_bytes() if path else None
        except OSError as error:
            raise BatonError(f"`{key}` in [temporal] cannot be read: {error}") from None

    if bool(config.tls_cert) != bool(config.tls_key):
        raise BatonError("[temporal] needs `tls_cert` and `tls_key` together.")
    if not (config.tls_ca or config.tls_cert or config.tls_server_name):
        return config.tls
    if config.tls is False:
        raise BatonError("[temporal] has `tls = false` and TLS settings. Remove one or the other.")
    return TLSConfig(
        server_root_ca_cert=read("tls_ca", config.tls_ca),
        client_cert=read("tls_cert", config.tls_cert),
        client_private_key=read("tls_key", config.tls_key),
        domain=config.tls_server_name,
    )


async def connect_checked(config: TemporalConfig, worktree: Path) -> Client:
    """A client of a server that can run Baton's jobs. Raises `BatonError` if there is none."""
    where = f"The Temporal server at {config.address}"
    try:
        client = await asyncio.wait_for(connect(config, worktree), 2 * _CALL.seconds)
        request = DescribeNamespaceRequest(namespace=config.namespace)
        namespace = await client.workflow_service.describe_namespace(request, timeout=_CALL)
    except (RPCError, RuntimeError, ValueError, TimeoutError) as error:
        if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND:
            raise BatonError(
                f"{where} has no namespace {config.namespace}. Create it, or correct `namespace`."
            ) from None
        raise BatonError(
            f"{where} cannot be used: {str(error) or 'it does not answer'}\n"
            "Start it, or check `address`, the TLS settings and TEMPORAL_API_KEY."
        ) from None
    if not namespace.namespace_info.capabilities.standalone_activities:
        raise BatonError(
            f"{where} does not run standalone activities. Use version 1.32 or newer, or 1.31 "
            "with the dynamic setting activity.enableStandalone=true."
        )
    return client


def require_server(config: TemporalConfig, worktree: Path) -> None:
    _run_apart(connect_checked(config, worktree))


def _run_apart(call: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a new thread, since the caller's may have an event loop already."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, call).result()


class Server:
    """Starts standalone activities from any thread. A server that is away is waited for."""

    def __init__(self, config: TemporalConfig, worktree: Path) -> None:
        #: Why the last call failed, until one succeeds.
        self.trouble: str | None = None
        self._client = _run_apart(connect(config, worktree, lazy=True))
        self._mutex = threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._closed = False
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def ask(
        self,
        activity: str,
        message: object,
        answer: type[T],
        *,
        glance: Callable[[], None],
        **options: Any,
    ) -> T:
        """Join an activity or start it, and call `glance` twice a second until it has a result.

        `options` are Temporal's. Raises `ActivityFailureError` if it ends without one.
        """

        async def call() -> T:
            handle = await self._start(activity, message, options)
            return msgspec.msgpack.decode(await handle.result(), type=answer)

        asked = self._submit(self._patiently(call))
        try:
            while True:
                with suppress(TimeoutError):
                    return asked.result(_GLANCE)
                glance()
        finally:
            asked.cancel()

    def tell(self, activity: str, message: object, **options: Any) -> "Future[object]":
        """Leave a message for a host, however long it is away. Done once the server has it."""
        options["schedule_to_close_timeout"] = timedelta(days=30)
        options["start_to_close_timeout"] = timedelta(minutes=1)
        return self._submit(self._patiently(lambda: self._start(activity, message, options)))

    def news(self, id: str) -> Heartbeat | None:
        """What the host said in the activity's last heartbeat."""

        async def read() -> Heartbeat | None:
            handle = self._client.get_activity_handle(id)
            described = await handle.describe(include_heartbeat_details=True)
            details = await described.heartbeat_details()
            return msgspec.msgpack.decode(details[0], type=Heartbeat) if details else None

        return self._briefly(read())

    def cancel(self, id: str) -> None:
        """The host hears of it in the answer to its next heartbeat."""
        self._briefly(self._client.get_activity_handle(id).cancel())

    def terminate(self, id: str) -> None:
        self._briefly(self._client.get_activity_handle(id).terminate())

    def pollers(self, queue: str) -> list[str]:
        """The identities of the workers that are polling a queue."""
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        found = self._briefly(self._client.workflow_service.describe_task_queue(request))
        since = time.time() - _POLL_SECONDS
        pollers = found.pollers if found else ()
        return [each.identity for each in pollers if each.last_access_time.seconds > since]

    def close(self) -> None:
        """Stop waiting. The activities carry on, and whoever waits for one gets CancelledError."""

        async def cancel_all() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        with self._mutex:
            self._closed = True
        asyncio.run_coroutine_threadsafe(cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _submit(self, call: Coroutine[Any, Any, T]) -> "Future[T]":
        with self._mutex:
            if not self._closed:
                return asyncio.run_coroutine_threadsafe(call, self._loop)
        call.close()
        cancelled: Future[T] = Future()
        cancelled.cancel()
        return cancelled

    def _briefly(self, call: Coroutine[Any, Any, T]) -> T | None:
        """One try, for what the next glance would try again."""
        with suppress(RPCError, RuntimeError, TimeoutError, CancelledError):
            return self._submit(call).result(2)
        return None

    async def _start(
        self, activity: str, message: object, options: dict[str, Any]
    ) -> ActivityHandle[bytes]:
        try:
            handle = await self._client.start_activity(
                activity,
                msgspec.msgpack.encode(message),
                id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                rpc_timeout=_CALL,
                **_DEFAULTS | options,
            )
        except ActivityAlreadyStartedError:
            handle = self._client.get_activity_handle(options["id"])
        self.trouble = None
        return handle

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        """Retry until the server answers, even after a refusal, since agents are still at work."""
        pause = 0.1
        while True:
            try:
                return await call()
            except (RPCError, RuntimeError) as error:
                self.trouble = f"waiting for the Temporal server: {error}"
            except asyncio.CancelledError:
                # The library also raises this when it is the server that cancels a call.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
