"""The models that each agent last listed. Asking can take seconds, so a run never does."""

import re
from hashlib import sha256
from pathlib import Path

import msgspec

from baton.files import replace_file
from baton.model.config import AgentConfig

# Agents can write to the cache, and these names go into prompts, so only plain ones are taken.
_NAME = re.compile(r"[^\s`]{1,200}")
_SHOWN = 100


def choices(agent: AgentConfig) -> list[str]:
    """What a planner may choose from: the table's `models`, else what the agent last listed."""
    return agent.models or recall(agent)[:_SHOWN]


def recall(agent: AgentConfig) -> list[str]:
    try:
        names = msgspec.json.decode(_path(agent).read_bytes(), type=list[str])
    except (OSError, ValueError):
        return []
    return list(filter(_NAME.fullmatch, names))


def remember(agent: AgentConfig, models: list[str]) -> None:
    replace_file(_path(agent), msgspec.json.encode(models))


def _path(agent: AgentConfig) -> Path:
    """The file is named by a hash of the settings that affect the list, as `env` may hold keys."""
    from platformdirs import user_cache_path

    identity = msgspec.json.encode([agent.kind, agent.command, agent.args, agent.env])
    return user_cache_path("baton") / "models" / f"{sha256(identity).hexdigest()[:32]}.json"
