"""Reading baton.toml from the user's checkout, and making sure that its agents can run."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace
from platformdirs.unix import Unix

from baton.agents import model_cache, registry
from baton.errors import BatonError
from baton.formats.config import read_config
from baton.model.config import AgentConfig, Config
from baton.model.events import Configure
from baton.model.run import Options


def config_files(worktree: Path) -> list[Path]:
    """The files that exist, the user's first: a later one overrides an earlier one."""
    candidates = (Unix("baton").user_config_path / "baton.toml", worktree / "baton.toml")
    return [path for path in candidates if path.is_file()]


def read(worktree: Path) -> Config:
    layers = [(str(path), path.read_bytes()) for path in config_files(worktree)]
    config = read_config(layers, registry.kinds())
    for pattern in config.copy:
        if not Path(pattern).parts or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise BatonError(
                f"`copy` in baton.toml has {pattern!r}: name a path in the repository."
            )
        if any("**" in part and part != "**" for part in Path(pattern).parts):
            raise BatonError(
                f"`copy` in baton.toml has {pattern!r}: write ** alone, as in a/**/*.json."
            )
    return config


def configure(worktree: Path, options: Options, also: Iterable[str] = ()) -> Configure:
    """The run's settings with nothing left to look up. `also` names more agents that must run."""
    config = read(worktree)
    config.agent = options.agent or config.agent or _default_agent(config)
    cores = config.max_parallel if config.temporal else os.cpu_count() or 1
    config.max_parallel_checks = config.max_parallel_checks or cores
    by_role = [name for role in config.roles.values() for name in (role.agent, *role.fallback)]
    required = list(dict.fromkeys(filter(None, [config.agent, *by_role, *also])))
    usable = {}
    for name in dict.fromkeys([*required, *config.agents]):
        agent = config.agents[name] = _anchored(registry.resolve(name, config.agents), worktree)
        # On Temporal the agents are on other hosts.
        problem = None if config.temporal else registry.missing(agent, os.environ)
        if problem and name in required:
            raise BatonError(f"The agent {name} cannot run: {problem}.")
        if not problem:
            usable[name] = model_cache.choices(agent)
    return Configure(config, options, usable)


def _default_agent(config: Config) -> str:
    named = [role.agent for role in config.roles.values() if role.agent]
    worker = config.roles["worker"].agent if "worker" in config.roles else None
    only = next(iter(config.agents)) if len(config.agents) == 1 else None
    agent = worker or (None if only in named else only) or registry.first_installed(os.environ)
    if agent or named:
        return agent or named[0]
    raise BatonError(
        "No coding agent was found on PATH. Install one, such as Claude Code or Codex, or set "
        "`agent` in baton.toml. `baton demo` needs none."
    )


def _anchored(agent: AgentConfig, worktree: Path) -> AgentConfig:
    """A program given by a relative path is the user's copy, not one that an agent has edited."""
    if not agent.command or os.sep not in agent.command[0]:
        return agent
    program = worktree / Path(agent.command[0]).expanduser()
    return replace(agent, command=[str(program), *agent.command[1:]])
