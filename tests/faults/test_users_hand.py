"""The user moves a branch of Baton's, and neither that work nor Baton's is lost."""

import re

import pytest

from tests.harness import eventually, task, verifier

RETRY, ACCEPT = ([{"task": "a", "action": action}] for action in ("retry", "accept"))


def commit_on(scratch, branch, name, *, stay=False):
    scratch.git("checkout", "-q", branch)
    scratch.commit({name: "mine"})
    if not stay:
        scratch.git("checkout", "-q", "main")


@pytest.fixture
def last_task_running(scratch):
    """`a` has landed. `b` will change nothing, so no landing is left to look at the branch."""
    scratch.configure(check="test ! -e bad")
    scratch.agent("case $T in a) work ;; b) signal b; await go; ok ;; *) rm bad; ok ;; esac")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    engine = scratch.start()
    scratch.await_signal("b")
    return engine


def test_a_late_commit_on_the_result_branch_is_checked_before_done(scratch, last_task_running):
    commit_on(scratch, "baton/job", "bad")
    scratch.signal("go")
    assert last_task_running.wait() == 0
    assert scratch.files() == {"README.md", "a.txt"}


@pytest.mark.parametrize("move", [("-D", "baton/job"), ("-f", "baton/job", "main")])
def test_a_result_branch_that_was_taken_back_is_restored(scratch, last_task_running, move):
    scratch.git("branch", *move)
    scratch.signal("go")
    assert last_task_running.wait() == 0
    assert "a.txt" in scratch.files()


@pytest.mark.parametrize("route", ["answer", "plan", "paths"])
def test_a_fix_on_a_stuck_tasks_branch_lands_however_it_is_let_through(scratch, route):
    scratch.plan(task("a", pathsAllowed=["src"]))
    scratch.run(code=1)
    commit_on(scratch, "orch/job/a", "fix.txt")
    if route == "answer":
        scratch.baton("answer", "job", "q1", "Accept.")
    elif route == "plan":
        scratch.plan(task("a", pathsAllowed=["src"]), decisions=ACCEPT)
    else:
        scratch.plan(task("a", pathsAllowed=["*.txt"]))
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "fix.txt"}


def test_a_retry_and_a_fix_that_were_made_side_by_side_both_land(scratch):
    scratch.agent("echo x > turn$N.txt; handoff partial")
    scratch.plan(task("a"))
    scratch.run(code=1)
    commit_on(scratch, "orch/job/a", "first.txt", stay=True)
    scratch.plan(task("a"), decisions=RETRY)
    scratch.run(code=1)
    commit_on(scratch, "orch/job/a", "second.txt")
    scratch.baton("accept", "job", "a")
    scratch.run()
    assert scratch.files() == {"README.md", "turn1.txt", "turn2.txt", "first.txt", "second.txt"}


@pytest.mark.parametrize("command", ["respawn", "accept"])
def test_a_fix_on_a_stuck_subplanners_branch_lands(scratch, command):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}]' ;; sub.2) handoff partial ;; sub.*) ok ;; *) work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    scratch.run(code=1)
    commit_on(scratch, "orch/job/sub", "fix.txt")
    scratch.baton(command, "job", "sub")
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "fix.txt"}


def test_the_result_branch_is_left_alone_while_the_user_rebases_it(scratch):
    scratch.agent("case $T in b) signal b; await go ;; esac; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    engine = scratch.start()
    scratch.await_signal("b")
    scratch.git("rebase", "--exec", "false", "main", "baton/job", check=False)
    scratch.signal("go")
    assert engine.wait() == 1
    scratch.git("rebase", "--continue")
    scratch.git("checkout", "-q", "main")
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "b.txt"}


def test_accepting_a_fix_overrules_the_verifier_too(scratch):
    scratch.agent("case $T in v) verdict verifier-failed ;; *) work ;; esac")
    scratch.plan(task("a"), verifier("v", "a"))
    scratch.run(code=1)
    commit_on(scratch, "orch/job/a", "fix.txt")
    turns = scratch.turns()
    scratch.baton("accept", "job", "a")
    scratch.run()
    assert ("fix.txt" in scratch.files(), scratch.turns()) == (True, turns)


def test_a_fix_on_a_subplanners_branch_that_is_behind_joins_what_has_landed(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "a"}, {"name": "b", "dependsOn": ["a"]}]' ;;
      sub.*) handoff partial ;; b.1) signal b; await go; work ;; *) work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    engine = scratch.start()
    scratch.await_signal("b")
    scratch.git("checkout", "-q", "orch/job/sub")
    scratch.signal("go")
    assert engine.wait() == 1
    commit_on(scratch, "orch/job/sub", "fix.txt")
    scratch.baton("accept", "job", "sub")
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "b.txt", "fix.txt"}


def test_a_fix_on_a_blocked_lines_branch_reaches_its_next_round(scratch):
    scratch.agent("[ -e fix.txt ] && returns autopilot complete || returns blocked blocked")
    scratch.board('[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n')
    scratch.run(code=1)
    commit_on(scratch, "orch/job/x", "fix.txt")
    scratch.baton("answer", "job", "q1", "Mended.")
    scratch.run()
    assert "fix.txt" in scratch.files()


@pytest.mark.parametrize("stay", [False, True])
def test_a_commit_on_the_branch_of_a_running_task_is_taken_up(scratch, stay):
    scratch.configure(check="test ! -e bad")
    scratch.agent("case $N in 1) touch bad ;; *) signal a; await go; rm bad ;; esac; work")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("a")
    commit_on(scratch, "orch/job/a", "fix.txt", stay=stay)
    mine = scratch.git("rev-parse", "orch/job/a")
    scratch.signal("go")
    assert engine.wait() == 0
    assert scratch.files() == {"README.md", "a.txt", "fix.txt"}
    assert mine in scratch.git("rev-list", "orch/job/a")


