"""The result has one commit for each task or round, and merges only for other people's commits."""

import pytest

from tests.gates.test_content import KEY
from tests.harness import eventually, task

TOGETHER = "signal $T; await a; await b"


def line(scratch, ref="main..baton/job"):
    """Each commit's task, oldest first. A merge has a + before it."""
    shape = "--format=%(trailers:key=Baton-Task,valueonly,separator=) %P"
    rows = scratch.git("log", "--reverse", "--first-parent", shape, ref).split("\n")
    return ["+" * (row.count(" ") > 1) + row.partition(" ")[0] for row in rows if row]


def landed(scratch, path, ref="baton/job"):
    """A shell command that waits until a file has landed."""
    return f"until git --git-dir={scratch.repo}/.git cat-file -e {ref}:{path}; do sleep 0.05; done"


def ever_had(scratch, ref="baton/job"):
    return set(scratch.git("log", "-m", "--format=", "--name-only", ref).split())


def test_turns_and_an_agents_commits_stay_on_its_branch(scratch):
    scratch.configure(check="test ! -e bad")
    scratch.agent(f"""{TOGETHER}; case $T.$N in
      b.1) for f in one bad; do touch $f; git add -A; git commit -qm "Own $f"; done ;;
      b.2) rm bad ;; c.1) ok; exit ;;
    esac; work""")
    scratch.plan(task("a"), task("b"), task("c"))
    scratch.run()
    assert sorted(line(scratch)) == ["a", "b"]
    assert ever_had(scratch) == {"README.md", "a.txt", "b.txt", "one"}
    assert {"Own one", "Own bad"} < set(scratch.git("log", "--format=%s", "orch/job/b").split("\n"))
    assert {"orch/job/a", "orch/job/b"} <= set(scratch.json("clean", "job")[0]["branches"])
    assert "Own bad" in scratch.git("log", "--glob=refs/baton/job/*")


def test_bisect_and_cherry_pick_work_on_a_result(scratch):
    scratch.agent("signal $T; await d; work")
    scratch.plan(*map(task, "abcd"))
    scratch.run()
    scratch.git("bisect", "start", "baton/job", "main")
    scratch.git("bisect", "run", "test", "!", "-e", "c.txt")
    culprit = scratch.git("rev-parse", "refs/bisect/bad")
    scratch.git("bisect", "reset")
    assert line(scratch, f"{culprit}^!") == ["c"]
    scratch.git("cherry-pick", culprit)
    assert scratch.files("main") == {"README.md", "c.txt"}


def test_a_dependencys_file_stays_deleted_after_a_soft_reset(scratch):
    scratch.agent("""[ $T = b ] && rm a.txt && git reset -q --soft main && git commit -qam B
      work""")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.files() == {"README.md", "b.txt"}


def test_a_refused_file_is_not_reachable_from_the_result(scratch):
    scratch.agent("case $N in 1) echo key > local.key ;; *) rm local.key ;; esac; work")
    scratch.plan(task("a", pathsForbidden=["*.key"]))
    scratch.run()
    assert (ever_had(scratch), line(scratch)) == ({"README.md", "a.txt"}, ["a"])


def test_a_task_that_carries_on_from_anothers_branch_lands_none_of_its_turns(scratch):
    scratch.agent("""case $T in a) touch local.key half; handoff partial ;;
      *) rm local.key; work ;; esac""")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.plan(task("b", startingRef="orch/job/a"))
    scratch.run()
    assert (ever_had(scratch), line(scratch)) == ({"README.md", "half", "b.txt"}, ["b"])


def test_work_that_begins_on_a_landed_tasks_branch_can_undo_that_task(scratch):
    scratch.agent(f"""case $T in
      a) {landed(scratch, "first.txt")} ;; b) rm a.txt ;;
    esac; work""")
    scratch.plan(task("first"), task("a"), task("b", startingRef="orch/job/a", dependsOn=["a"]))
    scratch.run()
    assert scratch.files() == {"README.md", "first.txt", "b.txt"}
    assert line(scratch) == ["first", "a", "b"]


