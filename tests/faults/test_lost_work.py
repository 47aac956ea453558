"""Whatever ends an attempt, its work is on a ref and none of its processes is left."""

import subprocess
import sys

import pytest

from tests.harness import eventually, need, task

SCRIBBLE = """echo changed > README.md; mkdir -p new; echo fresh > new/file.txt
  (trap '' TERM; exec sleep 601) & setsid sleep 602 & signal working"""


def sleepers(scratch):
    return scratch.processes(lambda command: command[:1] == ["sleep"])


def assert_saved(scratch):
    assert scratch.show("README.md", "orch/job/a") == "changed"
    assert scratch.show("new/file.txt", "orch/job/a") == "fresh"
    assert sleepers(scratch) == []


@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize("engine", ["running", "stopped"])
def test_cancel_and_clean(scratch, engine, sandbox):
    scratch.configure(sandbox=sandbox)
    scratch.agent(f"{SCRIBBLE}; wait")
    scratch.plan(task("a"))
    running = scratch.start()
    scratch.await_signal("working")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        if engine == "stopped":
            running.kill()
            running.wait()
            assert "have not been collected" in scratch.baton("clean").stdout
        scratch.baton("cancel", "job", "a")
        assert_saved(scratch)
        assert bystander.poll() is None
        bystander.kill()
    running.wait()
    scratch.run(code=1)
    assert scratch.state()["a"]["status"] == "cancelled"
    assert scratch.json("clean")[0]["checkouts"] == 1
    assert_saved(scratch)


@pytest.mark.parametrize(
    ("ending", "fields", "mode"),
    [
        ("wait", {"timeoutSec": 2}, "cap-hit"),
        ("echo 'the real cause' >&2; exit 3", {"maxAttempts": 1}, "unknown"),
        ("echo 'Out of memory' >&2; exit 137", {}, "oom"),
    ],
)
def test_a_timeout_or_a_crash(scratch, ending, fields, mode):
    scratch.agent(f"{SCRIBBLE}; {ending}")
    scratch.plan(task("a", **fields))
    scratch.run(code=1)
    assert_saved(scratch)
    assert scratch.state()["a"]["failureMode"] == mode
    report = (scratch.workspace() / "handoffs/a-failure.md").read_text()
    assert report.startswith("<!-- orchestrate failure handoff\n")
    assert f"Failure mode: {mode}\n" in report
    assert mode != "unknown" or "the real cause" in report.partition("Error: ")[2]


def test_the_deadline_holds_while_the_engine_is_down(scratch):
    scratch.agent(f"{SCRIBBLE}; wait")
    scratch.plan(task("a", timeoutSec=3))
    engine = scratch.start()
    scratch.await_signal("working")
    engine.kill()
    eventually(lambda: engine.poll() and not scratch.processes(), "the attempt to end itself")
    assert_saved(scratch)


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_killed_supervisor_is_salvaged_and_the_retry_continues(scratch, sandbox):
    scratch.configure(sandbox=sandbox)
    scratch.agent(f"if [ $N = 1 ]; then {SCRIBBLE}; wait; else cp new/file.txt a.txt; ok; fi")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("working")
    for process in scratch.processes(lambda command: "baton.runners.launcher" in command):
        process.kill()
    assert engine.wait() == 0
    assert_saved(scratch)
    assert (scratch.show("a.txt"), scratch.turns()) == ("fresh", ["a.1", "a.2"])


def test_git_is_killed_while_it_saves_the_work(scratch):
    scratch.commit({".gitattributes": "a.txt filter=deadly\n"})
    once = 'mkdir "$NOTES/struck" 2> /dev/null && kill -9 $PPID; cat'
    scratch.git("config", "filter.deadly.clean", once)
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.notes / "struck").exists()
    assert (scratch.show("a.txt"), scratch.turns()) == ("a", ["a.1"])


