"""Turning an effect into a job that is complete in itself."""

from typing import Any

from baton.agents import registry
from baton.engine.briefing import Briefing
from baton.git.landing import Change
from baton.model.config import Config, seconds
from baton.model.effects import Check, Turn
from baton.model.jobs import CheckJob, TurnJob
from baton.model.state import State
from baton.model.task import ChooserPart, Task
from baton.rules import commands

# External work ends by its lease, which can be renewed.
_LEASED = 365 * 86400.0


def surroundings(config: Config) -> dict[str, Any]:
    """What every checkout gets, whether an agent or a check runs in it."""
    return {
        "setup_inputs": config.setup_inputs,
        "copy": config.copy,
        "pass_env": config.pass_env,
        "check_timeout": seconds(config.check_timeout),
        "sandbox": config.sandbox == "auto",
        "sandbox_write": config.sandbox_write,
        "sandbox_read": config.sandbox_read,
    }


def for_check(state: State, task: Task | None, check: Check) -> CheckJob:
    config, without = state.run.config, check.doubt and check.doubt.without
    project = commands.of_project(state)
    return CheckJob(
        id=check.id,
        checkout=f"check-{check.checkout}",
        commit=without.onto if without else check.commit,
        base=state.root.base,
        variables=commands.variables(state, task),
        setup=state.setup,
        **surroundings(config),
        commands=[each for each in check.commands if not without or each in project],
        check=state.check,
        check_variables=commands.variables(state, task, state.check),
        test_report=config.test_report,
        measurements=[] if without else check.measurements,
        exhaustive=check.purpose == "base" or bool(check.held_to.red),
        fresh=check.fresh,
    )


def for_turn(state: State, task: Task, turn: Turn, brief: Briefing, change: Change) -> TurnJob:
    config = state.run.config
    agent = registry.resolve(turn.agent, config.agents)
    leased = registry.driver_class(agent.kind).leased
    return TurnJob(
        id=turn.id,
        checkout=f"{'claim' if leased else 'agent'}-{turn.checkout}",
        own_path=leased,
        commit=turn.start,
        base=state.root.base,
        variables=brief.variables,
        setup=None if state.run.baseline.broken else state.setup,
        **surroundings(config),
        agent_name=turn.agent,
        agent=agent,
        model=turn.model,
        prompt="",
        session=turn.session,
        host=task.attempt.host,
        budget_usd=turn.budget_usd,
        timeout=task.spec.timeout_sec or (_LEASED if leased else seconds(config.turn_timeout)),
        silence=seconds(config.silence_timeout),
        branch=task.branch,
        commit_message=None
        if task.plans or isinstance(task.part, ChooserPart)
        else change.fallback,
        trailers=change.trailers,
        reminded=task.strikes.reminded_of_strays,
        since=None if task.plans or task.spec.verifies else _landed_part(state, task, turn),
        branches=brief.branches,
        workspace=brief.values["workspace"],
        plan_file=brief.plan_file,
    )


def _landed_part(state: State, task: Task, turn: Turn) -> str:
    """The newest commit in the turn's history that is not the task's own work."""
    if turn.merge or turn.start != task.commit:
        return turn.merge[-1] if turn.merge else turn.start
    return task.work.contains or state.scope_of(task).tip
