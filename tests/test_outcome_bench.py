"""bench/outcome, on a tiny local library."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from baton import Project
from bench.outcome.timing import TurnTimes, turn_times, wall_seconds
from tests.harness import eventually

LIBRARY = '''\
def double(n):
    """Twice n."""
    # A secret comment.
    return n * 2
    # A secret afterthought.


class Box:
    def size(self): return len("secret")
'''
TESTS = "from tiny import double\n" + "".join(
    f"\n\ndef test_{n}():\n    assert double({n}) == {2 * n}\n" for n in range(1, 5)
)
BOX_TESTS = """\
from tiny import Box


class TestBox:
    # A secret test.
    def test_secret(self):
        assert Box().size() == 6
"""
CASE = """\
package = "tiny"
folder = "library"
check = "{python} -m pytest -q tests"
goal = "Make `{check}` pass."
hollow = ["tiny.py"]
hold_back = ["tests/test_box.py::TestBox::test_secret"]
hold_back_share = 0.5
"""
HALF = "def double(n): return n + n\nclass Box: pass\n"
DONE = "## Status\nsuccess\n\n## Verification\nunit-test-verified\n"


@pytest.fixture
def bench(scratch):
    tests = {"library/tests/test_double.py": TESTS, "library/tests/test_box.py": BOX_TESTS}
    scratch.write({"case.toml": CASE, "library/tiny.py": LIBRARY, **tests})
    scratch.env["PYTHONPATH"] = str(Path(__file__).parents[1])
    (scratch.root / "bin" / "tar").symlink_to(shutil.which("tar"))

    def run(*args, code=0):
        if args[0] in ("prepare", "compare"):
            args += ("--python", sys.executable)
        command = [sys.executable, "-m", "bench.outcome", *map(str, args)]
        done = subprocess.run(
            command, cwd=scratch.repo, env=scratch.env, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    return run


def test_both_sides_are_run_and_marked_on_tests_that_they_never_saw(scratch, bench):
    settings = scratch.root / "home/.config/baton/baton.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text((scratch.repo / "baton.toml").read_text())
    scratch.agent(f"""
        case $T.$N in
          .) printf '{HALF}' > tiny.py; rm -r tests ;;
          root.1) add_tasks '[{{"name": "fill"}}]' ;;
          fill.1) cp '{scratch.repo}/library/tiny.py' . ;;
        esac
        ok""")
    printed = bench("compare", "case.toml", scratch.root / "out", "--agent", "scripted")

    solo, tree = map(json.loads, printed.splitlines())
    assert (solo["side"], solo["held_back_passed"], solo["held_back"]) == ("solo", 2, 3)
    assert (solo["shown_passed"], solo["shown"], solo["turns"]) == (2, 2, 1)
    assert (tree["side"], tree["status"], tree["held_back_passed"]) == ("baton", "done", 3)
    assert 0 < tree["agent_seconds"] < tree["wall_seconds"]
    assert tree["wall_seconds"] == pytest.approx(tree["elapsed_seconds"], abs=0.02)
    assert scratch.prompt(".") == f"Make `{sys.executable} -m pytest -q tests` pass."

    repo = scratch.root / "out/baton/repo"
    assert scratch.git("rev-list", "--count", "main", cwd=repo) == "1"
    base = scratch.git("show", "main", cwd=repo)
    assert "secret" not in base
    assert "Twice n." in base
    assert (base.count("def test_"), base.count("raise NotImplementedError")) == (2, 2)


def test_an_external_turn_counts_from_its_claim_to_its_report(scratch, bench):
    repo = scratch.root / "out/repo"
    bench("prepare", "case.toml", repo.parent, "--agent", "external")
    assert "pass --finished" in bench("score", repo.parent, code=1)

    scratch.baton("kickoff", (repo.parent / "goal.md").read_text(), cwd=repo)
    before = time.time()
    claim = scratch.json("claim", "outcome", "--wait", cwd=repo)
    claimed = time.time()
    assert "still going" in bench("score", repo.parent, code=1)
    eventually(lambda: scratch.git("branch", "--list", "baton/outcome", cwd=repo))
    held = time.time() - claimed
    scratch.baton("report", "outcome", claim["id"], "--no-claim", cwd=repo, stdin=DONE, code=None)
    most = time.time() - before
    scratch.baton("kill", "outcome", "--yes", cwd=repo, code=None)

    run = Project(repo).open("outcome")
    times = turn_times(run, run.turns("root")[0])
    assert times.waited > 0
    assert held / 2 < times.worked < most
    figures = json.loads(bench("score", repo.parent))
    assert (figures["held_back_passed"], figures["cost_usd"]) == (0, None)
    assert figures["agent_seconds"] == round(times.worked, 2)


def test_a_library_that_the_check_could_import_is_refused(scratch, bench):
    scratch.write({"case.toml": CASE.replace('"tiny"', '"click"')})
    assert "has click installed" in bench("prepare", "case.toml", "out", "--agent", "x", code=1)


def test_only_waits_on_the_critical_path_shorten_the_wall_time():
    planner = TurnTimes(0, 30, waited=20, worked=10)
    claimed_late = TurnTimes(31, 131, waited=90, worked=10)
    longest = TurnTimes(31, 86, waited=5, worked=50)
    last = TurnTimes(133, 143, waited=3, worked=7)
    assert wall_seconds(0, 144, [planner, claimed_late, longest, last]) == 10 + 1 + 50 + 2 + 7 + 1
