"""What one agent is trusted with: which secret variables it gets, and which files it only reads."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from baton.agents import registry
from baton.model.agent import Request
from baton.model.config import AgentConfig
from baton.runners import credentials
from baton.runners.environment import command_environment
from baton.secrets import holds_secret

# Most agents can use any of these, and a wrapper may hand one provider's key on as another's.
_MODEL_PROVIDERS = (
    r"AI_GATEWAY|ANTHROPIC|AZURE_(API|OPENAI)|AWS_BEARER_TOKEN|BAILIAN|CEREBRAS|CLAUDE|CODEX|COHERE"
    r"|COPILOT|CURSOR|DASHSCOPE|DEEPINFRA|DEEPSEEK|FACTORY|FIREWORKS|GEMINI|GOOGLE_(API|GENERATIVE)"
    r"|GROQ|KIMI|LITELLM|LLM|MINIMAX|MISTRAL|MOONSHOT|OLLAMA|OPENAI|OPENROUTER|PERPLEXITY|QWEN"
    r"|TOGETHER|XAI|ZAI|ZHIPU"
)
_PROJECT_SETTINGS = (".mcp.json", "opencode.json", "opencode.jsonc")
_PROJECT_FOLDERS = (".claude", ".codex", ".gemini", ".qwen")
_GIT_SETTINGS = ("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")
_LARGEST_SCRIPT = 256 << 10


def withheld(
    request: Request, state: Sequence[str], env: Mapping[str, str], pass_env: Sequence[str]
) -> list[str]:
    """The variables of `env` that hold a secret for which the agent has no known use."""
    agent, model = request.agent, request.model or request.agent.model or ""
    granted = {*agent.env, *command_environment(env, pass_env)}
    secret = [name for name in env if name not in granted and holds_secret(name, env[name])]
    if not secret or registry.driver_class(agent.kind).sees_credentials:
        return []
    # Such as GOOSE_TOKEN for the program `goose`, and ACME_API_KEY for the model `acme/large`.
    starts = (re.match(r"[a-zA-Z]{3,}", each) for each in (Path(_program(agent)).name, model))
    own = [start[0].upper() for start in starts if start]
    own += [store.variables for store in credentials.needed(agent, model, state) if store.variables]
    is_own = re.compile(f"({'|'.join([_MODEL_PROVIDERS, *own])})_").match
    named = set(re.findall(r"\w+", "\n".join(_configuration(request, state, env))))
    kept = {name for name in secret if not (is_own(name) or name in named)}
    if any(name.startswith(_GIT_SETTINGS) for name in kept):
        kept.add("GIT_CONFIG_COUNT")  # No git command runs with fewer settings than this says.
    return sorted(kept)


def _program(agent: AgentConfig) -> str:
    return agent.command[0] if agent.command else ""


def _configuration(request: Request, state: Sequence[str], env: Mapping[str, str]) -> Iterator[str]:
    """The texts in which the user may have told the agent, or an MCP server, to read a variable."""
    agent, project = request.agent, request.project
    yield from (*agent.command, *agent.args, *agent.env.values())
    yield env.get("OPENCODE_CONFIG_CONTENT", "")
    folders = [*state, *(f"{project}/{name}" for name in _PROJECT_FOLDERS if project)]
    files = [Path(project, name) for name in _PROJECT_SETTINGS if project]
    files += [Path(env["OPENCODE_CONFIG"])] if "OPENCODE_CONFIG" in env else []
    # Claude Code keeps its MCP servers beside its folder, or in one that has been moved.
    files += [
        Path(each) for folder in state for each in (f"{folder}.json", f"{folder}/.claude.json")
    ]
    yield from credentials.texts_of([*files, *credentials.settings_files(folders)])
    program = shutil.which(_program(agent), path=env.get("PATH")) or ""
    for word in (program, *agent.command[1:], *agent.args):
        # Not the checkout's copy, in which an agent could name any variable for its next turn.
        script = Path(project or "", word)
        with suppress(OSError, ValueError):
            if script.stat().st_size < _LARGEST_SCRIPT:
                yield from credentials.texts_of([script])


def readable(agent: AgentConfig, model: str | None, state: Sequence[str]) -> list[Path]:
    """Its logins, and those parts of its `state` that later sessions would run or obey."""
    driver, found = registry.driver_class(agent.kind), credentials.logins(agent, model, state)
    for home in map(Path, state[:1]):
        # Only what exists can be closed.
        for name, blank in driver.blank_settings.items():
            with suppress(OSError):
                _make(home / name, blank)
        patterns = (*driver.blank_settings, *driver.other_settings)
        found += [path for pattern in patterns for path in home.glob(pattern)]
    return found


def _make(path: Path, text: str | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        path.mkdir()
    else:
        with path.open("x") as file:
            file.write(text)
