"""A trial: a folder with one side's repository, and what is needed to run and score it."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from baton import BatonError
from bench.outcome.case import Case, output_of
from bench.outcome.cutting import cut

# The name of Baton's run.
SLUG = "outcome"


class Trial(msgspec.Struct):
    """It holds nothing that was removed: scoring fetches the library again."""

    case: Case
    python: str
    folder: str

    @classmethod
    def open(cls, folder: Path) -> "Trial":
        if not (file := folder / "trial.json").exists():
            raise BatonError(f"{folder} is not a folder that `prepare` made")
        return msgspec.json.decode(file.read_bytes(), type=cls)

    def file(self, name: str) -> Path:
        return Path(self.folder, name)

    @property
    def repo(self) -> Path:
        return self.file("repo")

    @property
    def check(self) -> str:
        return self.case.check.replace("{python}", shlex.quote(self.python))


def prepare(case: Case, folder: Path, agent: str, model: str | None, python: str | None) -> Trial:
    folder = folder.resolve()
    if folder.exists():
        raise BatonError(f"{folder} exists already: name a new folder")
    folder.mkdir(parents=True)
    trial = Trial(case, python or _make_environment(case, folder), str(folder))
    probe = f"import importlib.util as u; print(u.find_spec({case.package!r}) is not None)"
    if output_of(trial.python, "-I", "-c", probe, cwd=folder).strip() == "True":
        raise BatonError(f"{trial.python} has {case.package} installed, so tests could use that")
    with TemporaryDirectory() as scratch:
        library = case.fetch(trial.python, Path(scratch))
        cut(case, library)
        shutil.move(library, trial.repo)
    (trial.repo / "baton.toml").write_text(_settings(trial, agent, model))
    _commit(trial.repo)
    goal = case.goal.replace("{check}", trial.check)
    trial.file("goal.md").write_text(f"{SLUG}: {goal}")
    trial.file("prompt.md").write_text(goal)
    trial.file("trial.json").write_bytes(msgspec.json.encode(trial))
    return trial


def _make_environment(case: Case, folder: Path) -> str:
    output_of(sys.executable, "-m", "venv", "env", cwd=folder)
    python = str(folder / "env" / "bin" / "python")
    output_of(python, "-m", "pip", "install", *case.requires, cwd=folder)
    return python


def _settings(trial: Trial, agent: str, model: str | None) -> str:
    lines = [f"agent = {json.dumps(agent)}", f"check = {json.dumps(trial.check)}"]
    lines += ["max_parallel = 4"]
    for role in ("planner", "worker", "verifier") if model else ():
        lines += ["", f"[roles.{role}]", f"model = {json.dumps(model)}"]
    if agent == "external":
        lines += ["", "[agents.external]", 'kind = "external"', 'claim_timeout = "12h"']
    return "\n".join(lines) + "\n"


def _commit(repo: Path) -> None:
    with (repo / ".gitignore").open("a") as ignored:
        ignored.write("\n__pycache__/\n.pytest_cache/\n")
    for command in (
        "init -b main",
        "config user.name Bench",
        "config user.email bench@example.com",
        "config commit.gpgsign false",
        "add --force .",
        "commit -m Start",
    ):
        output_of("git", *command.split(), cwd=repo)