@pytest.mark.parametrize(
    ("group", "change", "code", "files"),
    [
        ({}, "late.txt", 0, {"a.txt", "late.txt"}),
        ({}, "amend", 0, {"renamed.txt"}),
        ({}, "bad", 1, {"a.txt"}),
        ({"group": "g"}, "late.txt", 0, {"a.txt", "late.txt", "too.txt"}),
    ],
)
def test_a_commit_that_comes_while_its_task_is_in_the_gates_meets_them_next(
    scratch, group, change, code, files
):
    scratch.configure(check="test ! -e bad")
    scratch.agent("case $T in v) signal v; await go; verdict unit-test-verified ;; *) work ;; esac")
    scratch.plan(task("a", **group), task("b", **group), verifier("v", "a"))
    engine = scratch.start()
    scratch.await_signal("v")
    scratch.git("checkout", "-q", "orch/job/a")
    if change == "amend":
        scratch.git("mv", "a.txt", "renamed.txt")
        scratch.git("commit", "-q", "--amend", "--no-edit")
    else:
        scratch.commit({change: "mine"}, "My own")
    if group:
        eventually(lambda: scratch.git("cat-file", "-p", "orch/job/b:b.txt", check=False))
        scratch.git("checkout", "-q", "orch/job/b")
        scratch.commit({"too.txt": "mine"}, "My own")
    scratch.git("checkout", "-q", "main")
    scratch.signal("go")
    assert engine.wait() == code
    assert scratch.files() == {"README.md", "b.txt", *files}
    assert sorted(scratch.turns()) == ["a.1", "b.1", "v.1"]
    assert ("My own" in scratch.git("log", "--format=%s", "baton/job")) == (change == "late.txt")


def test_a_clash_with_a_running_turn_that_leaves_no_markers_goes_back(scratch):
    scratch.commit({"logo": "\0old"})
    scratch.configure(check="test ! -e bad")
    scratch.agent("""case $N in
      1) touch bad ;; 2) signal a; await go; rm bad; printf '\\0agent' > logo ;;
    esac; ok""")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("a")
    commit_on(scratch, "orch/job/a", "logo")
    mine = scratch.git("rev-parse", "orch/job/a")
    scratch.signal("go")
    assert engine.wait() == 0
    assert f"{mine} conflicts with its turn in logo" in scratch.prompt("a.3")


@pytest.fixture
def stuck_with_a_clash(scratch):
    """The user was on the task's branch during its second turn, and both changed a binary file."""
    scratch.commit({"logo": "\0old"})
    scratch.agent("""case $N in
      1) touch a; handoff partial ;; 2) printf '\\0agent' > logo; handoff partial ;; *) ok ;;
    esac""")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.git("checkout", "-q", "orch/job/a")
    scratch.plan(task("a"), decisions=RETRY)
    scratch.run(code=1)
    commit_on(scratch, "orch/job/a", "logo")


def test_a_retry_is_told_of_a_clash_with_the_users_fix(scratch, stuck_with_a_clash):
    scratch.baton("respawn", "job", "a")
    scratch.run()
    assert "logo" in scratch.prompt("a.3").partition("these files conflict")[2]


def test_accepting_does_not_override_a_fix_that_clashes(scratch, stuck_with_a_clash):
    scratch.baton("accept", "job", "a")
    said = scratch.run(code=1).stdout
    assert "conflict with its work in logo" in said
    scratch.git("checkout", "-q", "orch/job/a")
    scratch.git("merge", "-Xours", re.search(r"Merge (\w+) into that branch", said)[1])
    scratch.git("checkout", "-q", "main")
    scratch.baton("accept", "job", "a")
    scratch.run()
    assert scratch.show("logo") == "mine"


@pytest.mark.parametrize("repaired", [False, True])
def test_a_dead_turns_commit_that_the_user_only_looks_at_is_not_theirs(scratch, repaired):
    scratch.configure(check="test ! -e bad")
    scratch.agent(f"""case $T.$N in
      m.1) touch junk; exit 1 ;; m.2) signal m; await go; rm junk ;;
      n.1) touch n.txt {"bad" * repaired} ;; *) rm bad ;;
    esac; returns autopilot complete""")
    scratch.board("""[lines.x]
      end_node = "n"
      nodes = {m = {task = "Work.", next_on_done = "n"}, n = {task = "Work."}}""")
    engine = scratch.start()
    scratch.await_signal("m")
    scratch.git("checkout", "-q", "orch/job/x")
    scratch.signal("go")
    assert engine.wait() == 0
    assert scratch.files() == {"README.md", "n.txt"}


def test_an_amendment_that_keeps_batons_trailers_is_still_the_users(scratch):
    scratch.configure(check="test ! -e bad")
    scratch.agent("""case $T.$N in
      a.1) touch bad; work ;; a.2) signal a; await go; rm bad; ok ;;
      v.*) signal v; await on; verdict unit-test-verified ;;
    esac""")
    scratch.plan(task("a"), verifier("v", "a"))
    engine = scratch.start()
    scratch.await_signal("a")
    scratch.git("checkout", "-q", "orch/job/a")
    scratch.signal("go")
    scratch.await_signal("v")
    scratch.git("mv", "bad", "mine.txt")
    scratch.write({"mine.txt": "mine"})
    scratch.git("commit", "-qa", "--amend", "--no-edit")
    scratch.signal("on")
    assert engine.wait() == 0
    assert scratch.files() == {"README.md", "a.txt", "mine.txt"}
