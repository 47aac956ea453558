"""Under the sandbox, real projects install their dependencies and pass their tests."""

import json
import sys
import zipfile

import pytest

from tests.harness import need, task
from tests.real.agents import program
from tests.real.install import TOOLS

pytestmark = pytest.mark.real


def python_project(scratch):
    info = "tiny-1.0.dist-info"
    with zipfile.ZipFile(scratch.root / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "answer = 42")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    uv = f"{TOOLS}/uv/bin/uv --offline"
    setup = f"""{uv} venv -q --allow-existing --python {sys.executable} &&
      {uv} pip install -q --no-index --find-links {scratch.root} tiny"""
    return setup, ".venv/bin/python -c 'import tiny; assert tiny.answer == 42'"


def node_project(scratch):
    for name in ("node", "npm"):
        (scratch.root / "bin" / name).symlink_to(program(name))
    scripts = {"test": "node -e \"require('assert').equal(require('tiny').answer, 42)\""}
    scratch.commit(
        {
            "tiny/package.json": '{"name": "tiny", "version": "1.0.0"}',
            "tiny/index.js": "exports.answer = 42",
            "package.json": json.dumps({"dependencies": {"tiny": "file:tiny"}, "scripts": scripts}),
        }
    )
    scratch.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    return "npm install --install-links --no-audit", "npm test"


@pytest.mark.parametrize("project", [python_project, node_project])
def test_a_project_installs_and_passes_its_tests_for_agents_and_checks(scratch, project):
    need("bwrap")
    setup, check = project(scratch)
    scratch.configure(setup=setup, check=check)
    scratch.agent(f"{check} >&2 && work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    said = scratch.run().stderr
    assert "Unconfined" not in said
    assert "fails on the base" not in said
    assert scratch.files() - scratch.files("main") == {"a.txt", "b.txt"}
