"""One agent alone: the goal as one prompt, through the driver that Baton would use."""

import os
from tempfile import TemporaryDirectory

import msgspec

from baton import BatonError
from baton.agents import registry
from baton.engine import settings
from baton.model.agent import Request
from baton.model.config import RoleConfig, seconds
from baton.runners.conversation import converse
from baton.runners.environment import agent_environment
from bench.outcome.trial import Trial


def run_solo(trial: Trial) -> None:
    config = settings.read(trial.repo)
    agent = registry.resolve(config.agent or "", config.agents)
    if registry.driver_class(agent.kind).leased:
        raise BatonError(
            f"nothing can start {config.agent}: have someone do {trial.file('prompt.md')} in "
            f"{trial.repo}, and touch `started` before and `finished` after, in {trial.folder}"
        )
    logs = trial.file("logs")
    logs.mkdir(exist_ok=True)
    never_stopped, _ = os.pipe()
    with TemporaryDirectory() as scratch:
        request = Request(
            attempt="solo",
            agent=agent,
            checkout=str(trial.repo),
            scratch=scratch,
            model=config.roles.get("worker", RoleConfig()).model,
            timeout=seconds(config.turn_timeout),
            sandbox="off" if config.sandbox == "off" else "own",
        )
        trial.file("started").touch()
        outcome = converse(
            request,
            prompt=trial.file("prompt.md"),
            folder=logs,
            env=agent_environment(os.environ),
            confine=lambda command, _: list(command),
            silence=seconds(config.silence_timeout),
            stop=never_stopped,
        )
        trial.file("finished").touch()
    trial.file("usage.json").write_bytes(msgspec.json.encode(outcome.usage))
    if outcome.failure:
        raise BatonError(f"the agent's turn failed: {outcome.failure.error}")