def test_clean_removes_only_branches_that_have_landed(scratch):
    scratch.agent("case $T in b) echo half > b.txt; handoff blocked ;; *) work ;; esac")
    scratch.plan(task("a"), task("b"))
    scratch.run("--exit-on-all-done", code=1)
    scratch.baton("answer", "job", "q1", "drop")
    scratch.run()
    assert scratch.json("clean", "job")[0]["branches"] == ["orch/job/a"]
    assert scratch.show("b.txt", "orch/job/b") == "half"
    assert "+a" in scratch.baton("diff", "job", "a").stdout


def hook(scratch, script):
    scratch.write({".git/hooks/pre-commit": f"#!/bin/sh\n{script}\n"})
    (scratch.repo / ".git/hooks/pre-commit").chmod(0o755)


def test_a_pre_commit_hook_that_fails(scratch):
    hook(scratch, "read answer; git diff --cached --name-only; echo 'lint says no'; exit 1")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "a.txt\nlint says no" in scratch.prompt("a.2")
    assert "lint says no" in scratch.json("inbox")[0]["question"]
    assert (scratch.show("a.txt", "orch/job/a"), scratch.files()) == ("a", {"README.md"})


def test_a_pre_commit_hook_that_formats(scratch):
    hook(scratch, "grep -q A a.txt || { echo A > a.txt; exit 1; }")
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.show("a.txt"), scratch.turns()) == ("A", ["a.1"])


def test_signing_that_fails(scratch):
    scratch.git("config", "commit.gpgsign", "true")
    scratch.git("config", "gpg.program", "false")
    scratch.plan(task("a"))
    assert "could not be signed" in scratch.run(code=1).stdout
    assert (scratch.show("a.txt", "orch/job/a"), scratch.files()) == ("a", {"README.md"})


def test_every_commit_that_lands_is_signed_where_the_repository_signs(scratch):
    need("ssh-keygen")
    key = scratch.root / "key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in {
        "commit.gpgsign": "true",
        "gpg.format": "ssh",
        "user.signingkey": key,
    }.items():
        scratch.git("config", name, str(value))
    scratch.agent('signal $T; await a; await b; work; git add -A; git commit -qm "Made by $T"')
    scratch.plan(task("a"), task("b"))
    scratch.run()
    commits = scratch.git("rev-list", "main..baton/job").split()
    assert len(commits) == 2
    assert all("gpgsig" in scratch.git("cat-file", "commit", each) for each in commits)
    assert "Made by b" in scratch.git("log", "orch/job/b")


@pytest.mark.parametrize("disk", [".git", "home"])
def test_a_full_disk_is_a_clear_stop_and_the_run_resumes(scratch, disk):
    need("bwrap")
    scratch.configure(sandbox="off")
    small = scratch.repo / ".git" if disk == ".git" else scratch.root / "home"
    scratch.agent(f"echo precious > $T.txt; [ $T.$N != a.1 ] || cat /dev/zero > '{small}/fill'; ok")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    # A private mount namespace gives the test a small disk of its own.
    story = f"""cp -a '{scratch.root}/copy/.' '{small}'
      baton run job 2> $NOTES/first; echo $? >> $NOTES/codes
      rm '{small}/fill'
      baton run job 2> $NOTES/second; echo $? >> $NOTES/codes
      git show baton/job:a.txt baton/job:b.txt"""
    subprocess.run(["cp", "-a", small, scratch.root / "copy"], check=True)
    mount = ["bwrap", "--dev-bind", "/", "/", "--size", str(16 << 20), "--tmpfs", small]
    done = subprocess.run(
        [*mount, "sh", "-c", story],
        cwd=scratch.repo,
        env=scratch.env,
        capture_output=True,
        text=True,
    )
    assert "The disk is full" in (scratch.notes / "first").read_text()
    assert "Traceback" not in (scratch.notes / "first").read_text()
    assert (scratch.notes / "codes").read_text() == "1\n0\n", (scratch.notes / "second").read_text()
    assert done.stdout.endswith("precious\nprecious\n")
