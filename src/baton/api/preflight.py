"""What is checked, and what the user is told, before a run's first agent starts."""

import os

from baton import team
from baton.agents import registry
from baton.engine import hosts, settings
from baton.errors import BatonError
from baton.git import refs
from baton.git.repository import Repository
from baton.model.config import Config
from baton.model.state import State
from baton.prompts import Prompts
from baton.rules import step
from baton.runners import sandbox


def configure(repo: Repository, state: State) -> None:
    """Give the state today's settings. Raises if an agent that it needs cannot run."""
    named = {task.spec.agent for task in state.tasks.values() if task.spec.agent and not task.ended}
    command = settings.configure(repo.worktree, state.run.options, sorted(named))
    command.branch_moved = refs.look(repo.git, state.root.branch).commit != state.root.published
    step.apply(state, command, state.now)


def preflight(repo: Repository, state: State) -> list[str]:
    """Raise `BatonError` for anything that would stop the run. Return what is worth knowing."""
    configure(repo, state)
    Prompts(repo.worktree).check()
    repo.require_support(state.root.tip)
    _check_refs(repo, state)
    run, config = state.run, state.run.config
    notices = []
    if not run.options.agent and not settings.read(repo.worktree).agent:
        notices.append(f"Using the agent {config.agent}. Set `agent` in baton.toml to choose.")
    if not state.check and not config.task_check:
        planned = state.root.planner and run.shape == "tree" and not state.members[""]
        unless = ", unless the planner finds one" if planned else ""
        notices.append(f"UNCHECKED: no `check` is set in baton.toml{unless}.")
    if repo.has_edits():
        notices.append(
            "You have uncommitted changes. They are left alone, and agents won't see them."
        )
    missing = [pattern for pattern in config.copy if not any(repo.worktree.glob(pattern))]
    if missing and not config.temporal:
        notices.append(f"`copy` names what is not here: {', '.join(missing)}.")
    agents = list(run.agents)
    cloud = {n: config.agents[n] for n in agents if config.agents[n].kind == "cursor-cloud"}
    if cloud and not config.temporal:
        from baton.agents.cursor_cloud.driver import announce

        notices += announce(cloud, os.environ, repo, state.root.plan.repo_url)
    if loose := unconfined(config, agents):
        notices.append(loose)
    if config.budget_usd or config.budget_usd_per_day or run.board_budget_per_day:
        kinds = {name: registry.driver_class(config.agents[name].kind) for name in agents}
        if blind := [name for name, driver in kinds.items() if not driver.counts_cost]:
            notices.append(f"The budget cannot count the cost of: {', '.join(blind)}.")
    return notices + hosts.announce(repo, state) + team.announce(repo, state)


def unconfined(config: Config, agents: list[str]) -> str | None:
    """A sentence that names whatever would run with no sandbox."""
    if config.sandbox == "off":
        return 'Unconfined (sandbox = "off"): every agent, set-up and check.'
    kinds = {name: config.agents[name].kind for name in agents}
    external = [name for name, kind in kinds.items() if kind == "external"]
    if config.temporal or sandbox.bubblewrap():
        named = ", ".join(external)
        return f"Unconfined, because Baton does not start them: {named}." if external else None
    loose = [name for name, kind in kinds.items() if not registry.driver_class(kind).has_sandbox]
    return f"Unconfined, for want of bubblewrap: {', '.join([*loose, 'set-up and checks'])}."


def _check_refs(repo: Repository, state: State) -> None:
    slug = state.run.slug
    for name in ("baton", "orch", f"orch/{slug}"):
        if refs.look(repo.git, name).commit:
            raise BatonError(f"The branch {name} is in the way of Baton's {name}/... Rename it.")
    made_later = {task.branch for task in state.tasks.values()} | {state.root.branch}
    wanted = {
        task.spec.starting_ref for task in state.tasks.values() if not task.turns and not task.ended
    }
    for ref in filter(None, wanted - made_later):
        if not repo.git.resolve(ref):
            raise BatonError(f"The startingRef {ref} is not a branch, tag or commit here.")
