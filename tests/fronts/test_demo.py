"""`baton demo`: what it says happened, did."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from baton import Project
from baton.model.records import RoundRecord
from tests.fronts.terminal import Terminal
from tests.harness import eventually

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def temporary(scratch):
    folder = scratch.root / "temporary files"
    folder.mkdir()
    scratch.env["TMPDIR"] = str(folder)
    return folder


def explore(scratch, temporary, output):
    """Try the commands that the demo ends with. Returns its run, and what each one printed."""
    (repo,) = temporary.iterdir()
    cd, *tips = (shlex.split(line, comments=True) for line in output.splitlines()[-4:])
    assert cd == ["cd", str(repo)]
    assert scratch.git("status", "--porcelain", cwd=repo) == ""
    printed = [scratch.baton(*tip[1:], cwd=repo).stdout for tip in tips]
    return Project(repo).open("reports"), printed


def failed_gates(run, task):
    return [each.gate for each in run.evidence(task) if each.result == "failed"]


def test_a_false_success_is_repaired_and_a_conflict_resolved(scratch, temporary):
    done = scratch.baton("demo")
    run, (caught, conflict, diff) = explore(scratch, temporary, done.stdout)
    report = run.report()
    assert "scripted" in done.stderr.splitlines()[0]
    assert "`python3 -m unittest` passes on baton/reports" in done.stdout
    assert {task.key: (task.type, task.phase, task.turns) for task in report.tasks} == {
        "root": ("planner", "done", 2),
        "csv-export": ("worker", "done", 2),
        "verify-export": ("verifier", "done", 1),
        "monthly-totals": ("worker", "done", 2),
        "manual": ("subplanner", "done", 2),
        "manual/usage": ("worker", "done", 1),
        "manual/format": ("worker", "done", 1),
    }
    assert all("scripted" in run.handoff(task.key) for task in report.tasks)

    boast, _ = run.turns("csv-export")
    assert "## Status\nsuccess" in boast.outcome.message
    assert failed_gates(run, "csv-export") == ["check"]
    assert "AssertionError" in caught
    assert "verifier" in [each.gate for each in run.evidence("csv-export")]

    beside, _ = run.turns("monthly-totals")
    assert beside.started_at < boast.at < beside.at
    assert failed_gates(run, "monthly-totals") == ["conflict"]
    assert "tally/commands.py" in conflict
    assert "docs/usage.md" in diff

    repo = run.repo.worktree
    scratch.git("merge", "baton/reports", cwd=repo)
    for command, expected in ("export", '"Lunch, with the client"'), ("totals", "43.20"):
        tally = [sys.executable, "-m", "tally", command, "expenses.txt"]
        assert expected in subprocess.check_output(tally, cwd=repo, text=True)


def test_lines_show_a_handoff_a_wait_and_a_question(scratch, temporary):
    done = scratch.baton("demo", "--lines")
    run, _ = explore(scratch, temporary, done.stdout)
    rounds = [each for _, each in run.history(RoundRecord)]
    assert [(r.node, r.role, r.returned.tag) for r in rounds if r.line == "code"] == [
        ("export", "coder", "handoff"),
        ("export", "tester", "autopilot"),
        ("totals", "coder", "need_user"),
        ("totals", "coder", "autopilot"),
    ]
    assert [r.returned.tag for r in rounds if r.node == "usage"] == ["idle", "autopilot"]
    assert [r.node for r in rounds[-3:]] == ["totals", "usage", "changelog"]
    assert {line.status for line in run.report().lines.values()} == {"done"}
    story = "waits for code/totals.*The demo answers q1.*q1 answered: Yes"
    assert re.search(story, done.stderr, re.DOTALL)


def test_it_ignores_the_users_settings_and_leaves_their_folders_alone(scratch, temporary):
    home = Path(scratch.env["HOME"])
    (home / ".config/baton").mkdir(parents=True)
    (home / ".config/baton/baton.toml").write_text("max_turns = 1\nsetup = 'false'\n")
    (home / "ignored").write_text("*.py\n")
    (home / ".gitconfig").write_text(
        "[user]\nname = Someone\n[commit]\ngpgsign = true\n[gpg]\nprogram = false\n"
        f"[core]\nexcludesFile = {home}/ignored\n"
    )
    scratch.write({"baton.toml": "not even TOML"})
    env = {
        "GIT_AUTHOR_NAME": "Someone",
        "GIT_CONFIG_GLOBAL": str(home / ".gitconfig"),
        "GIT_DIR": str(scratch.repo / ".git"),
        "XDG_CONFIG_HOME": str(home / ".config"),
    }

    def theirs():
        paths = (path for top in (home, scratch.repo) for path in [top, *top.rglob("*")])
        return {path: path.stat().st_mtime_ns for path in paths}

    before = theirs()
    assert scratch.json("demo", env=env)["status"] == "done"
    assert theirs() == before
    (repo,) = temporary.iterdir()
    assert set(scratch.git("log", "--all", "--format=%an", cwd=repo).split("\n")) == {"Baton demo"}


def test_without_git_it_says_so_and_leaves_nothing(scratch, temporary):
    (scratch.root / "bin/git").unlink()
    assert "git is not on PATH" in scratch.baton("demo", code=2).stderr
    assert not list(temporary.iterdir())


def test_it_needs_no_program_but_git(scratch, temporary):
    for program in (scratch.root / "bin").iterdir():
        if program.name != "git":
            program.unlink()
    assert f"{sys.executable} -m baton diff" in scratch.baton("demo").stdout


def test_ctrl_c_ends_the_demo_and_leaves_nothing(scratch, temporary):
    with Terminal(scratch, "baton", "demo") as terminal:
        terminal.shows("monthly-totals  worker", "scripted agents")
        terminal.type("\x03")
        assert terminal.wait() == 130
        assert terminal.is_as_it_was()

    def survivors():
        found = psutil.process_iter(["environ"])
        return [p for p in found if (p.info["environ"] or {}).get("TMPDIR") == str(temporary)]

    eventually(lambda: not survivors(), "the demo's processes to end")
    assert not list(temporary.iterdir())


def wheel(uv, folder):
    subprocess.run([uv, "build", "-q", "--wheel", "-o", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def git_url(uv, folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.real
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_baton_runs_the_demo_outside_the_checkout(scratch, temporary, source):
    uv, venv = CHECKOUT / ".tools/uv/bin/uv", scratch.root / "venv"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, venv], check=True)
    package = source(uv, scratch.root / "dist")
    subprocess.run([uv, "pip", "install", "-q", "--python", venv, package], check=True)
    (scratch.root / "bin/baton").unlink()
    for flags in [], ["--lines"]:
        done = subprocess.run(
            [venv / "bin/baton", "demo", *flags],
            cwd=scratch.root,
            env=scratch.env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert "reports: done" in done.stdout
    for repo in temporary.iterdir():
        assert str(CHECKOUT / "src") not in (repo / "baton.toml").read_text()
