"""Setting a demo up, apart from everything that the user has configured."""

import os
import re
import shutil
import site
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Literal

import msgspec

from baton.api.project import Project
from baton.api.run import Run
from baton.git.command import Git
from baton.views.files import make_workspace

Script = Literal["tree", "lines"]

GOAL = "reports: add CSV export and monthly totals to tally, and write its manual"
# What the demo says to the one question in lines.toml.
ANSWER = "Yes, subtract refunds."

_HERE = Path(__file__).parent
# What Python, git and the terminal need. Identities, tokens and settings stay outside.
_KEPT = re.compile(
    r"""PATH | TMPDIR | TZ | LANG | LC_\w+ | (COLOR)?TERM | NO_COLOR | PYTHON(HOME|PATH)
    | (DY)?LD_LIBRARY_PATH | DEVELOPER_DIR | GIT_EXEC_PATH""",
    re.VERBOSE,
)
_CONFIG = """\
agent = "scripted"
check = "python3 -m unittest"
max_parallel = 6

[agents.scripted]
kind = "command"
command = {command}
"""


@contextmanager
def staged(script: Script, *, pace: float) -> Iterator[Run]:
    """Start a run in a new sample repository. Its agents take `pace` seconds over each step.

    The repository outlives the block. Only Ctrl-C or an error removes it, and stops the run.
    """
    with _empty_home():
        folder = Path(mkdtemp(prefix="baton-demo-")).resolve()
        try:
            _write_sample(folder, script, pace)
            yield _start(Project(folder), script)
        except BaseException:
            # Ctrl-C may have come before `_start` returned, so look the run up.
            for run in Project(folder).runs() if (folder / ".git/baton").exists() else []:
                run.kill()
                run.wait()
            shutil.rmtree(folder, ignore_errors=True)
            raise


@contextmanager
def _empty_home() -> Iterator[None]:
    """Give this process, and so all that it starts, the environment of a new user."""
    before = dict(os.environ)
    with TemporaryDirectory(prefix="baton-home-", ignore_cleanup_errors=True) as home:
        # The sample's check needs a `python3`, and the one that runs Baton may not be on PATH.
        Path(home, "python3").symlink_to(sys.executable)
        fresh = {name: value for name, value in before.items() if _KEPT.fullmatch(name)} | {
            "HOME": home,
            "PATH": os.pathsep.join([home, *os.get_exec_path()]),
            # Baton itself may be installed under the real home.
            "PYTHONUSERBASE": site.getuserbase(),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        os.environ.clear()
        os.environ.update(fresh)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _write_sample(folder: Path, script: Script, pace: float) -> None:
    agent = [sys.executable, "-I", "-S", str(_HERE / "agent.py"), script, str(folder), str(pace)]
    files = tomllib.loads((_HERE / "sample.toml").read_text("utf-8"))["files"]
    files["baton.toml"] = _CONFIG.format(command=msgspec.json.encode(agent).decode())
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    git = Git(folder)
    git("init", "--quiet", "--initial-branch=main")
    git("config", "user.name", "Baton demo")
    git("config", "user.email", "demo@localhost")
    git("add", "--all")
    git("commit", "--quiet", "--message", "List expenses from a text file")


def _start(project: Project, script: Script) -> Run:
    if script == "tree":
        return project.kickoff(GOAL)
    workspace = project.path / ".orchestrate" / "reports"
    make_workspace(workspace)
    shutil.copyfile(_HERE / "board.toml", workspace / "board.toml")
    run = project.open(workspace)
    run.start()
    return run
