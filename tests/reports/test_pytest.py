"""A pytest check has a report with no setting."""

import pytest

from baton.runners.reports.pytest_runs import runs_pytest

PASSING = "def test_a(): pass\n"
MIXED = """
import pytest

def test_fails(): assert 1 == 2, "<&\\x1b>"
@pytest.mark.parametrize("path", [1], ids=[__file__])
def test_path(path): pass
@pytest.mark.skip
def test_skipped(): pass
@pytest.fixture
def leaky():
    yield
    raise OSError("no tidy end")
def test_teardown(leaky): pass
"""


@pytest.mark.parametrize("command", ["pytest -x", "python -m pytest -x -n 1"])
def test_every_test_has_a_result_despite_x_and_a_collection_error(check, scratch, command):
    scratch.commit({"tests/test_a.py": "import absent\n", "tests/test_b.py": MIXED})
    run = check(command)
    assert run.code
    assert run.tests.outcomes == {
        "tests/test_a.py": "failed",
        "tests/test_b.py::test_fails": "failed",
        "tests/test_b.py::test_path[tests/test_b.py]": "passed",
        "tests/test_b.py::test_skipped": "skipped",
        "tests/test_b.py::test_teardown": "failed",
    }
    assert run.tests.messages["tests/test_a.py"] == "ModuleNotFoundError: No module named 'absent'"
    assert "AssertionError: <&?>" in run.tests.messages["tests/test_b.py::test_fails"]


def test_two_runs_are_both_reported_and_keep_the_users_own_options(check, scratch):
    scratch.commit({"a/test_it.py": f"import lib\n{PASSING}", "b/test_it.py": PASSING})
    scratch.commit({"src/lib.py": "", "b/test_left_out.py": "def test_slow(): pass\n"})
    scratch.env["PYTEST_ADDOPTS"] = "-k 'not slow'"
    command = "PYTHONPATH=src pytest a && cd b && pytest --junitxml=own.xml && test -s own.xml"
    run = check(command, pass_env=["PYTEST_ADDOPTS"])
    assert (run.command, run.code) == (command, 0)
    assert run.tests.outcomes == {
        "a/test_it.py::test_a": "passed",
        "b/test_it.py::test_a": "passed",
    }


def test_a_script_is_reported_but_not_a_pytest_that_its_tests_start(check, scratch):
    outer = "import os\ndef test_outer(): assert os.system('pytest inner.py')\n"
    scratch.commit({"test_it.py": outer, "inner.py": "def test_inner(): 1 / 0\n", "run": "pytest"})
    assert check("sh run").tests.outcomes == {"test_it.py::test_outer": "passed"}


def test_a_run_that_exits_0_half_way_is_no_pass(check, scratch):
    scratch.commit({"test_it.py": f"{PASSING}def test_b(): __import__('os')._exit(0)\n"})
    run = check("pytest")
    assert (run.code, run.tests.outcomes) == (0, {})
    assert "truncated" in run.tests.problem


def test_a_report_is_missed_only_where_one_was_promised(check, scratch):
    scratch.commit({"test_it.py": PASSING})
    assert check("pytest").tests.outcomes
    assert "before pytest had started" in check("false && pytest").tests.problem
    assert check("true").tests is None


@pytest.mark.parametrize(
    "command",
    [
        "uv run pytest -q",
        "uv run --frozen --extra dev pytest",
        "uv run --frozen python -m pytest",
        ".venv/bin/pytest",
        "ruff check . && pytest",
        "(cd api; A='b c' poetry run pytest)",
        "python3.12 -W error -m pytest",
        "coverage run -m pytest",
    ],
)
def test_commands_that_promise_a_report(command):
    assert runs_pytest(command)


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "pip install pytest",
        "uv run --with pytest ./check",
        "docker compose run app pytest",
        "python -I -m pytest",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest",
        "make quick || pytest",
        "./pytest-all.sh",
    ],
)
def test_commands_that_promise_none(command):
    assert not runs_pytest(command)
