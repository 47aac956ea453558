"""A folder is deleted or renamed while an agent works."""

import shutil

import pytest

from tests.harness import eventually, task


@pytest.mark.parametrize("gone", ["cache", "checkout"])
def test_a_turn_whose_checkout_was_deleted_is_lost_and_retried(scratch, gone):
    scratch.configure(sandbox="off")
    scratch.agent("""here=$PWD; [ $N = 1 ] && { echo $here > $NOTES/here; signal a; await go; }
      mkdir -p $here; echo $N > $here/a.txt; ok""")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("a")
    checkout = (scratch.notes / "here").read_text().strip()
    shutil.rmtree(scratch.root / "home/.cache" if gone == "cache" else checkout)
    scratch.signal("go")
    assert engine.wait() == 0
    assert (scratch.files(), scratch.show("a.txt")) == ({"README.md", "a.txt"}, "2")
    assert "its checkout was deleted" in scratch.prompt("a.2")


@pytest.mark.parametrize("agent_ends", ["before the next run", "during it"])
def test_the_next_run_in_a_renamed_repository_collects_the_work(scratch, agent_ends):
    scratch.agent("touch own; git add own; git commit -qm Own; signal a; await go; work")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("a")
    old, scratch.repo = scratch.repo, scratch.repo.rename(scratch.root / "renamed")
    assert engine.wait() == 1
    said = (scratch.root / "background.log").read_text()
    assert "no longer at" in said and "Traceback" not in said
    if agent_ends == "before the next run":
        scratch.signal("go")
        eventually(lambda: not scratch.processes())
    engine = scratch.start()
    eventually(lambda: engine.poll() is not None or scratch.json("status", "job")["live"])
    scratch.signal("go")
    assert engine.wait() == 0
    assert (scratch.files(), scratch.turns()) == ({"README.md", "own", "a.txt"}, ["a.1"])
    assert "Own" in scratch.git("log", "--format=%s", "orch/job/a").split("\n")
    assert not old.exists()