def test_the_users_branch_that_a_task_starts_from_keeps_its_commits(scratch):
    scratch.git("switch", "-qc", "feature")
    mine = scratch.commit({"mine.txt": "x"})
    scratch.git("switch", "-q", "main")
    scratch.plan(task("a"), task("b", startingRef="feature", dependsOn=["a"]))
    scratch.run()
    assert line(scratch) == ["a", "+b", "b"]
    assert scratch.git("rev-parse", "baton/job~^2") == mine
    assert scratch.git("diff", "--name-only", "baton/job^!") == "b.txt"


def test_paths_bind_what_a_task_does_to_the_users_branch_that_it_starts_from(scratch):
    scratch.git("switch", "-qc", "feature")
    scratch.commit({"mine.txt": "x"})
    scratch.git("switch", "-q", "main")
    scratch.agent("case $N in 1) rm mine.txt ;; *) printf x > mine.txt ;; esac; work")
    scratch.plan(task("a", startingRef="feature", pathsAllowed=["a.txt"]))
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "mine.txt"}
    assert "mine.txt is outside the allowed paths" in scratch.prompt("a.2")


def test_a_conflict_that_is_repaired_makes_no_merge(scratch):
    scratch.agent(f"""case $T.$N in
      b.1) {landed(scratch, "a.txt")}; echo b > README.md ;;
      a.1) echo a > README.md ;; *) echo both > README.md ;;
    esac; work""")
    scratch.plan(task("a"), task("b"))
    scratch.run()
    assert (line(scratch), scratch.show("README.md")) == (["a", "b"], "both")


@pytest.mark.parametrize("conflict", [False, True])
def test_a_subplanners_tasks_each_keep_their_commit(scratch, conflict):
    scratch.agent(f"""case $T.$N in
      sub.1) add_tasks '[{{"name": "x"}}, {{"name": "y", "dependsOn": ["x"]}}]'; ok; exit ;;
      sub.*) ok; exit ;; sync-*) echo both > README.md; ok; exit ;;
      a.1) await x; echo a > README.md ;;
      x.1) signal x; {landed(scratch, "a.txt")}; {"echo x > README.md" if conflict else ":"} ;;
    esac; work""")
    scratch.plan(task("a"), task("sub", type="subplanner"))
    scratch.run()
    assert line(scratch) == ["a", "sub/x", "sub/y"]
    assert scratch.show("README.md", "baton/job~") == ("both" if conflict else "a")
    assert scratch.files() == {"README.md", "a.txt", "x.txt", "y.txt"}


def test_each_round_of_a_line_is_one_commit(scratch):
    scratch.agent("""echo $T.$N > $BATON_LINE.txt; git add -A; git commit -qm Own
      returns autopilot complete""")
    nodes = 'end_node = "two"\nnodes.one = {task = "1", next_on_done = "two"}\n'
    nodes += 'nodes.two.task = "2"\n'
    scratch.board(f"[lines.x]\n{nodes}[lines.y]\n{nodes}")
    scratch.run()
    assert sorted(line(scratch)) == ["x/one", "x/two", "y/one", "y/two"]


def test_sync_makes_the_one_merge_and_diff_leaves_out_what_it_brought(scratch):
    scratch.plan(task("a"))
    scratch.run()
    theirs = scratch.commit({"teammate.txt": "x"})
    scratch.baton("sync", "job")
    scratch.run()
    assert line(scratch) == ["a", "+sync-1"]
    assert scratch.git("rev-parse", "baton/job^2") == theirs
    scratch.commit({"later.txt": "x"})
    assert scratch.baton("diff", "job").stdout.strip() == scratch.git("diff", "main...baton/job")


@pytest.mark.parametrize("has_landed", [True, False])
@pytest.mark.parametrize(
    "drop", [("reset", "--keep", "main~2"), ("rebase", "--onto", "main~2", "main~")]
)
def test_a_commit_that_is_dropped_from_the_base_does_not_come_back(scratch, drop, has_landed):
    scratch.commit({"leaked.key": "x"})
    scratch.commit({"later.txt": "x"})
    scratch.agent("[ $T = b ] && signal b && await go; work")
    scratch.plan(*[task("a")] * has_landed, task("b", dependsOn=["a"] * has_landed))
    engine = scratch.start()
    scratch.await_signal("b")
    scratch.git(*drop)
    scratch.baton("sync", "job")
    eventually(lambda: scratch.tasks()["sync-1"]["phase"] == "done")
    scratch.signal("go")
    assert engine.wait() == 0
    own = {"a.txt", "b.txt"} if has_landed else {"b.txt"}
    assert ever_had(scratch) == scratch.files() == scratch.files("main") | own
    assert line(scratch) == ["a" if has_landed else "sync-1", "b"]
    assert scratch.baton("sync", "job").returncode == 0
    assert "sync-2" not in scratch.tasks()


