"""Which agent and model take a turn."""

from collections import Counter

from baton.model.config import RoleConfig
from baton.model.effects import Turn
from baton.model.run import Throttle
from baton.model.state import State
from baton.model.task import Task
from baton.rules import inbox

_NO_ROLE = RoleConfig()
# Time for a host that is free to answer, so that work of lower priority does not overtake the turn.
_GRACE = 3.0


def _role(state: State, task: Task) -> RoleConfig:
    roles = state.run.config.roles
    return roles.get(task.role) or (roles.get("planner") if task.plans else None) or _NO_ROLE


def _role_agent(state: State, task: Task) -> str:
    return _role(state, task).agent or state.run.config.agent or ""


def candidates(state: State, task: Task) -> tuple[str, ...]:
    """The agents that may take the task's next turn, best first."""
    first = task.spec.agent or _role_agent(state, task)
    agents = tuple(dict.fromkeys([first, *_role(state, task).fallback]))
    return tuple(each for each in agents if each not in task.strikes.avoided) or agents


def role_model(state: State, task: Task, agent: str) -> str | None:
    """A role's model belongs to the role's agent. Any other agent uses its own."""
    config = state.run.config
    model = _role(state, task).model if agent == _role_agent(state, task) else None
    if model is None and agent in config.agents:
        model = config.agents[agent].model
    return model and config.models.get(model, model)


def model(state: State, task: Task, agent: str) -> str | None:
    wanted = task.spec.model
    if wanted and agent == (task.spec.agent or _role_agent(state, task)):
        wanted = state.run.config.models.get(wanted, wanted)
        if wanted not in state.run.throttles.get(agent, Throttle()).missing_models:
            return wanted
    return role_model(state, task, agent)


def throttle(state: State, agent: str) -> Throttle:
    return state.run.throttles.setdefault(agent, Throttle())


def running(state: State) -> list[Turn]:
    return [e for e in state.outbox.values() if isinstance(e, Turn) and e.admission == "given"]


def awaiting_hosts(state: State) -> list[Turn]:
    return [e for e in state.outbox.values() if isinstance(e, Turn) and e.admission != "given"]


def slot_ends(turn: Turn) -> float:
    """When a turn that no host has taken gives its slot up."""
    return turn.at + _GRACE


def short_of_hosts(state: State) -> set[str]:
    """The agents whose turns no host takes, so that more of them would only wait too."""
    overdue = (turn for turn in awaiting_hosts(state) if slot_ends(turn) <= state.now)
    # A turn with a session waits for that session's host, and other hosts may still be free.
    return {turn.agent for turn in overdue if turn.session is None}


def in_flight(state: State) -> Counter[str]:
    return Counter(turn.agent for turn in running(state))


def choose(state: State, agents: tuple[str, ...], busy: Counter[str]) -> str | None:
    """The first agent that has room for a turn. If one waits for a person, so do its fallbacks."""
    for agent in agents:
        if inbox.asked(state, "agent", agent):
            return None
        limit = state.run.throttles.get(agent)
        if limit is None or (
            limit.until <= state.now and busy[agent] < (limit.width or float("inf"))
        ):
            return agent
    return None
