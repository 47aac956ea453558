"""What keeps the source easy to find one's way in, beyond what `make lint` can see."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import baton

SOURCE = Path(baton.__file__).parent


@pytest.fixture(scope="module")
def nodes():
    """Every node of every module's syntax tree, with its file."""
    return [
        (str(path.relative_to(SOURCE)), node)
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
    ]


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("baton", cache_dir=None)


def test_no_class_name_is_defined_twice(nodes):
    files = defaultdict(list)
    for file, node in nodes:
        if isinstance(node, ast.ClassDef):
            files[node.name].append(file)
    assert {name: found for name, found in files.items() if len(found) > 1} == {}


def test_no_module_is_imported_or_launched_by_a_string(nodes, graph):
    """The layer check would not see it. A module launches its own `__name__` instead."""
    found = []
    for file, node in nodes:
        match node:
            case ast.Constant(str(text)) if re.fullmatch(r"baton\.[\w.:]*", text):
                if text.partition(":")[0].rstrip(".") in graph.modules:
                    found.append((file, text))
            case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name):
                if name in ("import_module", "__import__", "resolve_name", "runpy"):
                    found.append((file, name))
    assert found == []


def test_no_cycle_runs_through_a_packages_own_module(graph):
    """`make lint` compares only siblings, so it misses a cycle between a package and its child."""
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) >= imports.keys()


def test_the_imports_that_the_manual_shows_work():
    from baton.api.worker import Worker

    assert callable(Worker.serve)
    assert [getattr(baton, name).__name__ for name in baton.__all__] == baton.__all__
    assert not hasattr(baton, "Worker")


@pytest.mark.parametrize("command", ["--help", "status"])
def test_a_command_that_only_looks_loads_no_engine(scratch, command):
    argv = [sys.executable, "-X", "importtime", "-m", "baton", command]
    done = subprocess.run(argv, cwd=scratch.repo, env=scratch.env, capture_output=True, text=True)
    assert done.returncode == 0
    loaded = set(re.findall(r"\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "baton.cli" in loaded
    heavy = {"baton.agents", "baton.engine", "baton.team", "asyncio", "httpx", "jinja2", "rich"}
    heavy |= {"baton.git.merge", "baton.rules.turns", "hashlib", "tempfile"}
    assert not loaded & heavy
