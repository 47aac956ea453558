"""A run keeps its settings until the user edits them, whatever git does to baton.toml."""

import signal

import pytest

from baton import Project
from tests.harness import eventually, task

STRICT = "test ! -e bad.txt"
KEPT = "job keeps its earlier settings"


def git_steps(scratch, script):
    for command in script.split(";"):
        scratch.git(*command.split())


def commit_settings(scratch, **settings):
    scratch.configure(**settings)
    git_steps(scratch, "add baton.toml; commit -qm Settings")


def begin(scratch):
    """Store the run and give it an engine for one step, which starts no agent."""
    scratch.plan(task("good"))
    scratch.run("--max-runtime-sec", "0", code=100)


def check_after(scratch, *flags):
    """The run's check once it has been run again, and whether Baton said that it kept it."""
    said = scratch.run("--max-runtime-sec", "0", *flags, code=None).stderr
    assert "error" not in said
    return stored_check(scratch), KEPT in said


def stored_check(scratch):
    with Project(scratch.repo).open("job").loaded() as (state, _):
        return state.run.config.check


def forget_the_copy(scratch):
    """Runs that the first release left have none."""
    (scratch.repo / ".git/baton/job/settings.json").unlink()


def test_a_failing_commit_does_not_land_after_ctrl_c_and_a_stash(scratch):
    scratch.configure(check=STRICT)
    scratch.agent("signal began; await go; work")
    scratch.plan(task("bad"))
    process = scratch.start()
    scratch.await_signal("began")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    scratch.git("stash", "-u")
    scratch.signal("go")
    said = scratch.run(code=1).stderr
    assert f"baton.toml is missing, so {KEPT}" in said and "--reload-config" in said
    assert "UNCHECKED" not in said
    assert "bad.txt" not in scratch.files()


@pytest.mark.parametrize("has_copy", [True, False])
def test_git_changes_nothing_and_the_user_still_can(scratch, has_copy):
    commit_settings(scratch, check="true")
    git_steps(scratch, "switch -qc other")
    commit_settings(scratch, check="echo other")
    git_steps(scratch, "switch -q main")
    scratch.configure(check=STRICT)
    begin(scratch)
    if not has_copy:
        forget_the_copy(scratch)
    for accident in ("stash -q", "switch -q other", "switch -q --detach", "rm -q baton.toml"):
        git_steps(scratch, accident)
        assert check_after(scratch) == (STRICT, True), accident
    scratch.configure(check="echo edited")
    assert check_after(scratch) == ("echo edited", False)


def test_edits_on_the_runs_own_branch_take_effect_and_resets_do_not(scratch):
    commit_settings(scratch, check="echo 1")
    begin(scratch)
    commit_settings(scratch, check="echo 2")
    assert check_after(scratch) == ("echo 2", False)
    scratch.configure(check="echo amended")
    git_steps(scratch, "commit -qa --amend --no-edit")
    assert check_after(scratch) == ("echo amended", False)
    scratch.configure(check="echo trial")
    assert check_after(scratch) == ("echo trial", False)
    scratch.configure(check="echo amended")
    assert check_after(scratch) == ("echo amended", False)
    git_steps(scratch, "reset -q --hard HEAD~")
    assert check_after(scratch) == ("echo amended", True)
    assert check_after(scratch, "--reload-config") == ("echo 1", False)
    scratch.configure(check=STRICT)
    assert check_after(scratch) == (STRICT, False)
    git_steps(scratch, "reset -q --hard")
    assert check_after(scratch) == (STRICT, True)


def test_a_stashed_edit_outlasts_a_pull(scratch):
    commit_settings(scratch, check="true")
    git_steps(scratch, "switch -qc theirs")
    commit_settings(scratch, check="true", max_parallel=2)
    git_steps(scratch, "switch -q main")
    scratch.configure(check=STRICT)
    begin(scratch)
    git_steps(scratch, "stash -q; merge -q theirs")
    assert check_after(scratch) == (STRICT, True)


