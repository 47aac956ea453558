"""Checks that fail only sometimes, or only beside each other."""

import pytest

from tests.gates.suite import evidence, project
from tests.harness import task

EVERY_SECOND_RUN = 'echo x >> "$NOTES/runs"; [ $(($(wc -l < "$NOTES/runs") % 2)) = {} ]'


@pytest.mark.parametrize("report", [True, False], ids=["report", "no report"])
def test_a_bug_that_fails_every_second_run_does_not_land(scratch, report):
    project(scratch, report=report)
    scratch.commit({"tests/test_two.sh": "sh lib.sh\n", "lib.sh": ""})
    scratch.configure(check="sh check.sh", test_report="report.xml" if report else None)
    scratch.agent(
        f"[ $N = 1 ] && echo '{EVERY_SECOND_RUN.format(0)}' > lib.sh && ok || handoff blocked"
    )
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "passes on some runs and fails on others" in scratch.prompt("a.2")
    assert scratch.show("lib.sh") == ""


def test_one_that_passes_its_first_run_is_caught_before_the_run_is_done(scratch):
    project(scratch)
    scratch.commit({"tests/test_two.sh": "sh lib.sh\n", "lib.sh": ""})
    bug = EVERY_SECOND_RUN.format(1)
    scratch.agent(f"[ $T = a ] && echo '{bug}' > lib.sh || : > lib.sh; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.turns(), scratch.show("lib.sh")) == (["a.1", "fix-proof-1.1"], "")


@pytest.mark.parametrize("report", [True, False], ids=["report", "no report"])
def test_a_test_that_was_flaky_before_blames_nobody_and_is_named(scratch, report):
    project(scratch, report=report)
    scratch.commit({"tests/test_two.sh": EVERY_SECOND_RUN.format(1)})
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    summary = scratch.run().stdout
    assert scratch.turns() == ["a.1", "b.1"]
    assert (
        f"Flaky:\n  a: `sh check.sh` is flaky, as it was before{': test_two' * report}" in summary
    )


def test_a_pass_after_a_failure_is_not_cached(scratch):
    once = "[ ! -e a.txt ] || [ -e $NOTES/failed ] || { : > $NOTES/failed; false; }"
    scratch.configure(check=f"echo x >> $NOTES/runs; {once}")
    scratch.plan(task("a"))
    assert "though it has been flaky" in scratch.run().stdout
    assert evidence(scratch) == ["paths: passed", "check: flaky", "landing: passed"]
    # The base, one failure, four passes, the landing and the last proof.
    assert len((scratch.notes / "runs").read_text().split()) == 8


def test_checks_that_collide_are_run_one_at_a_time_and_nobody_is_blamed(scratch):
    # The folder stands for a fixed port. The first task's check keeps it until another has failed.
    check = """mkdir $NOTES/port || { : > $NOTES/signal.collided; exit 1; }
      if ls t?.txt; then until [ -e $NOTES/signal.collided ]; do sleep 0.02; done; fi
      rmdir $NOTES/port"""
    scratch.configure(check=check, max_parallel=6, max_parallel_checks=6)
    # With commands of their own, they do not share one run of the check.
    scratch.plan(*(task(f"t{n}", checks=["true"]) for n in range(6)))
    summary = scratch.run().stdout
    assert len(scratch.turns()) == 6
    assert "checks now run one at a time" in summary
    assert "Flaky" not in summary


def test_a_flake_that_a_task_made_is_not_excused_because_another_task_met_it(scratch):
    project(scratch)
    scratch.commit({"tests/test_two.sh": "sh lib.sh\n", "lib.sh": ""})
    # It passes at the gate of a, and after that fails on every second run.
    bug = EVERY_SECOND_RUN.format(1)
    scratch.agent(f"case $T in a) echo '{bug}' > lib.sh ;; fix-*) : > lib.sh ;; esac; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert (scratch.turns(), scratch.show("lib.sh")) == (["a.1", "b.1", "fix-proof-1.1"], "")


@pytest.mark.parametrize("test", ["test_one", "test_new"])
def test_a_failure_that_a_reused_checkout_caused_is_no_flake(scratch, test):
    project(scratch)
    scratch.commit({".gitignore": "report.xml\nbuilt\n"})
    setup = "[ -e built ] || cp two built"
    scratch.configure(setup=setup, check="sh check.sh", test_report="report.xml")
    scratch.agent(f"echo better >> two; echo 'cmp two built' >> tests/{test}.sh; ok")
    scratch.plan(task("a"))
    summary = scratch.run().stdout
    assert (scratch.turns(), "flaky" in summary.lower()) == (["a.1"], False)
    assert "only in a reused checkout" in summary


def test_a_port_that_another_agent_holds_costs_a_task_none_of_its_repairs(scratch):
    taken = "echo 'OSError: [Errno 98] Address already in use'; exit 1"
    scratch.configure(check=f"[ ! -e $NOTES/port ] || {{ {taken}; }}")
    scratch.agent("""case $T.$N in
      a.[123]) await bound ;;
      a.4) rm $NOTES/port; signal freed ;;
      b.1) : > $NOTES/port; signal bound; await freed ;;
    esac; work""")
    scratch.plan(task("a"), task("b"))
    scratch.run()
    assert "may not be at fault" in scratch.prompt("a.2")
