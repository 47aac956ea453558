"""A run is done only once set-up and the check have passed in an empty checkout."""

import pytest

from tests.harness import task

INSTALL = "mkdir -p deps; for each in $(cat requirements.txt); do : > deps/$each; done"


@pytest.fixture
def scratch(scratch):
    scratch.commit({"requirements.txt": "needed\nspare\n", ".gitignore": "deps\n"})
    scratch.configure(setup=INSTALL, check="test -e deps/needed", max_parallel_checks=1)
    return scratch


def test_a_requirement_that_is_dropped_but_still_needed_goes_back_as_a_repair(scratch):
    scratch.agent("[ $T = a ] && : > requirements.txt || echo needed > requirements.txt; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert "In an empty checkout" in scratch.prompt("fix-proof-1.1")
    assert (scratch.show("requirements.txt"), scratch.json("status", "job")["proved"]) == (
        "needed",
        True,
    )


def test_a_result_that_is_never_mended_is_never_done(scratch):
    scratch.agent(": > requirements.txt; ok")
    scratch.plan(task("a"))
    assert "has not passed" in scratch.run(code=1).stdout
    scratch.baton("answer", "job", "q1", "drop")
    scratch.run(code=1)
    assert [each["kind"] for each in scratch.json("inbox", "job")] == ["red"]


def test_the_proof_runs_beside_the_planners_last_turn_and_a_failure_brings_it_back(scratch):
    check = "test -e deps/needed || { : > $NOTES/signal.disproved; false; }"
    scratch.configure(setup=INSTALL, check=check, max_parallel_checks=1)
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;;
      a.1) : > requirements.txt; ok ;;
      root.2) await disproved; ok ;;
      fix-proof-1.1) echo needed > requirements.txt; ok ;;
      *) ok ;;
    esac""")
    scratch.kickoff()
    assert scratch.turns()[-1] == "root.3"
    assert scratch.show("requirements.txt") == "needed"


def test_a_board_is_proved_when_its_last_line_closes(scratch):
    scratch.agent("""[ $T = n ] || { echo needed > requirements.txt; ok; exit; }
      : > requirements.txt; returns autopilot complete""")
    scratch.board('lines.x = {end_node = "n", nodes.n = {task = "Go"}}')
    scratch.run()
    assert scratch.turns() == ["n.1", "fix-proof-1.1"]
