"""Finding an agent by name, and saying why one cannot run."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import baton
from baton.agents import registry
from baton.agents.models import offered
from baton.errors import BatonError
from baton.model.config import AgentConfig
from tests.harness import task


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
    script = """
import sys
import baton.runners.supervisor
assert baton.agents.registry.kinds()
print(*{"asyncio", "httpx", "psutil", "pydantic"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


NEW_KIND = """
from pathlib import Path

from baton.agents.bridge import BridgeDriver, serve


class ParrotDriver(BridgeDriver):
    kind = "parrot"


async def main(turn):
    Path(turn.request.checkout, "parrot.txt").write_text("Hello")
    turn.outcome.message = "## Status\\nsuccess\\n"


if __name__ == "__main__":
    serve(main)
"""


def test_a_new_kind_is_one_file_and_one_line(scratch):
    scratch.configure(agent="polly", agents={"polly": {"kind": "parrot"}})
    scratch.plan(task("a"))
    refusal = scratch.run(code=2).stderr
    assert "baton.toml" in refusal and "$.agents.polly.kind: must be one of acp, api" in refusal

    source = scratch.root / "source"
    agents = shutil.copytree(Path(baton.__file__).parent, source / "baton") / "agents"
    (agents / "parrot.py").write_text(NEW_KIND)
    with (agents / "registry.py").open("a") as file:
        file.write("import baton.agents.parrot\n")
    scratch.baton("run", "job", env={"PYTHONPATH": str(source)})
    assert scratch.show("parrot.txt") == "Hello"
