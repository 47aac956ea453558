"""A board that runs for ever does not fill the disk."""

import time
from contextlib import closing

from baton import Project
from baton.git import pruning
from baton.git.merge import Ancestry
from baton.git.repository import Repository
from baton.model.records import RoundRecord
from baton.model.run import Notice
from baton.rules import forgetting
from baton.store.database import Store


def test_old_rounds_lose_their_files_and_then_their_history_but_a_waiting_report_stays(scratch):
    scratch.configure(keep_rounds=1, sandbox="off")
    scratch.agent("""echo $N > ${BATON_LINE:-$T}.txt
    case $BATON_ROLE.$N in
      subplanner.[13]) add_tasks '[{"name": "leaf"}]'; exit ;;
      subplanner.*) ok; exit ;;
    esac
    case $T.$N in
      leaf.*) ok ;;
      twice.1) returns autopilot partial ;;
      busy.2) sed -i '0,/Risk.*/s//Risk: my own words/' $NOTES/../repo/.orchestrate/job/memory/*
        returns autopilot partial ;;
      early.*) returns autopilot complete none 'Completed: the early work' ;;
      busy.21) returns autopilot complete ;;
      busy.*) returns autopilot partial ;;
      *) returns autopilot complete ;;
    esac""")
    scratch.board("""
    [lines.x]
    end_node = "busy"
    nodes.tree = {task = "Go", tree = true, next_on_done = "twice"}
    nodes.twice = {task = "Go", next_on_partial = "tree", next_on_done = "busy"}
    nodes.busy = {task = "Go", after = ["y/early"]}
    [lines.y]
    end_node = "late"
    nodes.early = {task = "Go", next_on_done = "late"}
    nodes.late = {task = "Go", after = ["x/busy"]}
    """)
    scratch.run()
    assert "the early work" in scratch.prompt("late.1")
    assert len(list((scratch.repo / ".git/baton/job/jobs").iterdir())) <= 6
    assert len(list((scratch.workspace() / "handoffs").iterdir())) <= 8
    assert len(Project(scratch.repo).open("job").history(RoundRecord)) == 20
    assert "x: " in scratch.baton("review", "job").stdout
    assert scratch.git("rev-list", "--count", "main..baton/job") == "25"
    memory = "".join(day.read_text() for day in scratch.workspace().glob("memory/*"))
    assert memory.count("<!-- baton") == 21 and "my own words" in memory
    assert "leaf" not in (scratch.workspace() / "attention.log").read_text()
    # The first tree has gone, with its tasks, branches and workspace. The second has a report.
    names = [each["name"] for each in scratch.json("status", "job")["tasks"]]
    assert sorted(names) == ["leaf", "x", "x-4", "y"]
    assert len(list(scratch.workspace().parent.iterdir())) == 2
    assert "x-0" not in scratch.git("for-each-ref") and "leaf.txt" in scratch.files()

    with closing(Store.open(scratch.repo / ".git/baton/job/store.db")) as store:
        state = store.load()
    for notice in (
        Notice("checks", "red"),
        Notice("flaky", "a"),
        Notice("tests changed", "b", "x"),
    ):
        state.notice(notice)
    old = [*state.records]
    state.notice(Notice("flaky", "new", "x"))
    forgetting.forget_notices(state, old)
    assert [each.text for each in state.notices.values()] == ["red", "new"]


def test_old_landings_lose_their_refs_unless_work_hangs_on_them(scratch):
    repo, private = Repository.discover(scratch.repo), "refs/baton/job"
    ancestry, tip, tree = Ancestry(repo, private), scratch.git("rev-parse", "HEAD"), "HEAD^{tree}"

    def commit(name, parent):
        return repo.commit(tree, [parent], name, sign=False)

    def land(work, onto):
        ancestry.record(landed := commit("landed", onto), tree, [onto, work])
        scratch.git("update-ref", f"{private}/kept/{work}", work)
        return landed

    tip = land(commit("forgotten", tip), tip)
    # The user has a branch from the first turn of a subplanner's worker.
    first = commit("first turn", tip)
    scratch.git("branch", "mine", mine := commit("mine", first))
    inner = land(commit("second turn", first), tip)
    tip = outer = land(inner, commit("between", tip))
    land(unlanded := commit("only tried", tip), tip)
    tip = land(commit("later", tip), commit("beside", tip))

    def left():
        return set(scratch.git("for-each-ref", "--format=%(refname:lstrip=3)", private).split())

    everything = left()
    pruning.forget_landings(ancestry, tip, time.time() - 3600)
    assert left() == everything
    pruning.forget_landings(ancestry, tip, time.time() + 3600)
    assert left() == {f"landed/{inner}", f"landed/{outer}", f"kept/{unlanded}"}
    assert ancestry.git.merge_base(tip, mine) == first
