"""What a confined command can and cannot write, and the real tools that must work in it."""

import json
import os
import subprocess
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from baton.runners import toolchains
from baton.runners.sandbox import bubblewrap, confine
from tests.real.agents import program
from tests.real.install import TOOLS
from tests.real.unprivileged import SSH_INCLUDE

pytestmark = [pytest.mark.real, pytest.mark.skipif(sys.platform != "linux", reason="Linux only")]


@pytest.fixture
def home(real, monkeypatch):
    """A fresh home, which gains nothing from lying under /tmp, and a clean environment."""
    program("bwrap")
    monkeypatch.setattr(toolchains, "TEMPORARY", [])
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in real.env.items():
        monkeypatch.setenv(name, value)
    return real.home


@pytest.fixture
def checkout(home):
    checkout = home / ".cache/baton/checkouts/one/work"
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
            protected=[checkout.parents[1], *protected],
            private=checkout.parent / "tools",
        )
        env = os.environ | toolchains.trusting(checkout)
        return subprocess.run(argv, env=env, capture_output=True, text=True)

    return run


def test_bubblewrap_works_here(home):
    assert bubblewrap.__wrapped__()


def test_a_bubblewrap_that_does_not_work_counts_as_none(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert bubblewrap.__wrapped__() is None


def test_only_the_checkout_temp_and_caches_are_writable(run, home, checkout):
    sibling = checkout.parent.with_name("two")
    sibling.mkdir()
    assert run("touch mine $TMPDIR/temp ~/.cache/cached ~/.npm/stored").returncode == 0
    for path in (home / ".bashrc", sibling / "file", sibling.with_name("three")):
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
    writable = [tmp_path, scratch, paths.get(opened, scratch)]
    folders = {"writable": writable, "protected": [repository]}
    assert run(f"touch '{scratch}/note' '{repository.parent}/beside'", **folders).returncode == 0
    assert "Read-only" in run(f"touch '{repository}/file'", **folders).stderr
    assert run(f"mv '{repository.parent}' '{tmp_path}/moved'", **folders).returncode != 0
    assert [path.name for path in repository.iterdir()] == [".git"]


def test_the_network_is_kept(run, model):
    fetch = f"import urllib.request as r; print(r.urlopen('{model.url}/v1/models').status)"
    assert run(f'{sys.executable} -c "{fetch}"').stdout == "200\n"


@pytest.fixture
def wheels(tmp_path):
    """A folder with the package `tiny`, whose command prints 42."""
    info = "tiny-1.0.dist-info"
    with zipfile.ZipFile(tmp_path / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "answer = 42\ndef main(): print(answer)")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\ntiny = tiny:main\n")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return tmp_path


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_python_project_installs_its_dependencies(run, wheels, installer):
    tools = TOOLS / "uv/bin"
    command = {"pip": f"{tools}/pip --python .venv/bin/python", "uv": f"{tools}/uv pip"}[installer]
    done = run(
        f"{sys.executable} -m venv --without-pip .venv\n"
        f"{command} install -q --no-index --find-links {wheels} tiny\n"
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


def install(home, *programs):
    """Put these programs on the PATH of the fresh home."""
    for path in map(Path, programs):
        (home.parent / "bin" / path.name).symlink_to(path)


def test_uvx_runs_a_tool_and_cannot_change_those_that_the_user_installed(run, home, wheels):
    install(home, TOOLS / "uv/bin/uv", TOOLS / "uv/bin/uvx")
    options = f"-q --no-index --find-links {wheels} --python {sys.executable} tiny"
    done = run(f"uvx {options}")
    assert done.stdout == "42\n", done.stderr

    subprocess.run(f"uv tool install {options}", shell=True, check=True)
    assert run(f"uvx {options}; ~/.local/bin/tiny").stdout == "42\n42\n"
    tools = home / ".local/share/uv/tools"
    assert "Read-only" in run(f"mkdir {tools}/planted; touch {tools}/tiny/planted").stderr
    assert not list(tools.rglob("planted"))


def test_mise_trusts_the_checkout_and_what_the_user_trusts_and_no_more(run, home, checkout):
    install(home, program("mise"))
    (home / "mise.toml").write_text('[env]\nFIRST = "4"\n')
    subprocess.run(["mise", "trust"], cwd=home, check=True)
    trusted = list(home.glob(".local/state/mise/*/*"))
    (checkout / "mise.toml").write_text('env.SECOND = "2"\ntasks.answer = "echo $FIRST$SECOND"\n')
    done = run("mise trust; mise install; mise run answer")
    assert done.stdout == "42\n", done.stderr
    assert list(home.glob(".local/state/mise/*/*")) == trusted


@pytest.fixture
def registry(tmp_path):
    """The URL of an npm registry whose only package is a pnpm 10.0.0 that prints 42."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        manifest = {"name": "pnpm", "version": "10.0.0", "bin": {"pnpm": "pnpm.js"}}
        (tmp_path / "package").mkdir()
        (tmp_path / "package/package.json").write_text(json.dumps(manifest))
        (tmp_path / "package/pnpm.js").write_text("#!/usr/bin/env node\nconsole.log('42')")
        with tarfile.open(tmp_path / "pnpm.tgz", "w:gz") as archive:
            archive.add(tmp_path / "package", "package")
        versions = {"10.0.0": manifest | {"dist": {"tarball": f"{url}/pnpm.tgz"}}}
        listing = {"name": "pnpm", "dist-tags": {"latest": "10.0.0"}, "versions": versions}
        (tmp_path / "pnpm").write_text(json.dumps(listing))
        threading.Thread(target=server.serve_forever).start()
        yield url
        server.shutdown()


def test_pnpm_switches_to_the_pinned_version_and_keeps_it_from_the_user(
    run, home, checkout, registry
):
    install(home, program("pnpm"))
    (checkout / "package.json").write_text('{"packageManager": "pnpm@10.0.0"}')
    done = run(f"npm_config_offline=false npm_config_registry={registry} pnpm install")
    assert done.stdout == "42\n", done.stdout + done.stderr
    assert run("pnpm install").stdout == "42\n"
    assert not list(home.glob(".local/share/pnpm/.tools/*"))


@pytest.mark.skipif(not SSH_INCLUDE.exists(), reason="tests/real/unprivileged.py runs this")
def test_ssh_obeys_a_file_of_roots_in_the_systems_config(run):
    assert SSH_INCLUDE.stat().st_uid == 0 != os.getuid()
    done = run(f"{program('ssh')} -G baton.test")
    assert "port 2222\n" in done.stdout, done.stderr
