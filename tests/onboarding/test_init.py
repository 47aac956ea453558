"""`baton init`, and then `baton doctor --run` on what it wrote."""

import shutil
from pathlib import Path

import pytest

from tests.harness import need
from tests.real.agents import program

# Its Makefile has a `test` that proves little. CI's `make test` is another: that of CMake.
TWO_SUITES = {
    "Makefile": "test:\n\ttest -f parser.sh\n",
    "parser.sh": "echo 1",
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.21)
project(parser NONE)
option(WITH_EXTRAS "The extras" OFF)
option(WITH_SANITIZERS "Slow" OFF)
enable_testing()
add_test(parses sh -c "sh ${PROJECT_SOURCE_DIR}/parser.sh | grep 1")
if(WITH_EXTRAS)
  add_test(extras true)
endif()
""",
    ".github/workflows/ci.yml": """
on: [push]
jobs:
  linux:
    steps:
      - run: |
          if [ "${{ matrix.slow }}" == "yes" ]; then
            OPTIONS="-DWITH_EXTRAS=ON -DWITH_SANITIZERS=ON"
          else
            OPTIONS="-DWITH_EXTRAS=ON -DWITH_SANITIZERS=OFF"
          fi
          mkdir -p build
          cd build
          cmake .. $OPTIONS
          make
          make test
      - run: shellcheck parser.sh
""",
}


def install(scratch, *programs):
    for path in map(Path, programs):
        (scratch.root / "bin" / path.name).symlink_to(path.resolve())


def tried(scratch):
    """The findings of `doctor --run` about the commands, for a baton.toml that has no agent."""
    findings = scratch.json("doctor", "--run", code=2)
    assert "No coding agent" in findings[1]["message"]
    return [(each["level"], each["subject"], each.get("tests")) for each in findings[2:]]


def test_it_proposes_the_suite_that_ci_runs_and_says_what_it_leaves_out(scratch):
    scratch.commit(TWO_SUITES)
    said = scratch.baton("init", "--force").stdout
    assert "shellcheck parser.sh  (.github/workflows/ci.yml)" in said
    assert "CI also builds with WITH_SANITIZERS" in said
    assert "make test" not in said
    config = scratch.json("validate", "baton.toml")
    assert "cmake -S . -B build -DWITH_EXTRAS=ON &&" in config["check"]
    assert "ctest" in config["check"]
    # No ctest is installed here, so nothing says that it could write a report.
    assert "test_report" not in config


@pytest.mark.real
def test_the_proposed_ctest_catches_what_make_test_misses(scratch):
    need("make")
    ctest = Path(program("ctest")).resolve()
    install(scratch, ctest, ctest.with_name("cmake"), shutil.which("make"))
    scratch.commit(TWO_SUITES)
    scratch.baton("init", "--force")
    assert tried(scratch) == [
        ("ok", "check run", None),
        ("ok", "tests", 2),
    ]
    scratch.commit({"parser.sh": "echo broken"})
    assert "Failing: parses." in scratch.baton("doctor", "--run", code=2).stdout


@pytest.mark.real
def test_the_proposed_vitest_writes_the_proposed_report(scratch):
    install(scratch, program("node"), program("npm"))
    # npm changes the mode of a linked package's files, so they must be where it may write.
    installed = Path(program("vitest")).resolve().parents[1]
    vitest = shutil.copytree(installed, scratch.root / "node_modules", symlinks=True) / "vitest"
    manifest = '{"scripts": {"test": "vitest --globals"}, "devDependencies": {"vitest": "file:%s"}}'
    scratch.commit({"package.json": manifest % vitest, "a.test.js": 'test("a", () => {})'})
    scratch.env |= {"npm_config_offline": "true", "npm_config_ignore_scripts": "true"}
    scratch.baton("init", "--force")
    assert tried(scratch) == [
        ("ok", "setup run", None),
        ("ok", "check run", None),
        ("ok", "tests", 1),
    ]
