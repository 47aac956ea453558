"""Getting a repository ready: proposing a baton.toml, and finding out what is wrong."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from baton.agents import registry
from baton.api.project import Project
from baton.engine import hosts, settings
from baton.errors import BatonError
from baton.git.command import GitError
from baton.lifecycle import creation
from baton.lifecycle.preflight import unconfined
from baton.model.events import Configure
from baton.model.plan import Plan
from baton.model.run import Options
from baton.prompts import Prompts

# The first row whose file is present wins.
_STACKS = (
    ("uv.lock", "uv sync", "uv run pytest -q"),
    ("poetry.lock", "poetry install", "poetry run pytest -q"),
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
    ("yarn.lock", "yarn install", "yarn test"),
    ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    ("package.json", "npm install --no-save --no-audit --no-fund", "npm test"),
    ("Cargo.toml", "cargo fetch", "cargo test"),
    ("go.mod", "go mod download", "go test ./..."),
    (
        "Gemfile",
        "bundle config set --local path vendor/bundle && bundle install",
        "bundle exec rake",
    ),
    ("gradlew", None, "./gradlew test"),
    ("pom.xml", None, "mvn -q test"),
    (
        "requirements.txt",
        "python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt pytest",
        ".venv/bin/python -m pytest -q",
    ),
    (
        "pyproject.toml",
        "python3 -m venv .venv && .venv/bin/pip install -q -e . pytest",
        ".venv/bin/python -m pytest -q",
    ),
)


class Proposal(Struct):
    """What `init` wrote. None is left as a comment for the user to fill in."""

    path: str
    agent: str | None
    setup: str | None
    check: str | None


def init(project: Project, *, force: bool = False) -> Proposal:
    """Write a baton.toml, with the set-up and check that the repository's files suggest."""
    path = project.path / "baton.toml"
    if path.exists() and not force:
        raise BatonError(f"{path} exists. Edit it, or pass --force to replace it.")
    setup, check = _propose(project.path)
    agent = registry.first_installed(os.environ)
    rows = (
        (
            "agent",
            agent,
            "claude",
            "The agent that takes every role, unless [roles.NAME] says otherwise.",
        ),
        ("setup", setup, "npm install", "Prepares a checkout, before every turn and check."),
        ("check", check, "npm test", "Nothing lands unless this passes."),
    )
    text = "".join(
        f"# {comment}\n{'' if value else '# '}{key} = {json.dumps(value or example)}\n\n"
        for key, value, example, comment in rows
    )
    path.write_text(f'{text}max_parallel = 4\n# budget_usd = 25\n# copy = [".env"]\n')
    return Proposal(str(path), agent, setup, check)


def _propose(root: Path) -> tuple[str | None, str | None]:
    def text(name: str) -> str:
        return (root / name).read_text(errors="replace") if (root / name).is_file() else ""

    _, setup, check = next((row for row in _STACKS if (root / row[0]).exists()), ("", None, None))
    scripted = check in ("pnpm test", "yarn test", "bun run test", "npm test")
    if scripted and not re.search(r'"test"\s*:\s*"(?!echo)', text("package.json")):
        return setup, None
    if check is None and re.search(r"^test\s*:", text("Makefile"), re.MULTILINE):
        return setup, "make test"
    return setup, check


class Finding(Struct):
    """One line of `baton doctor`. An error stops every run; a warning is worth knowing."""

    level: Literal["ok", "warning", "error"]
    subject: str
    message: str


def doctor(path: str | os.PathLike[str] = ".") -> list[Finding]:
    """Check everything that a run here would need, without starting anything."""
    try:
        project = Project(path)
    except BatonError as error:
        return [Finding("error", "repository", str(error))]
    return [*_check_repository(project), *_check_settings(project)]


def _check_repository(project: Project) -> Iterator[Finding]:
    repo = project.repo
    head = repo.user_git.resolve("HEAD")
    if head is None:
        yield Finding("error", "repository", "It has no commits yet. Commit something first.")
        return
    try:
        repo.require_support(head)
        yield Finding("ok", "repository", f"{project.path}, with {repo.user_git('version')}")
    except GitError as error:
        yield Finding("error", "repository", str(error))
    if repo.has_edits():
        yield Finding("warning", "changes", "Agents won't see your uncommitted changes.")
    for run in project.runs():
        if run.status() == "running" and not run.home.is_live():
            yield Finding("warning", "runs", f"{run.slug} has no engine. Run `baton resume`.")


def _check_settings(project: Project) -> Iterator[Finding]:
    try:
        Prompts(project.path).check()
        found = settings.configure(project.path, Options())
    except BatonError as error:
        yield Finding("error", "settings", str(error))
        return
    config = found.config
    files = ", ".join(map(str, settings.config_files(project.path)))
    yield Finding("ok", "settings", files or "No baton.toml. `baton init` writes one.")
    for name, agent in config.agents.items():
        problem = None if name in found.agents else registry.missing(agent, os.environ)
        default = ", the default" if name == config.agent else ""
        yield Finding(
            "warning" if problem else "ok", f"agent {name}", problem or f"{agent.kind}{default}"
        )
    if config.check:
        yield Finding("ok", "check", config.check)
    else:
        yield Finding(
            "warning", "check", "None is set, so a run is UNCHECKED unless its plan has one."
        )
    if config.temporal:
        yield _check_temporal(project, found)
        return
    loose = unconfined(config, found.agents)
    yield Finding("warning" if loose else "ok", "sandbox", loose or "bubblewrap")


def _check_temporal(project: Project, found: Configure) -> Finding:
    """The sandbox is then each host's own affair."""
    try:
        plan = Plan(goal="doctor", root_slug="SLUG")
        state = creation.begin(project.repo, project.path, plan, "tree", Options(), planner=False)
        state.run.config, state.run.agents = found.config, found.agents
        return Finding("ok", "temporal", " ".join(hosts.announce(project.repo, state)))
    except (BatonError, GitError) as error:
        return Finding("error", "temporal", str(error))
