"""Where the turns of a run's `external` agents stand."""

from typing import NamedTuple

from baton.agents import registry
from baton.agents.external_offer import Lease, Offer, Stage
from baton.model.effects import Check, Look, Merge, Move, Turn
from baton.model.state import State
from baton.model.task import IN_GATES, Task
from baton.rules import holds
from baton.runners.folder import JobFolder
from baton.store.home import Home


class ExternalTurn(NamedTuple):
    """An external turn in flight. It has no offer while its checkout is being prepared."""

    turn: Turn
    task: Task
    folder: JobFolder
    offer: Offer | None

    def stage(self) -> Stage | None:
        if self.offer:
            return Lease(self.offer.folder).stage()
        return "closed" if self.folder.result() else None


def in_flight(home: Home, state: State) -> list[ExternalTurn]:
    """The external turns that are running, oldest first."""
    found = []
    for turn in external_turns(state):
        task, folder = state.tasks[turn.task or ""], JobFolder(home.jobs, turn.id)
        if task.phase == "running":
            found.append(ExternalTurn(turn, task, folder, Offer.read(folder.path / "stdout.log")))
    return sorted(found, key=lambda work: work.turn.at)


def _is_external(state: State, name: str) -> bool:
    agent = state.run.config.agents.get(name) or registry.BUILT_IN.get(name)
    return agent is not None and registry.driver_class(agent.kind).leased


def external_agents(state: State) -> list[str]:
    config = state.run.config
    named = [config.agent, state.run.options.agent, *config.agents, *config.role_agents]
    named += [name for task in state.tasks.values() for name in task.spec.agents]
    return sorted(name for name in set(named) if name and _is_external(state, name))


def on_hold(state: State, agent: str | None) -> bool:
    held = {question.subject for question in state.inbox.values() if question.kind == "agent"}
    return bool(held) and held.issuperset([agent] if agent else external_agents(state))


def external_turns(state: State) -> list[Turn]:
    turns = (each for each in state.outbox.values() if isinstance(each, Turn))
    return [turn for turn in turns if _is_external(state, turn.agent)]


def is_about_to_dispatch(state: State) -> bool:
    """Whether turns wait only for a new engine's first step, for git, or for the base's check."""
    if not state.outbox:
        return state.run.wake_at is None and not holds.halted(state)
    return any(
        isinstance(each, Look | Merge | Move)
        or (isinstance(each, Check) and each.purpose == "base")
        for each in state.outbox.values()
    )


def gated_task(state: State, task: Task) -> Task:
    return state.target(task) if task.spec.verifies else task


def is_settled(state: State, turn: Turn) -> bool:
    """Whether the gates have gone as far as they can without another claim or an answer."""
    if turn.id in state.outbox:
        return False
    phase, external = gated_task(state, state.tasks[turn.task or ""]).phase, external_turns(state)
    if phase not in IN_GATES or (phase == "verifying" and external):
        return True
    return len(state.outbox) == len(external) and state.run.wake_at is None
