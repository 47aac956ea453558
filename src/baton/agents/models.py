"""Which models an agent has. Baton keeps no catalogue: it asks."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from tempfile import TemporaryDirectory, TemporaryFile

from baton.agents import registry
from baton.model.agent import Request
from baton.model.config import AgentConfig

_TIMEOUT = 60


def offered(agent: AgentConfig, env: Mapping[str, str]) -> list[str] | None:
    """The models that the agent lists, else those in its table, else None for unknown.

    This starts the agent, but calls no model. An agent may accept names that it does not list.
    """
    return _asked(agent, env) or agent.models or None


def _asked(agent: AgentConfig, env: Mapping[str, str]) -> list[str]:
    if registry.missing(agent, env):
        return []
    # An empty folder, so that no project's hooks or servers start.
    with TemporaryDirectory(prefix="baton-models-", ignore_cleanup_errors=True) as folder:
        request = Request(attempt="models", agent=agent, checkout=folder, scratch=folder)
        driver = registry.driver_class(agent.kind)(request, {**env, **agent.env})
        if query := driver.models_query():
            # An agent that is logged out, or too old to say, has no answer.
            with suppress(OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError):
                answer = _output(*query, folder, {**driver.env, **driver.environment()})
                return list(dict.fromkeys(driver.models(answer)))
    return []


def _output(argv: list[str], stdin: bytes, cwd: str, env: Mapping[str, str]) -> bytes:
    with (
        TemporaryFile() as answer,
        subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=answer,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process,
    ):
        try:
            process.communicate(stdin, _TIMEOUT)
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        answer.seek(0)
        return answer.read()
