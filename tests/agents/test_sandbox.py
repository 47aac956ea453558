"""What a confined command can and cannot write."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from baton.runners.sandbox import bubblewrap, confine
from tests.agents.supervised import with_closed_home
from tests.real.agents import program
from tests.real.install import TOOLS

pytestmark = [pytest.mark.real, pytest.mark.skipif(sys.platform != "linux", reason="Linux only")]


@pytest.fixture
def home(real, monkeypatch):
    """A fresh home and a clean environment."""
    program("bwrap")
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in real.env.items():
        monkeypatch.setenv(name, value)
    return real.home


@pytest.fixture
def checkout(home):
    checkout = home / ".cache/baton/checkouts/one"
    checkout.mkdir(parents=True)
    return checkout


@pytest.fixture
def run(checkout):
    """Runs a script in the sandbox."""

    def run(script, writable=(), protected=()):
        argv = confine(
            ["sh", "-ec", script],
            cwd=checkout,
            writable=[checkout, *writable],
            protected=[checkout.parent, *protected],
        )
        return subprocess.run(with_closed_home(argv), capture_output=True, text=True)

    return run


def test_bubblewrap_works_here(home):
    assert bubblewrap.__wrapped__()


def test_a_bubblewrap_that_does_not_work_counts_as_none(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert bubblewrap.__wrapped__() is None


def test_only_the_checkout_temp_and_caches_are_writable(run, home, checkout):
    sibling = checkout.with_name("two")
    sibling.mkdir()
    assert run("touch mine $TMPDIR/temp ~/.cache/cached ~/.npm/stored").returncode == 0
    for path in (home / ".bashrc", sibling / "file", checkout.with_name("three")):
        assert "Read-only" in run(f"touch {path}").stderr
        assert not path.exists()


@pytest.mark.parametrize("opened", ["nothing", "its parent", "itself", "a link to it"])
def test_the_repository_stays_read_only_wherever_it_lies(run, tmp_path, opened):
    repository = tmp_path / "my 项目" / "repository"
    scratch = repository / ".git/baton/scratch"
    scratch.mkdir(parents=True)
    (tmp_path / "link").symlink_to(repository)
    paths = {
        "its parent": repository.parent,
        "itself": repository,
        "a link to it": tmp_path / "link",
    }
    folders = {"writable": [scratch, paths.get(opened, scratch)], "protected": [repository]}
    assert run(f"touch '{scratch}/note' '{repository.parent}/beside'", **folders).returncode == 0
    assert "Read-only" in run(f"touch '{repository}/file'", **folders).stderr
    assert run(f"mv '{repository.parent}' '{tmp_path}/moved'", **folders).returncode != 0
    assert [path.name for path in repository.iterdir()] == [".git"]


def test_the_network_is_kept(run, model):
    fetch = f"import urllib.request as r; print(r.urlopen('{model.url}/v1/models').status)"
    assert run(f'{sys.executable} -c "{fetch}"').stdout == "200\n"


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_python_project_installs_its_dependencies(run, tmp_path, installer):
    info = "tiny-1.0.dist-info"
    with zipfile.ZipFile(tmp_path / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "answer = 42")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    tools = TOOLS / "uv/bin"
    command = {"pip": f"{tools}/pip --python .venv/bin/python", "uv": f"{tools}/uv pip"}[installer]
    done = run(
        f"{sys.executable} -m venv --without-pip .venv\n"
        f"{command} install -q --no-index --find-links {tmp_path} tiny\n"
        ".venv/bin/python -c 'import tiny; print(tiny.answer)'"
    )
    assert done.stdout == "42\n", done.stderr


def test_a_node_project_installs_its_dependencies_and_passes_its_tests(run, tmp_path, checkout):
    program("npm")
    Path(tmp_path, "package.json").write_text('{"name": "tiny", "version": "1.0.0"}')
    Path(tmp_path, "index.js").write_text("exports.answer = 42")
    project = {"dependencies": {"tiny": "file:tiny-1.0.0.tgz"}}
    project["scripts"] = {"test": "node -p \"require('tiny').answer\""}
    (checkout / "package.json").write_text(json.dumps(project))
    done = run(f"npm pack {tmp_path} >&2; npm install --no-audit >&2; npm test --silent")
    assert done.stdout == "42\n", done.stderr
