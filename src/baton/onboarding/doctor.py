"""`baton doctor`: finding out what would stop a run."""

import os
from collections.abc import Iterator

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
from baton.onboarding.finding import Finding
from baton.onboarding.trial import try_out
from baton.prompts import Prompts


def doctor(path: str | os.PathLike[str] = ".", *, run: bool = False) -> list[Finding]:
    """Check everything that a run here would need. With `run`, try the set-up and the check."""
    try:
        project = Project(path)
    except BatonError as error:
        return [Finding("error", "repository", str(error))]
    findings = [*_check_repository(project), *_check_settings(project)]
    return findings + _try_commands(project, findings) if run else findings


def _try_commands(project: Project, findings: list[Finding]) -> list[Finding]:
    """They need a commit and a readable baton.toml, but no agent."""
    if any((each.level, each.subject) == ("error", "repository") for each in findings):
        return []
    try:
        config = settings.read(project.path)
    except BatonError:
        return []  # It is among the findings already.
    return try_out(project.repo, config, project.repo.user_git("rev-parse", "HEAD"))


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
    for run in project.unfinished():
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
