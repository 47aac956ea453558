"""Gate 5: the result branch moves only to a tree that passes the check."""

import pytest

from tests.harness import eventually, task

NO_BAD = "! grep -rs --include='*.txt' bad ."
BOTH_START = "signal $T; await a; await b"


def states_of_the_result(scratch):
    return scratch.git("reflog", "--format=%H", "baton/job").split()


def test_a_clean_merge_starts_no_agent(scratch):
    scratch.commit({"shared.txt": "top\n1\n2\n3\n4\nend\n"})
    scratch.agent(
        f"{BOTH_START}; [ $T = a ] && sed -i s/top/a/ shared.txt || sed -i s/end/b/ shared.txt; ok"
    )
    scratch.plan(task("a"), task("b"))
    scratch.run()
    assert scratch.show("shared.txt") == "a\n1\n2\n3\n4\nb"
    assert len(scratch.turns()) == 2


@pytest.mark.parametrize("commits", ["true", "git commit -qam Resolved"])
def test_a_conflict_goes_back_to_its_author(scratch, commits):
    scratch.agent(f"""{BOTH_START}
      if [ $N = 1 ]; then echo $T > README.md
      else grep -v '^[<=>]' README.md | sort > both; mv both README.md; {commits}; fi; ok""")
    scratch.plan(task("a"), task("b"))
    scratch.run()
    (repair,) = (turn for turn in scratch.turns() if turn.endswith(".2"))
    assert "these files conflict" in scratch.prompt(repair)
    assert "`README.md`" in scratch.prompt(repair)
    assert scratch.show("README.md") == "a\nb"
    assert "<<<<<<<" not in scratch.git("log", "-p", "-m", "baton/job")


@pytest.mark.parametrize("bad", [None, "t17"])
def test_32_tasks_that_finish_together_land_in_batches(scratch, bad):
    scratch.configure(
        max_parallel=32, task_check="true", check=f'echo $BATON_TASK >> "$NOTES/checks"; {NO_BAD}'
    )
    scratch.agent(f"await go; if [ $T = '{bad}' ]; then echo bad > $T.txt; ok; else work; fi")
    scratch.plan(*(task(f"t{n}") for n in range(32)))
    engine = scratch.start("run", "job", "--exit-on-all-done")
    eventually(lambda: len(scratch.turns()) == 32, "all 32 to start at once")
    scratch.signal("go")
    assert engine.wait() == (1 if bad else 0)
    assert scratch.files() == {"README.md", *(f"t{n}.txt" for n in range(32))} - {f"{bad}.txt"}
    assert all(f"{bad}.txt" not in scratch.files(each) for each in states_of_the_result(scratch))
    if not bad:
        # The first run is the base's.
        assert len((scratch.notes / "checks").read_text().split()) - 1 <= 4


def test_a_base_that_starts_red_gates_from_its_first_pass(scratch):
    scratch.commit({"old.txt": "bad"})
    scratch.configure(check=NO_BAD)
    scratch.agent(
        "case $T in mend) rm old.txt; ok ;; spoil) echo bad > new.txt; ok ;; *) work ;; esac"
    )
    scratch.plan(task("a"), task("mend", dependsOn=["a"]), task("spoil", dependsOn=["mend"]))
    assert "fails on the base" in scratch.run(code=1).stderr
    assert scratch.files() == {"README.md", "a.txt"}


def test_a_tip_that_is_still_red_at_the_end_needs_a_decision(scratch):
    scratch.commit({"old.txt": "bad"})
    scratch.configure(check=NO_BAD)
    scratch.agent("case $T in fix-check-1) rm old.txt; ok ;; *) work ;; esac")
    scratch.plan(task("a"))
    scratch.run(code=1)
    (question,) = scratch.json("inbox")
    assert "old.txt:bad" in question["question"]
    scratch.baton("answer", "job", question["id"], "Delete the old file.")
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"setup": "echo no lock file; exit 3"}, "no lock file"), ({"check": "pytset"}, "pytset")],
)
def test_a_setup_or_check_that_cannot_run_on_the_base_exits_2(scratch, settings, cause):
    scratch.configure(**settings)
    scratch.plan(task("a"))
    assert cause in scratch.run(code=2).stderr
    scratch.agent("[ $T != root ] || await never; work")
    assert cause in scratch.kickoff("other: Go", code=2).stderr
    assert scratch.turns() in ([], ["root.1"])
    scratch.configure(check="true")
    scratch.run()


def test_a_result_branch_that_is_checked_out_catches_up_later(scratch):
    scratch.agent("[ $T = a ] || { signal waiting; await go; }; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    engine = scratch.start()
    scratch.await_signal("waiting")
    scratch.git("checkout", "-q", "baton/job")
    mine = scratch.commit({"mine.txt": "mine"})
    scratch.signal("go")
    assert engine.wait() == 1
    assert scratch.git("rev-parse", "HEAD") == mine
    assert scratch.git("status", "--porcelain", "-uno") == ""
    assert {"b.txt", "mine.txt"} <= scratch.files("refs/baton/job/tip")
    scratch.git("checkout", "-q", "main")
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "b.txt", "mine.txt"}
    assert len(scratch.turns()) == 2


def test_sync_brings_the_bases_new_commits_through_the_queue(scratch):
    scratch.configure(check=NO_BAD)
    scratch.agent("case $T in sync-*) echo mended > news.txt; ok ;; *) work ;; esac")
    scratch.plan(task("a"))
    scratch.run()
    assert "already has" in scratch.baton("sync", "job").stdout
    scratch.commit({"news.txt": "fine"})
    scratch.baton("sync", "job")
    assert (scratch.show("news.txt"), scratch.turns()) == ("fine", ["a.1"])
    scratch.commit({"news.txt": "bad"})
    scratch.baton("sync", "job")
    assert scratch.show("news.txt") == "mended"
    assert scratch.git("merge-base", "main", "baton/job") == scratch.git("rev-parse", "main")
