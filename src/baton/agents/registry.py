"""The kinds of agent, the built-in agents, and whether one can run here."""

import os
import shutil
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec

from msgspec import Struct
from msgspec.structs import replace

from baton.agents.driver import Driver
from baton.errors import BatonError
from baton.model.config import AgentConfig


class _Kind(Struct, frozen=True):
    driver: str  # "module:class" in this package
    program: str | None = None  # the default command
    needs_command: bool = False
    library: str | None = None  # brought by the extra that has the kind's name
    key: str | None = None  # a variable that it cannot run without


_KINDS = {
    "claude": _Kind("claude:ClaudeDriver", program="claude"),
    "codex": _Kind("codex:CodexDriver", program="codex"),
    "acp": _Kind("acp:AcpDriver", needs_command=True, library="acp"),
    "openclaw": _Kind("openclaw:OpenClawDriver", program="openclaw"),
    "cursor-cloud": _Kind("cursor_cloud.driver:CursorCloudDriver", key="CURSOR_API_KEY"),
    "api": _Kind("api:ApiDriver", library="pydantic_ai"),
    "command": _Kind("command:CommandDriver", needs_command=True),
    "external": _Kind("external:ExternalDriver"),
}

# In the order that `first_installed` prefers them.
BUILT_IN: dict[str, AgentConfig] = {
    "claude": AgentConfig("claude", ["claude"]),
    "codex": AgentConfig("codex", ["codex"]),
    "opencode": AgentConfig("acp", ["opencode", "acp"]),
    "gemini": AgentConfig("acp", ["gemini", "--acp"]),
    "qwen": AgentConfig("acp", ["qwen", "--acp"]),
    "cursor": AgentConfig("acp", ["cursor-agent", "acp"]),
    "openclaw": AgentConfig("openclaw", ["openclaw"]),
    "cursor-cloud": AgentConfig("cursor-cloud"),
    "api": AgentConfig("api"),
    "external": AgentConfig("external"),
}


def resolve(name: str, defined: Mapping[str, AgentConfig]) -> AgentConfig:
    """The agent of this name, from the user's `[agents]` tables or else the built-in ones."""
    built_in = BUILT_IN.get(name)
    agent = defined.get(name, built_in)
    if agent is None:
        choices = ", ".join({**defined, **BUILT_IN})
        raise BatonError(
            f"there is no agent named {name!r}: choose one of {choices}, "
            f"or define [agents.{name}] in baton.toml"
        )
    if agent.command:
        return agent
    if built_in and built_in.kind == agent.kind:
        return replace(agent, command=built_in.command)
    kind = _kind(agent.kind)
    if kind.needs_command:
        raise BatonError(
            f'[agents.{name}] is of kind "{agent.kind}", so it needs a command, '
            'such as command = ["./my-agent"]'
        )
    return replace(agent, command=[kind.program]) if kind.program else agent


def driver_class(kind: str) -> type[Driver]:
    """The driver of a kind, imported on first use."""
    module, _, name = _kind(kind).driver.partition(":")
    driver: type[Driver] = getattr(import_module(f"baton.agents.{module}"), name)
    return driver


def missing(agent: AgentConfig, env: Mapping[str, str]) -> str | None:
    """Why this agent cannot run here, and the way out. None if it can."""
    if agent.command:
        program = agent.command[0]
        if not shutil.which(program, path={**env, **agent.env}.get("PATH", os.defpath)):
            if os.sep not in program:
                return f"{program} is not on PATH: install it, or set `command` in baton.toml"
            if os.access(program, os.F_OK):
                return f"{program} is not an executable file: run chmod +x on it"
            return f"{program} does not exist: correct `command` in baton.toml"
    if (key := _kind(agent.kind).key) and not {**env, **agent.env}.get(key, "").strip():
        return f"{key} is not set: export it"
    if (library := _kind(agent.kind).library) and not find_spec(library):
        return (
            f'agents of kind "{agent.kind}" need an extra that is not installed: '
            f"install Baton again with [{agent.kind}] or [all]"
        )
    return None


def first_installed(env: Mapping[str, str]) -> str | None:
    """The first built-in agent whose program is here and can run."""
    local = (name for name, agent in BUILT_IN.items() if agent.command and not missing(agent, env))
    return next(local, None)


def _kind(kind: str) -> _Kind:
    if kind not in _KINDS:
        raise BatonError(
            f'there is no driver for the kind "{kind}": use one of {", ".join(_KINDS)}'
        )
    return _KINDS[kind]
