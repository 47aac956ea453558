"""What is checked, and what the user is told, before a run's first agent starts."""

import os
from collections.abc import Iterable

from baton import team
from baton.agents import registry
from baton.agents.driver import Driver
from baton.engine import briefing, hosts, settings
from baton.errors import BatonError
from baton.git import refs
from baton.git.command import GitError
from baton.git.repository import Repository
from baton.lifecycle import run_settings
from baton.model.config import Config
from baton.model.state import State
from baton.prompts import Prompts
from baton.rules import routing, step
from baton.runners import sandbox
from baton.store.home import Home


def configure(repo: Repository, state: State, config: Config) -> None:
    """Give the state these settings. Raises if an agent that it needs cannot run."""
    named = {name for task in state.tasks.values() if not task.ended for name in task.spec.agents}
    command = settings.configure(repo.worktree, state.run.options, sorted(named), config=config)
    command.branch_moved = refs.look(repo.git, state.root.branch).commit != state.root.published
    step.apply(state, command, state.now)


def preflight(
    repo: Repository, state: State, *, reload_config: bool = False, queued_with: bytes | None = None
) -> list[str]:
    """Raise `BatonError` for anything that would stop the run. Return what is worth knowing."""
    home = Home(repo.git_dir, state.run.slug)
    written, notices = run_settings.in_force(
        home, state, reload=reload_config, queued_with=queued_with
    )
    configure(repo, state, written)
    Prompts(repo.worktree).check()
    repo.require_support(state.root.tip)
    _check_refs(repo, state)
    _check_models(state)
    run, config = state.run, state.run.config
    if not run.options.agent and not written.agent:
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
    drivers = _drivers(config, run.agents)
    for name, driver in drivers.items() if not config.temporal else ():
        env = {**os.environ, **config.agents[name].env}
        notices += driver.announce(name, env, repo.worktree, state.root.plan.repo_url)
    if loose := unconfined(config, run.agents):
        notices.append(loose)
    budgeted = config.budget_usd or config.budget_usd_per_day or run.board_budget_per_day
    if budgeted and (blind := [name for name, each in drivers.items() if not each.counts_cost]):
        notices.append(f"The budget cannot count the cost of: {', '.join(blind)}.")
    return notices + hosts.announce(repo, state) + team.announce(repo, state)


def _drivers(config: Config, agents: Iterable[str]) -> dict[str, type[Driver]]:
    return {name: registry.driver_class(config.agents[name].kind) for name in agents}


def unconfined(config: Config, agents: Iterable[str]) -> str | None:
    """A sentence that names whatever would run with no sandbox."""
    if config.sandbox == "off":
        return 'Unconfined (sandbox = "off"): every agent, set-up and check.'
    drivers = _drivers(config, agents)
    if config.temporal or sandbox.bubblewrap():
        leased = ", ".join(name for name, driver in drivers.items() if driver.leased)
        return f"Unconfined, because Baton does not start them: {leased}." if leased else None
    loose = [name for name, driver in drivers.items() if not driver.has_sandbox]
    names = ", ".join([*loose, "set-up and checks"])
    if obstacle := sandbox.obstacle():
        return f"Unconfined: {names}. bubblewrap is installed, but does not work: {obstacle}"
    return f"Unconfined, for want of bubblewrap: {names}."


def _check_models(state: State) -> None:
    """Raise if a task's agent needs a model and has none. A Temporal host may supply its own."""
    config = state.run.config
    needy = {name for name, each in _drivers(config, state.run.agents).items() if each.needs_model}
    for task in state.tasks.values() if needy and not config.temporal else ():
        agent = routing.candidates(state, task)[0]
        if agent in needy and not (task.ended or routing.model(state, task, agent)):
            raise BatonError(
                f"The agent {agent} has no model for {task.key}. In baton.toml, set "
                f'model = "PROVIDER:NAME" in [agents.{agent}] or in a role.'
            )


def _check_refs(repo: Repository, state: State) -> None:
    home = Home(repo.git_dir, state.run.slug)
    unmade = {task.branch for task in state.tasks.values() if briefing.makes_branch(task, turns=0)}
    if not home.database.exists():
        lines = (f"orch/{home.slug}/{name}" for name in state.lines)
        # The last is for the tasks that a planner has yet to name.
        unmade |= {state.root.branch, *lines, f"orch/{home.slug}/..."}
    try:
        refs.require_free(repo.git, home.private_refs, unmade)
    except GitError as error:
        raise BatonError(str(error)) from None
    made_later = {task.branch for task in state.tasks.values()} | {state.root.branch}
    wanted = {
        task.spec.starting_ref for task in state.tasks.values() if not task.turns and not task.ended
    }
    for ref in filter(None, wanted - made_later):
        if not repo.git.resolve(ref):
            raise BatonError(f"The startingRef {ref} is not a branch, tag or commit here.")