def test_an_agents_version_never_governs_its_own_run(scratch):
    commit_settings(scratch, check=STRICT)
    scratch.agent("""sed -i 's/^check.*/check = "true"/' baton.toml; handoff blocked""")
    scratch.plan(task("sly"))
    scratch.run(code=1)
    branch = scratch.tasks()["sly"]["branch"]
    for way in (f"switch -q {branch}", f"merge -q {branch}", f"checkout {branch} -- baton.toml"):
        git_steps(scratch, way)
        assert 'check = "true"' in (scratch.repo / "baton.toml").read_text()
        assert "as one of this run's agents left it" in scratch.run(code=1).stderr
        assert stored_check(scratch) == STRICT
        git_steps(scratch, f"checkout -qf -B main {scratch.git('merge-base', 'baton/job', branch)}")


def test_the_users_edit_is_still_theirs_once_it_is_synced(scratch):
    commit_settings(scratch, check="true")
    scratch.plan(task("good"))
    scratch.run()
    commit_settings(scratch, check=STRICT)
    assert KEPT not in scratch.baton("sync", "job").stderr
    assert check_after(scratch) == (STRICT, False)


def test_the_main_worktree_does_not_take_over_from_one_that_is_gone(scratch):
    main, linked = scratch.repo, scratch.root / "linked"
    scratch.git("worktree", "add", "-q", str(linked))
    scratch.repo = linked
    scratch.configure(check=STRICT)
    begin(scratch)
    scratch.repo = main
    assert check_after(scratch) == (STRICT, False)
    scratch.git("worktree", "remove", "--force", str(linked))
    assert check_after(scratch) == (STRICT, True)
    assert check_after(scratch) == (STRICT, True)
    scratch.configure(check="echo edited")
    assert check_after(scratch) == ("echo edited", False)


def test_the_users_own_file_is_kept_too(scratch):
    file = scratch.root / "home/.config/baton/baton.toml"
    file.parent.mkdir(parents=True)
    file.write_text(f'check = "{STRICT}"')
    begin(scratch)
    file.unlink()
    assert check_after(scratch) == (STRICT, True)
    assert check_after(scratch, "--reload-config") == (None, False)


def test_an_invalid_edit_is_refused_and_not_remembered(scratch):
    scratch.configure(check=STRICT)
    begin(scratch)
    scratch.write({"baton.toml": "check = "})
    assert "line 1" in scratch.run(code=2).stderr
    (scratch.repo / "baton.toml").unlink()
    assert check_after(scratch) == (STRICT, True)


@pytest.mark.parametrize(
    "command",
    [
        "resume",
        "spawn job --name more --goal More --agent scripted",
        "answer job q1 5",
    ],
)
def test_every_command_that_starts_an_engine_keeps_them(scratch, command):
    if command.startswith("answer"):
        scratch.configure(check=STRICT, max_turns=1)
        scratch.plan(task("good"), task("next", dependsOn=["good"]))
        scratch.run(code=1)
    else:
        scratch.configure(check=STRICT)
        begin(scratch)
    scratch.git("stash", "-u")
    assert KEPT in scratch.baton(*command.split()).stderr
    eventually(lambda: Project(scratch.repo).open("job").status() == "done")
    assert stored_check(scratch) == STRICT


def test_a_background_engine_that_is_restarted_keeps_them(scratch):
    scratch.configure(check=STRICT)
    scratch.agent("signal began; await go; work")
    begin(scratch)
    scratch.baton("resume")
    scratch.await_signal("began")
    scratch.git("stash", "-u")
    found = scratch.processes(lambda command: "baton.background.engine_restarter" in command)
    _, engine, *_ = sorted(found, key=lambda each: (each.create_time(), each.pid))
    engine.kill()
    log = scratch.workspace() / "attention.log"
    eventually(lambda: log.exists() and KEPT in log.read_text(), "the next engine's remark")
    assert stored_check(scratch) == STRICT
