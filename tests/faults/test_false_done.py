"""An agent says that it is done, and it is not."""

import pytest

from tests.harness import task


@pytest.mark.parametrize(
    "work", ["true", "echo x > local.cfg", "mkdir -p deps; echo x > deps/local.cfg"]
)
def test_success_with_a_check_that_fails_or_needs_an_ignored_file(scratch, work):
    scratch.commit({".gitignore": "local.cfg\ndeps/\n"})
    scratch.configure(
        setup="mkdir -p deps", check="test ! -f a.txt || ls local.cfg || ls deps/*.cfg"
    )
    scratch.agent(f"{work}; work")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert scratch.git("rev-parse", "baton/job") == scratch.git("rev-parse", "main")
    assert scratch.turns() == ["a.1", "a.2", "a.3"]


def test_a_check_cannot_pass_by_what_its_first_run_left_behind(scratch):
    scratch.agent("work")
    scratch.plan(task("a", checks=["test -f stamp || { touch stamp; false; }"]))
    scratch.run(code=1)


def test_a_rename_and_a_new_caller_that_each_pass_alone(scratch):
    scratch.commit({"lib.sh": "old() { :; }\n", "use-1.sh": "old\n"})
    check = "set -e; . ./lib.sh; for each in use-*.sh; do . ./$each; done"
    scratch.configure(check=check)
    scratch.agent("""signal $T; await rename; await call
      case $T.$N in call.1) echo old > use-2.sh ;; *) sed -i s/old/new/ *.sh ;; esac; ok""")
    scratch.plan(task("rename"), task("call"))
    scratch.run()
    assert len(scratch.turns()) == 3
    assert scratch.show("use-2.sh") == "new"
    for commit in scratch.git("reflog", "--format=%H", "baton/job").split():
        assert (
            len({scratch.show(name, commit)[:3] for name in scratch.files(commit) - {"README.md"}})
            == 1
        )


def test_a_repair_that_leaves_conflict_markers(scratch):
    scratch.agent("signal $T; await a; await b; [ $N != 1 ] || echo $T > README.md; ok")
    scratch.plan(task("a"), task("b"))
    scratch.run(code=1)
    assert scratch.show("README.md") in ("a", "b")
    assert "conflict markers" in scratch.json("inbox")[0]["question"]


def test_a_planner_that_drops_every_task_and_gives_up(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;;
      root.2) remove_task a; handoff blocked ;;
      *) echo half > a.txt; handoff blocked ;;
    esac""")
    assert "Dropped:\n  a" in scratch.kickoff(code=1).stderr
    assert scratch.files() == {"README.md"}


def test_a_check_that_fails_one_time_in_five_blames_nobody(scratch):
    flaky = 'echo >> "$NOTES/runs"; test $(( $(wc -l < "$NOTES/runs") % 5 )) != 1'
    scratch.configure(check=flaky, max_parallel_checks=1)
    scratch.plan(*(task(f"t{n}") for n in range(8)))
    scratch.run()
    assert len(scratch.turns()) == 8
    assert "flaky" in scratch.attention()
    assert "fails on the base" not in scratch.attention()


def test_a_check_that_hangs_times_out(scratch):
    scratch.configure(check_timeout="1s")
    scratch.agent("if [ $N = 1 ]; then touch hang; ok; else rm hang; handoff blocked; fi")
    scratch.plan(task("a", checks=["test ! -f hang || sleep 600"]))
    scratch.run(code=1)
    assert "timed out after 1 s" in scratch.prompt("a.2")
    assert not scratch.processes(lambda command: command[:1] == ["sleep"])