def test_a_result_that_was_pushed_is_not_replayed_on_a_rewritten_base(scratch):
    scratch.commit({"leaked.key": "x"})
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("init", "-q", "--bare", str(scratch.root / "remote"))
    scratch.git("remote", "add", "origin", str(scratch.root / "remote"))
    scratch.git("push", "-q", "origin", "baton/job")
    scratch.git("reset", "--keep", "main~")
    assert "has been rewritten" in scratch.baton("sync", "job", code=2).stderr
    scratch.git("push", "-q", "origin", ":baton/job")
    scratch.baton("sync", "job")
    scratch.run()
    assert ever_had(scratch) == {"README.md", "a.txt"}


def test_a_result_that_the_user_has_rebased_off_its_base_is_not_merged_with_that_base(scratch):
    scratch.commit({"leaked.key": "x"})
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("rebase", "-q", "--onto", "main~", "main", "baton/job")
    scratch.git("switch", "-qC", "main", "main~")
    scratch.run(code=1)
    assert "baton sync job" in scratch.json("inbox")[0]["question"]
    scratch.baton("sync", "job")
    scratch.run()
    assert ever_had(scratch) == {"README.md", "a.txt"}


def test_the_diff_of_a_task_that_merges_others_is_its_own_change(scratch):
    scratch.agent(f"[ $T = merge-z ] || {{ {TOGETHER}; }}; work")
    joined = task("merge-z", startingRef="main", dependsOn=["a", "b"])
    scratch.plan(task("a"), task("b"), joined)
    scratch.run()
    assert scratch.baton("diff", "job", "merge-z").stdout.strip() == scratch.git(
        "diff", "baton/job^!"
    )


def test_a_branch_of_the_users_on_a_tasks_turns_does_not_get_them_past_the_gates(scratch):
    scratch.agent(f"case $T.$N in a.*) echo {KEY} > leak ;; b.2) rm leak ;; esac; work")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.git("branch", "look", "orch/job/a")
    scratch.plan(task("a"), task("b", startingRef="orch/job/a"))
    scratch.run(code=1)
    assert ever_had(scratch) == {"README.md", "a.txt", "b.txt"}


def test_a_commit_on_the_result_as_it_was_before_a_rewrite_brings_nothing_back(scratch):
    scratch.commit({"leaked.key": "x"})
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("reset", "--keep", "main~")
    scratch.git("switch", "-q", "baton/job")
    scratch.baton("sync", "job")
    scratch.commit({"mine.txt": "x"}, "Mine")
    scratch.git("switch", "-q", "main")
    scratch.run()
    assert ever_had(scratch) == {"README.md", "a.txt", "mine.txt"}
    assert scratch.git("log", "--format=%s", "main..baton/job").split("\n") == ["Mine", "Do a"]


def test_a_dropped_key_that_a_repair_of_the_sync_keeps_is_refused(scratch):
    scratch.commit({"settings": "one\n"})
    scratch.commit({"settings": f"one\n{KEY}\n"})
    scratch.agent("""case $T.$N in
      a.1) echo two >> settings ;; *.1) sed -i '/^[<=>|]/d' settings ;; *) sed -i /_/d settings ;;
    esac; ok""")
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("reset", "--keep", "main~")
    scratch.baton("sync", "job")
    scratch.run()
    assert scratch.show("settings") == "one\ntwo"
    assert KEY not in scratch.git("log", "-p", "baton/job")


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_rewrite_of_the_base_that_is_undone_is_undone_in_the_result(scratch, is_replaced):
    before = scratch.commit({"feature.txt": "x"})
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("reset", "--keep", "main~")
    if is_replaced:
        scratch.commit({"other.txt": "x"})
    scratch.baton("sync", "job")
    scratch.git("reset", "--keep", before)
    scratch.baton("sync", "job")
    scratch.run()
    assert scratch.files() == {"README.md", "feature.txt", "a.txt"}
    assert line(scratch) == ["a"]
