"""A scratch repository, a clean environment and scripted agents, driven through the real CLI."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

BATON = str(Path(sys.executable).with_name("baton"))
LIBRARY = Path(__file__).with_name("agent_library.sh")
# Only these are on a test's PATH, so that no agent of this machine's can be found.
TOOLS = """
    awk basename bash bwrap cat chmod cmp cp cut date dd diff dirname env false find flock git
    git-lfs grep head id kill ln ls mkdir mkfifo mktemp mv nohup od printf ps readlink rm rmdir sed
    seq setsid sh sha256sum sleep sort ssh-keygen stat tail tee test touch tr true uname uniq wc
    xargs yes
""".split()  # noqa: SIM905


def task(name, **fields):
    return {"name": name, "type": "worker", "scopedGoal": f"Do {name}", **fields}


def verifier(name, target, **fields):
    return task(name, type="verifier", verifies=target, **fields)


def eventually(condition, what="the condition", seconds=120):
    """Wait until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def need(tool):
    """Skip a test whose tool is missing, except in CI, where that is a failure."""
    if not shutil.which(tool):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


class Scratch:
    """One repository with one commit. Runs are named "job" unless a test says otherwise."""

    def __init__(self, root, name="repo"):
        self.root, self.repo, self.notes = root, root / name, root / "notes"
        for folder in (self.repo, self.notes, root / "home", root / "bin"):
            folder.mkdir(parents=True)
        for tool in TOOLS:
            if found := shutil.which(tool):
                (root / "bin" / tool).symlink_to(found)
        (root / "bin" / "baton").symlink_to(BATON)
        self.env = {
            "PATH": str(root / "bin"),
            "HOME": str(root / "home"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "NOTES": str(self.notes),
            "PYTHON": sys.executable,
        }
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")
        self.commit({"README.md": "A project.\n"})
        self.agent("work")
        self.configure()

    # Setting the scene.

    def git(self, *args, cwd=None, check=True):
        done = subprocess.run(
            ["git", *args], cwd=cwd or self.repo, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.rstrip("\n")

    def write(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)

    def commit(self, files, message="A commit"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def agent(self, script, name="agent"):
        """Script an agent in sh. See agent_library.sh for its words."""
        path, draft = self.root / f"{name}.sh", self.root / "draft"
        draft.write_text(f"#!/bin/sh\n. '{LIBRARY}'\n{script}\n")
        draft.chmod(0o755)
        draft.replace(path)
        return {"kind": "command", "command": [str(path)]}

    def configure(self, **settings):
        """Write baton.toml. The default agent is the scripted one, and checks can see $NOTES."""
        scripted = {"kind": "command", "command": [str(self.root / "agent.sh")]}
        settings = {"agent": "scripted", "pass_env": ["NOTES", "PYTHON"], **settings}
        settings["agents"] = {"scripted": scripted, **settings.get("agents", {})}
        settings.setdefault("sandbox_write", [str(self.notes)])
        lines = (f"{key} = {toml(value)}\n" for key, value in settings.items() if value is not None)
        (self.repo / "baton.toml").write_text("".join(lines))

    def workspace(self, slug="job"):
        return self.repo / ".orchestrate" / slug

    def plan(self, *tasks, slug="job", **fields):
        plan = {"goal": "The goal", "rootSlug": slug, "tasks": list(tasks), **fields}
        self._replace(self.workspace(slug) / "plan.json", json.dumps(plan))

    def board(self, text, slug="job"):
        self._replace(self.workspace(slug) / "board.toml", text)

    def _replace(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        (self.root / "draft").write_text(text)
        (self.root / "draft").replace(path)

    # Running Baton.

    def baton(self, *args, code=0, cwd=None, env=None, stdin=""):
        """Run a command, and insist on its exit code unless `code` is None."""
        done = subprocess.run(
            [BATON, *map(str, args)],
            cwd=cwd or self.repo,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), (
            f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        )
        return done

    def json(self, *args, **options):
        return json.loads(self.baton(*args, "--json", **options).stdout)

    def run(self, *flags, slug="job", code=0):
        return self.baton("run", slug, *flags, code=code)

    def kickoff(self, goal="job: The goal", *flags, code=0):
        return self.baton("kickoff", goal, "--wait", *flags, code=code)

    def start(self, *args):
        """Start a command, `run job` by default, and return its process."""
        with (self.root / "background.log").open("ab") as log:
            return subprocess.Popen(
                [BATON, *(args or ("run", "job"))],
                cwd=self.repo,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def signal(self, name):
        (self.notes / f"signal.{name}").touch()

    def await_signal(self, name):
        eventually((self.notes / f"signal.{name}").exists, f"the signal {name}")

    # Seeing what happened.

    def turns(self):
        """Each turn that an agent has begun, as "task.turn"."""
        path = self.notes / "turns"
        return path.read_text().split() if path.exists() else []

    def prompt(self, turn):
        return (self.notes / f"prompt.{turn}").read_text()

    def tasks(self, slug="job"):
        return {each["key"]: each for each in self.json("status", slug)["tasks"]}

    def state(self, slug="job"):
        """The rows of state.json, by name."""
        rows = json.loads((self.workspace(slug) / "state.json").read_text())["tasks"]
        return {row["name"]: row for row in rows}

    def attention(self, slug="job"):
        return (self.workspace(slug) / "attention.log").read_text()

    def files(self, ref="baton/job"):
        return set(self.git("ls-tree", "-r", "-z", "--name-only", ref).split("\0")[:-1])

    def show(self, path, ref="baton/job"):
        return self.git("show", f"{ref}:{path}")

    def processes(self, matching=lambda command: True):
        """The live processes that this scratch has started, however they have detached."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("HOME") == self.env["HOME"]
                ours = ours and matching(process.cmdline())
                if ours and process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def close(self):
        while survivors := self.processes():
            for process in survivors:
                with suppress(psutil.Error):
                    process.kill()
