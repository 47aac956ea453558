"""The connection to Temporal, and the engine's way of asking hosts for things through it."""

import asyncio
import os
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import ActivityFailureError, ActivityHandle, Client
from temporalio.common import ActivityIDConflictPolicy, ActivityIDReusePolicy, RetryPolicy
from temporalio.exceptions import ActivityAlreadyStartedError
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RetryConfig, RPCError, RPCStatusCode, TLSConfig

from baton.errors import BatonError
from baton.model.config import TemporalConfig
from baton.runners.temporal.messages import Address, Patience, Queues

T = TypeVar("T")
_CALL = timedelta(seconds=10)
_GLANCE = 0.5
# A worker renews its poll within this time. The server lists one that has gone for longer.
_POLL_SECONDS = 90
_RETRIES = RetryPolicy(timedelta(seconds=0.1), maximum_interval=timedelta(seconds=1))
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
        self._queues, self._timeout = Queues(config), Patience(config).timeout
        # The jobs that wait in the same second share one look at the roll.
        self._roll = lru_cache(1)(lambda _: self._submit(self._skills()))
        self._mutex = threading.Lock()
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop, self._closed = runner.get_loop(), False

        def serve() -> None:
            with runner:  # Its end cancels every task.
                self._loop.run_forever()

        self._thread = threading.Thread(target=serve, daemon=True)
        self._thread.start()

    def ask(
        self,
        whom: Address | str,
        activity: str,
        id: str,
        message: object,
        answer: type[T],
        *,
        unless: Callable[[], bool] | None = None,
    ) -> T | None:
        """Ask one host, or the first that has a skill. An activity with this id is joined.

        None if the host does not take it up in time, or if `unless`, which is called twice a
        second, says to stop waiting.
        """
        is_host = isinstance(whom, Address)
        # A result that the server has kept is as good as new, but an offer goes stale.
        reuse = ActivityIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY
        if activity == "offer":
            reuse = ActivityIDReusePolicy.ALLOW_DUPLICATE

        async def call() -> T | None:
            handle = await self._start(
                whom,
                activity,
                id,
                message,
                # A job's own deadline is kept by its supervisor.
                start_to_close_timeout=timedelta(days=365),
                schedule_to_start_timeout=self._timeout if is_host else None,
                heartbeat_timeout=self._timeout,
                id_reuse_policy=reuse,
            )
            with suppress(ActivityFailureError):
                return msgspec.msgpack.decode(await handle.result(), type=answer)
            return None

        asked = self._submit(self._patiently(call))
        try:
            while True:
                with suppress(TimeoutError):
                    return asked.result(_GLANCE if unless else None)
                if unless and unless():
                    return None
        finally:
            asked.cancel()

    def tell(self, host: Address, activity: str, id: str, message: object) -> "Future[object]":
        """Leave a message for a host, however long it is away. Done once the server has it."""
        timeouts = {
            "schedule_to_close_timeout": timedelta(days=30),
            "start_to_close_timeout": timedelta(minutes=1),
        }
        start = partial(self._start, host, activity, id, message, **timeouts)
        return self._submit(self._patiently(start))

    def terminate(self, id: str) -> None:
        with suppress(RPCError, RuntimeError, TimeoutError):
            self._submit(self._client.get_activity_handle(id).terminate()).result(2)

    def is_offered(self, skill: str) -> bool:
        """Whether any host has the skill, be it full or free."""
        with suppress(RPCError, RuntimeError, TimeoutError):
            return skill in self._roll(int(time.monotonic())).result(2)
        return False

    def close(self) -> None:
        """Stop waiting. The activities carry on, and whoever waits for one gets CancelledError."""
        with self._mutex:
            self._closed = True
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def _submit(self, call: Coroutine[Any, Any, T]) -> "Future[T]":
        with self._mutex:
            if not self._closed:
                return asyncio.run_coroutine_threadsafe(call, self._loop)
        call.close()
        cancelled: Future[T] = Future()
        cancelled.cancel()
        return cancelled

    async def _skills(self) -> set[str]:
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self._queues.roll),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        found = await self._client.workflow_service.describe_task_queue(request)
        since = time.time() - _POLL_SECONDS
        alive = (each for each in found.pollers if each.last_access_time.seconds > since)
        return {skill for each in alive for skill in each.identity.split()[1:]}

    async def _start(
        self, whom: Address | str, activity: str, id: str, message: object, **options: Any
    ) -> ActivityHandle[bytes]:
        queues = self._queues
        try:
            handle = await self._client.start_activity(
                activity,
                msgspec.msgpack.encode(message),
                id=id,
                task_queue=queues.offers(whom) if isinstance(whom, str) else queues.host(whom),
                id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                retry_policy=_RETRIES,
                rpc_timeout=_CALL,
                **options,
            )
        except ActivityAlreadyStartedError:
            handle = self._client.get_activity_handle(id)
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
