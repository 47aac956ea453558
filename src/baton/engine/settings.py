"""Reading baton.toml from the user's checkout, and making sure that its agents can run."""

import os
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path

from msgspec.structs import replace
from platformdirs.unix import Unix

from baton import patterns
from baton.agents import model_cache, registry
from baton.errors import BatonError
from baton.formats.config import read_config
from baton.model.config import AgentConfig, Config
from baton.model.events import Configure
from baton.model.run import Options


def user_file() -> Path:
    return Unix("baton").user_config_path / "baton.toml"


def config_files(worktree: Path) -> list[Path]:
    """The files that exist, the user's first: a later one overrides an earlier one."""
    return [path for path in (user_file(), worktree / "baton.toml") if path.is_file()]


def read(worktree: Path) -> Config:
    """The settings for a new run. One that has started uses `lifecycle/run_settings.py`."""
    return parse({path: path.read_bytes() for path in config_files(worktree)})


def parse(files: Mapping[Path, bytes | None]) -> Config:
    layers = [(str(path), content) for path, content in files.items() if content is not None]
    config = read_config(layers, registry.kinds())
    for index, problem in patterns.problems(config.guarded):
        raise BatonError(f"`guarded` in baton.toml: {config.guarded[index][:60]!r} {problem}.")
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


def configure(
    worktree: Path, options: Options, also: Iterable[str] = (), *, config: Config | None = None
) -> Configure:
    """`config`, or else the worktree's settings, with defaults and agents filled in.

    Raises if an agent that the settings use, or one named in `also`, cannot run.
    """
    config = deepcopy(config) if config else read(worktree)
    config.agent = options.agent or config.agent or _default_agent(config)
    cores = config.max_parallel if config.temporal else os.cpu_count() or 1
    config.max_parallel_checks = config.max_parallel_checks or cores
    required = list(dict.fromkeys(filter(None, [config.agent, *config.role_agents, *also])))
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
    """Resolve a relative program in the user's worktree, since an agent may edit its own copy."""
    if not agent.command or os.sep not in agent.command[0]:
        return agent
    program = worktree / Path(agent.command[0]).expanduser()
    return replace(agent, command=[str(program), *agent.command[1:]])
