"""Real agent programs, each pointed at a scripted model from a fresh home."""

import json
import os
import sys
from pathlib import Path

import msgspec
import pytest

from baton.model.config import AgentConfig
from tests.real.install import BIN, OPT_IN, wanted
from tests.real.scripted_model import MODELS

KEY = "dummy"


def program(name):
    """The path of a program from `make test-real`. Without it, skip, or fail in CI."""
    if name in OPT_IN and name not in wanted():
        pytest.skip(f"opt in with BATON_TEST_AGENTS={name}")
    if not (BIN / name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"run make test-real for {name}")
    return str(BIN / name)


class RealAgents:
    """A clean environment, and agents that can reach nothing but the model at `url`.

    Pass `env` to Baton, and put `toml("claude", "codex")` in its baton.toml.
    """

    def __init__(self, root, url):
        self.url = url
        self.home, temp, tools = root / "home", root / "tmp", root / "bin"
        for folder in (self.home, temp, tools):
            folder.mkdir(parents=True, exist_ok=True)
        # No agent is on this PATH, so none can be picked up by accident.
        for name in ("node", "npm", "bwrap"):
            if (BIN / name).exists():
                (tools / name).symlink_to(BIN / name)
        self.env = {
            "PATH": os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.defpath]),
            "HOME": str(self.home),
            "TMPDIR": str(temp),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "DO_NOT_TRACK": "1",
            # Anything that a program tries to fetch for itself ends at the scripted model.
            "HTTPS_PROXY": url,
            "NO_PROXY": "127.0.0.1,localhost",
            "npm_config_offline": "true",
        }

    def config(self, name):
        """The agent's `AgentConfig`. Its settings files are written to the fresh home."""
        return getattr(self, f"_{name.replace('-', '_')}")()

    def toml(self, *names):
        """An `[agents.NAME]` table for each of these agents."""
        lines = []
        for name in names:
            table = msgspec.to_builtins(self.config(name))
            env = table.pop("env", {})
            for header, values in ((name, table), (f"{name}.env", env)):
                lines.append(f"[agents.{header}]")
                lines += [f"{key} = {json.dumps(value)}" for key, value in values.items()]
        return "\n".join(lines) + "\n"

    def _write(self, path, content):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(content if isinstance(content, str) else json.dumps(content))

    def _claude(self):
        off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY")
        off += ("DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING")
        env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        env |= {"CLAUDE_CODE_MAX_RETRIES": "0", **dict.fromkeys(off, "1")}
        return AgentConfig("claude", [program("claude")], env=env)

    def _codex(self):
        off = ("plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates")
        settings = [
            'model_provider = "scripted"',
            "check_for_update_on_startup = false",
            'web_search = "disabled"',
            "analytics.enabled = false",
            "feedback.enabled = false",
            'otel.metrics_exporter = "none"',
            *(f"features.{feature} = false" for feature in off),
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{self.url}/v1"',
            'env_key = "SCRIPTED_KEY"',
            'wire_api = "responses"',
            "request_max_retries = 0",
            "stream_max_retries = 0",
        ]
        self._write(".codex/config.toml", "\n".join(settings))
        return AgentConfig("codex", [program("codex")], env={"SCRIPTED_KEY": KEY})

    def _opencode(self):
        model = {"cost": {"input": 3, "output": 15}, "limit": {"context": 2000000, "output": 8000}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.url}/v1", "apiKey": KEY},
            "models": dict.fromkeys(MODELS, model),
        }
        settings = {"autoupdate": False, "share": "disabled", "model": f"local/{MODELS[0]}"}
        settings |= {"enabled_providers": ["local"], "provider": {"local": provider}}
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
        env = {f"OPENCODE_DISABLE_{name}": "1" for name in (*off, "EXTERNAL_SKILLS")}
        env |= {"OPENCODE_PURE": "1", "OPENCODE_CONFIG_CONTENT": json.dumps(settings)}
        return AgentConfig("acp", [program("opencode"), "acp"], env=env)

    def _openclaw(self):
        cost = {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}
        models = [{"id": n, "name": n, "cost": cost, "contextWindow": 2000000} for n in MODELS]
        provider = {"baseUrl": f"{self.url}/v1", "apiKey": KEY, "api": "openai-completions"}
        settings = {
            "update": {"checkOnStart": False},
            "plugins": {"enabled": False},
            "models": {"mode": "replace", "providers": {"local": {**provider, "models": models}}},
            "agents": {"defaults": {"model": {"primary": f"local/{MODELS[0]}"}}},
        }
        self._write(".openclaw/openclaw.json", settings)
        return AgentConfig("openclaw", [program("openclaw")])

    def _settings(self, folder, auth, general, **settings):
        general |= {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}
        settings |= {"privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}}
        settings |= {"general": general, "security": {"auth": {"selectedType": auth}}}
        self._write(f"{folder}/settings.json", settings)

    def _gemini(self):
        self._settings(".gemini", "gemini-api-key", {"maxAttempts": 1})
        env = {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": KEY, "GEMINI_MODEL": MODELS[0]}
        return AgentConfig("acp", [program("gemini"), "--acp"], env=env)

    def _qwen(self):
        limits = {"maxRetries": 0, "contextWindowSize": 2000000}
        model = {
            "baseUrl": f"{self.url}/v1",
            "envKey": "OPENAI_API_KEY",
            "generationConfig": limits,
        }
        self._settings(
            ".qwen",
            "openai",
            {},
            modelProviders={"openai": [{"id": name, **model} for name in MODELS]},
            ui={"enableFollowupSuggestions": False},
            memory={"enableManagedAutoMemory": False},
        )
        env = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY}
        return AgentConfig("acp", [program("qwen"), "--acp"], env=env | {"OPENAI_MODEL": MODELS[0]})

    def _api(self):
        env = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY}
        return AgentConfig("api", env=env, model=f"openai-chat:{MODELS[0]}")

    def _api_anthropic(self):
        env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        return AgentConfig("api", env=env, model=f"anthropic:{MODELS[0]}")

    def _command(self):
        agent = str(Path(__file__).with_name("command_agent.py"))
        return AgentConfig("command", [sys.executable, agent, self.url])
