"""Whatever an agent does with git, its work lands and nobody else's is undone."""

import pytest

from tests.harness import task


def run(scratch, script, code=0):
    scratch.agent(script)
    scratch.plan(task("a"))
    return scratch.run(code=code)


@pytest.mark.parametrize("habit", ["git reset -q --hard HEAD~1", "git checkout -q HEAD~1"])
def test_going_back_in_history_lands_the_files_that_are_left(scratch, habit):
    scratch.commit({"recent.txt": "x"})
    run(scratch, f"{habit}; work")
    assert scratch.files() == {"README.md", "a.txt"}


def test_amending_the_starting_commit_can_delete_its_file(scratch):
    scratch.commit({"recent.txt": "x", "other.txt": "x"})
    run(scratch, "git rm -q recent.txt; git commit -q --amend --no-edit; ok")
    assert scratch.files() == {"README.md", "other.txt"}


@pytest.mark.parametrize(
    "habit",
    [
        "git stash -q",
        "git checkout -qb side; git commit -qm Side; git checkout -q orch/job/a",
        "git rm -q --cached a.txt; git worktree add -q .trees/one; mv a.txt .trees/one",
        "git worktree add -q --detach two; mv a.txt two; git reset -q; cd two; git add .; "
        "git commit -qm Aside",
    ],
)
def test_work_left_off_the_branch_is_sent_back(scratch, habit):
    run(
        scratch,
        f"""if [ $N = 1 ]; then echo x > a.txt; git add a.txt; {habit}
        else git checkout -q "$(grep -oE '[0-9a-f]{{40}}' $NOTES/prompt.a.2 | head -1)" -- a.txt
        fi; ok""",
    )
    assert (scratch.show("a.txt"), scratch.turns()) == ("x", ["a.1", "a.2"])


def test_a_file_can_become_a_folder(scratch):
    run(scratch, "rm README.md; mkdir README.md; echo x > README.md/part; ok")
    assert scratch.files() == {"README.md/part"}


def test_a_new_git_folder_deletes_no_tracked_file(scratch):
    scratch.commit({"kept.log": "x"})
    scratch.commit({".gitignore": "*.log\n"})
    run(scratch, "rm -rf .git; git init -q; work; git add a.txt")
    assert scratch.files() == {"README.md", ".gitignore", "kept.log", "a.txt"}


def test_a_worktree_inside_the_checkout_does_not_land(scratch):
    run(scratch, "git worktree add -q -b aside copy; work")
    assert scratch.files() == {"README.md", "a.txt"}


@pytest.mark.parametrize("place", [".trees/one", "$NOTES/elsewhere"])
def test_edits_in_any_worktree_are_kept_and_pointed_out_once(scratch, place):
    scratch.commit({".gitignore": ".trees/\n"})
    run(scratch, f"[ $N = 1 ] && git worktree add -q {place} && echo idea > {place}/draft; work")
    assert (scratch.files(), scratch.turns()) == (
        {"README.md", ".gitignore", "a.txt"},
        ["a.1", "a.2"],
    )
    [kept] = scratch.git("for-each-ref", "--format=%(objectname)", "refs/baton/job/kept").split()
    assert scratch.show("draft", kept) == "idea"
    assert kept in scratch.prompt("a.2")


def test_a_stash_that_was_applied_costs_no_turn(scratch):
    run(scratch, "echo more >> README.md; git stash -q; git stash apply -q; work")
    assert scratch.turns() == ["a.1"]


def test_a_stash_of_what_setup_changed_costs_no_turn(scratch):
    scratch.configure(setup="echo touched >> README.md")
    run(scratch, "git stash -q; work")
    assert scratch.turns() == ["a.1"]


def test_a_new_file_that_is_left_in_a_stash_is_pointed_out_once(scratch):
    run(scratch, "touch new.txt; git stash -qu; work")
    assert scratch.turns() == ["a.1", "a.2"]


def test_a_task_that_only_ever_stashes_its_work_does_not_pass_for_no_change(scratch):
    run(scratch, "touch new.txt; git stash -qu; ok", code=1)
    assert scratch.tasks()["a"]["phase"] == "stuck"


def test_what_a_sparse_checkout_hides_is_not_deleted(scratch):
    scratch.commit({"one/file": "x", "two/file": "x"})
    run(scratch, "git sparse-checkout set one; work")
    assert scratch.files() == {"README.md", "one/file", "two/file", "a.txt"}


def test_an_agent_cannot_bring_in_a_branch_that_the_run_is_not_based_on(scratch):
    scratch.git("branch", "release")
    scratch.commit({"unreleased.txt": "x"})
    scratch.git("checkout", "-q", "release")
    run(scratch, "git checkout -qb fix origin/main || exit; work")
    assert scratch.files() == {"README.md", "a.txt"}


def test_tags_and_the_base_branch_are_there_for_agents_and_checks(scratch):
    scratch.git("tag", "-am", "One", "v1")
    scratch.configure(check="git describe && git diff main")
    said = run(scratch, "git describe > a.txt; git add a.txt; git commit -qm A; ok").stderr
    assert (scratch.show("a.txt"), scratch.turns()) == ("v1", ["a.1"])
    assert "fails on the base" not in said


@pytest.mark.parametrize("then", [":", "git commit -qm Modes"])
@pytest.mark.parametrize("filemode", ["true", "false"])
def test_a_mode_that_was_set_only_in_the_index_lands(scratch, then, filemode):
    scratch.write({"was.sh": "x"})
    (scratch.repo / "was.sh").chmod(0o755)
    scratch.commit({"was.sh": "x", "old.sh": "x", "disk.sh": "x"})
    scratch.git("config", "core.filemode", filemode)
    run(
        scratch,
        f"""echo x > new.sh; git add --chmod=+x new.sh; git update-index --chmod=+x old.sh
        git update-index --chmod=-x was.sh; chmod +x disk.sh; {then}; ok""",
    )
    rows = map(str.split, scratch.git("ls-tree", "baton/job").splitlines())
    on_disk = {"disk.sh"} if filemode == "true" else set()
    assert {row[3] for row in rows if row[0] == "100755"} == {"new.sh", "old.sh", *on_disk}


def test_an_agent_can_commit_what_setup_refreshed(scratch):
    scratch.commit({"deps.lock": "stale"})
    scratch.configure(setup="echo fresh > deps.lock")
    run(scratch, "git commit -qam Refresh; ok")
    assert scratch.show("deps.lock") == "fresh"


def test_renaming_a_file_that_has_conflict_markers_adds_none(scratch):
    scratch.commit({"fixture": "<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n"})
    run(scratch, "git mv fixture moved; ok")
    assert scratch.turns() == ["a.1"]


def test_accepting_from_the_inbox_takes_the_users_amended_fix(scratch):
    run(scratch, "echo broken > a.txt; handoff partial", code=1)
    scratch.git("checkout", "-q", "orch/job/a")
    scratch.write({"a.txt": "mended"})
    scratch.git("commit", "-qa", "--amend", "--no-edit")
    scratch.git("checkout", "-q", "main")
    scratch.baton("answer", "job", "q1", "accept")
    scratch.run()
    assert scratch.show("a.txt") == "mended"
