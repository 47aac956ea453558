"""Lending this machine to runs that are driven elsewhere."""

import fcntl
import os
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from baton.agents import registry
from baton.engine import hosts, settings
from baton.errors import BatonError
from baton.lifecycle.repositories import explained, find_repository
from baton.model.config import AgentConfig, Config
from baton.model.run import Options
from baton.signals import is_locked

if TYPE_CHECKING:
    from baton.temporal_host.hosted_run import Resources

_NAME = re.compile(r"\w[\w.-]{0,62}", re.ASCII)


class Worker:
    """The worker of the clone that `path` is in. A clone has one at most."""

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        self._clone = find_repository(path)
        self._folder = self._clone.git_dir / "baton-worker"
        self._lock = self._folder / "lock"
        self._drain_request = self._folder / "drain"
        self._wish: Literal["serve", "drain", "leave"] = "serve"

    def serve(
        self,
        *,
        slots: int = 4,
        name: str | None = None,
        agents: Sequence[str] = (),
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        """Take up to `slots` turns at once, and checks besides, until drained or told to leave.

        With no `agents`, it offers every agent that can run here. `say` gets a line for each event.
        """
        from baton.lifecycle.preflight import unconfined

        config = settings.read(self._clone.worktree)
        with self._alone(), explained():
            resources = self._resources(config, slots, name, agents, say)
            from baton.temporal_host import service

            config.temporal, config.agents = None, dict(resources.agents)
            if loose := unconfined(config, resources.agents):
                say(loose)
            service.run(resources, self._wanted, say)

    def wind_down(self) -> None:
        """Have `serve` drain or, the second time, return at once and leave its agents running."""
        self._wish = "drain" if self._wanted() == "serve" else "leave"

    def drain(self) -> bool:
        """Have the clone's worker take nothing new, and wait for it to end. False if none runs."""
        if not is_locked(self._lock):
            return False
        self._drain_request.touch()
        with self._lock.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
        return True

    def _wanted(self) -> Literal["serve", "drain", "leave"]:
        return "drain" if self._wish == "serve" and self._drain_request.exists() else self._wish

    @contextmanager
    def _alone(self) -> Iterator[None]:
        self._folder.mkdir(exist_ok=True, mode=0o700)
        with self._lock.open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BatonError(
                    "This clone has a worker already. End it with `baton worker --drain`, "
                    "or use another clone."
                ) from None
            self._drain_request.unlink(missing_ok=True)
            yield

    def _resources(
        self,
        config: Config,
        slots: int,
        name: str | None,
        agents: Sequence[str],
        say: Callable[[str], None],
    ) -> "Resources":
        from platformdirs import user_cache_path

        if config.temporal is None:
            raise BatonError(
                'A worker needs a [temporal] table in baton.toml, with address = "HOST:7233".'
            )
        if slots < 1:
            raise BatonError("A worker needs one slot or more.")
        if name is not None and not _NAME.fullmatch(name):
            raise BatonError(f"{name!r} cannot name a host: use up to 63 of A-Z a-z 0-9 . _ -")
        hosts.require_temporal()
        from baton.runners.temporal.messages import Address
        from baton.runners.temporal.remote import require_remote
        from baton.temporal_host.hosted_run import Resources

        self._clone.require_support("HEAD")
        require_remote(self._clone, config.temporal.remote)
        machine = re.sub(r"[^A-Za-z0-9-]", "_", socket.gethostname().partition(".")[0]) or "host"
        identity = self._identity(machine)
        return Resources(
            address=Address(name or machine, identity),
            config=config.temporal,
            clone=self._clone,
            agents=self._agents(config, agents, say),
            slots=slots,
            check_slots=min(slots, os.cpu_count() or 1),
            runs=self._folder / "runs",
            checkouts=user_cache_path("baton").resolve() / "hosted" / identity,
        )

    def _identity(self, machine: str) -> str:
        """An id that lasts as long as the clone. The machine's name tells copied disks apart."""
        path = self._folder / "id"
        if not (path.exists() and path.read_text()):
            path.write_text(os.urandom(4).hex())
        return f"{machine}-{path.read_text().strip()}"

    def _agents(
        self, config: Config, chosen: Sequence[str], say: Callable[[str], None]
    ) -> dict[str, AgentConfig]:
        """Built-in agents with no program to look for are offered only if baton.toml names them."""
        by_role = [name for role in config.roles.values() for name in (role.agent, *role.fallback)]
        named = [name for name in (config.agent, *by_role, *config.agents) if name]
        programs = [name for name, agent in registry.BUILT_IN.items() if agent.command]
        offered = {}
        for name in dict.fromkeys(chosen or [*named, *programs]):
            agent = settings.configure(self._clone.worktree, Options(name)).config.agents[name]
            problem = registry.missing(agent, os.environ)
            if registry.driver_class(agent.kind).leased:
                problem = "a host cannot take external work"
            if problem is None:
                offered[name] = agent
            elif chosen:
                raise BatonError(f"The agent {name} cannot run: {problem}.")
            elif name in named:
                say(f"Not offering {name}: {problem}.")
        return offered
