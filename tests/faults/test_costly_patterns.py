"""No pattern that a planner writes can stop the engine."""

import sqlite3
from contextlib import closing

from baton.runners.reports.pytest_runs import runs_pytest
from baton.store.home import Home
from tests.harness import eventually, task

BRACES = "{" * 3000 + "a,b" + "}" * 3000


def test_an_extglob_is_checked_against_a_long_name(scratch):
    name = "a" * 200
    scratch.agent(f"mkdir -p src; touch src/{name}.js; ok")
    scratch.plan(task("a", pathsAllowed=["src/+([a-z]*).py"]))
    scratch.run(code=1)
    assert f"src/{name}.js is outside the allowed paths" in scratch.prompt("a.2")


def test_a_long_range_costs_no_turn(scratch):
    scratch.agent("touch shard-1023.json; ok")
    scratch.plan(task("a", pathsAllowed=["shard-{0000..1023}.json"]))
    scratch.run()
    assert scratch.turns() == ["a.1"]


def test_a_measurement_whose_pattern_never_ends_fails_its_gate(scratch):
    parser = {"kind": "regex", "pattern": r"^(\w+\s?)*: (\d+)"}
    rows = {"name": "rows", "command": f"echo {'word' * 20}!", "parser": parser}
    scratch.agent("case $N in 1) work ;; *) handoff blocked ;; esac")
    scratch.plan(task("a", measurements=[rows]))
    scratch.run(code=1)
    assert "needs a simpler pattern" in scratch.prompt("a.2")


def test_a_run_that_has_a_refused_pattern_stored_opens_and_can_be_mended(scratch):
    scratch.agent("case $N in 1) handoff blocked ;; *) work ;; esac")
    scratch.plan(task("a", pathsAllowed=["PATTERN"]))
    scratch.run(code=1)
    with closing(sqlite3.connect(Home(scratch.repo / ".git", "job").database)) as store, store:
        store.execute("UPDATE rows SET data = CAST(replace(data, 'PATTERN', ?) AS BLOB)", (BRACES,))
    scratch.plan(task("a", pathsAllowed=[BRACES]))
    scratch.baton("answer", "job", "q1", "Go on.")
    eventually(lambda: scratch.json("inbox", "job"))
    assert "the limit is 2,000" in scratch.json("inbox", "job")[0]["question"]
    scratch.plan(task("a", pathsAllowed=["a.txt"]))
    scratch.run()
    assert "a.txt" in scratch.files()


def test_a_long_check_is_looked_through_for_pytest():
    assert not runs_pytest('A="" ' * 500 + "\n" * 10_000 + "make")
