"""The kinds of agent, the built-in agents, and whether one can run here."""

# ruff: noqa: F401

import os
import shutil
from collections.abc import Mapping
from importlib.util import find_spec

from msgspec.structs import replace

# One line for each kind of agent. Importing a driver enters it in DRIVERS.
import baton.agents.acp
import baton.agents.api
import baton.agents.claude
import baton.agents.codex
import baton.agents.command
import baton.agents.cursor_cloud.driver
import baton.agents.external
import baton.agents.openclaw
from baton.agents.driver import DRIVERS, Driver
from baton.errors import BatonError
from baton.model.config import AgentConfig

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
    driver = driver_class(agent.kind)
    if driver.needs_command:
        raise BatonError(
            f'[agents.{name}] is of kind "{agent.kind}", so it needs a command, '
            'such as command = ["./my-agent"]'
        )
    return replace(agent, command=[driver.program]) if driver.program else agent


def driver_class(kind: str) -> type[Driver]:
    if kind not in DRIVERS:
        choices = ", ".join(kinds())
        raise BatonError(f'there is no driver for the kind "{kind}": use one of {choices}')
    return DRIVERS[kind]


def kinds() -> list[str]:
    return sorted(DRIVERS)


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
    driver = driver_class(agent.kind)
    if (key := driver.key_variable) and not {**env, **agent.env}.get(key, "").strip():
        return f"{key} is not set: export it"
    if driver.library and not find_spec(driver.library):
        return (
            f'agents of kind "{agent.kind}" need an extra that is not installed: '
            f"install Baton again with [{agent.kind}] or [all]"
        )
    return None


def first_installed(env: Mapping[str, str]) -> str | None:
    """The first built-in agent whose program is here and can run."""
    local = (name for name, agent in BUILT_IN.items() if agent.command and not missing(agent, env))
    return next(local, None)
