"""Finding an agent by name, and saying why one cannot run."""

import subprocess
import sys
from typing import get_args

import pytest

from baton.agents import registry
from baton.agents.models import offered
from baton.errors import BatonError
from baton.model.config import AgentConfig, AgentKind


def install(folder, name, script="exit 1"):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(BatonError, match=r"'cluade'.*mine, claude, codex"):
        registry.resolve("cluade", {"mine": AgentConfig("command", ["x"])})


def test_a_table_without_a_command_gets_its_presets_or_its_kinds():
    tables = {"gemini": AgentConfig("acp", model="m"), "fast": AgentConfig("claude")}
    assert registry.resolve("gemini", tables) == AgentConfig("acp", ["gemini", "--acp"], model="m")
    assert registry.resolve("fast", tables).command == ["claude"]
    with pytest.raises(BatonError, match="needs a command"):
        registry.resolve("mine", {"mine": AgentConfig("command")})


def test_the_first_installed_agent_is_chosen_by_preference(tmp_path):
    env = {"PATH": str(tmp_path)}
    assert registry.first_installed(env) is None
    assert "codex is not on PATH" in registry.missing(registry.BUILT_IN["codex"], env)
    install(tmp_path, "qwen")
    assert registry.first_installed(env) == "qwen"
    install(tmp_path, "codex")
    assert registry.first_installed(env) == "codex"


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    assert "[api]" in registry.missing(registry.BUILT_IN["api"], {})


@pytest.mark.parametrize("answer", ["exit 1", "echo not json", "echo '[1]'"])
def test_an_agent_that_cannot_list_its_models_falls_back_to_its_table(tmp_path, answer):
    install(tmp_path, "codex", answer)
    env = {"PATH": str(tmp_path)}
    assert offered(AgentConfig("codex", ["codex"], models=["a"]), env) == ["a"]
    assert offered(AgentConfig("codex", ["codex"]), env) is None


def test_no_driver_brings_a_heavy_library_into_the_supervisor():
    script = f"""
import sys
from contextlib import suppress
from baton.errors import BatonError
from baton.runners.conversation import registry
for kind in {get_args(AgentKind)}:
    with suppress(BatonError):
        registry.driver_class(kind)
print(*{{"asyncio", "httpx", "psutil", "pydantic"}} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""
