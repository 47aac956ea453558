"""The models that a project's agents offer, and proof that the configured ones work."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from baton.agents import model_cache, registry, templates
from baton.agents.models import offered
from baton.api.project import Project
from baton.engine import settings
from baton.git.command import Git
from baton.model.agent import Failure, Outcome, Request
from baton.model.config import AgentConfig, Config, seconds
from baton.model.run import Options
from baton.runners import agent_access, ports, sandbox
from baton.runners.conversation import converse
from baton.runners.environment import agent_environment

_DEADLINE = 180.0


class Offering(Struct, rename="camel", kw_only=True):
    """One agent's models."""

    agent: str
    kind: str
    # Who named `models`. None if the agent cannot say and its table has none.
    source: Literal["agent", "baton.toml"] | None
    models: list[str]
    # Those that baton.toml has it use. None stands for the agent's own default.
    configured: list[str | None]
    # Why it cannot run here.
    problem: str | None


class Proof(Struct, rename="camel", kw_only=True):
    """The result of one tiny turn."""

    agent: str
    model: str | None
    result: Literal["ok", "failed", "skipped"]
    detail: str = ""
    cost_usd: float | None = None
    cost_estimated: bool = False


class Models:
    """The agents that `names` or else baton.toml give. Raises if a required one cannot run."""

    def __init__(self, project: Project, names: Sequence[str] = ()) -> None:
        self._project = project
        # Whichever agent the project uses need not be installed to ask about another.
        chosen = names[0] if names and not settings.read(project.path).agent else None
        self._config = settings.configure(project.path, Options(agent=chosen), names).config
        self._names = list(dict.fromkeys(names or self._config.agents))

    def ask(self) -> list[Offering]:
        """Ask each agent, which calls no model. The answers are kept for planners."""
        with ThreadPoolExecutor(self._config.max_parallel) as pool:
            return list(pool.map(self._ask, self._names))

    def _ask(self, name: str) -> Offering:
        agent, env = self._config.agents[name], agent_environment(os.environ)
        if said := offered(replace(agent, models=[]), env):
            model_cache.remember(agent, said)
        return Offering(
            agent=name,
            kind=agent.kind,
            source="agent" if said else "baton.toml" if agent.models else None,
            models=said or agent.models,
            configured=_configured(self._config, name),
            problem=registry.missing(agent, env),
        )

    def check(self) -> Iterator[Proof]:
        """Take one real turn on each configured model, in an empty folder. This spends tokens."""
        trials = [(name, each) for name in self._names for each in _configured(self._config, name)]
        # Closing one end stops every turn, as on Ctrl-C.
        stop, hold = os.pipe()
        pool = ThreadPoolExecutor(self._config.max_parallel)
        with os.fdopen(stop), pool, os.fdopen(hold, "w"):
            yield from pool.map(partial(self._prove, stop), trials)

    def _prove(self, stop: int, trial: tuple[str, str | None]) -> Proof:
        name, model = trial
        agent, proof = self._config.agents[name], partial(Proof, agent=name, model=model)
        if reason := registry.driver_class(agent.kind).untriable:
            return proof(result="skipped", detail=reason)
        with TemporaryDirectory(prefix="baton-check-", ignore_cleanup_errors=True) as folder:
            outcome = self._turn(agent, model, Path(folder).resolve(), stop)
        silent = None if outcome.message.strip() else Failure("unknown", "its reply was empty")
        failure = outcome.failure or silent
        return proof(
            result="failed" if failure else "ok",
            detail=f"{failure.mode}: {failure.error}" if failure else "",
            cost_usd=outcome.usage.cost_usd,
            cost_estimated=outcome.usage.estimated,
        )

    def _turn(self, agent: AgentConfig, model: str | None, folder: Path, stop: int) -> Outcome:
        """As in a run: the same driver, sandbox and variables."""
        config, repo = self._config, self._project.repo
        work, scratch, prompt = folder / "work", folder / "scratch", folder / "prompt.md"
        Git(folder)("init", "-q", "--template=", str(work))
        scratch.mkdir()
        prompt.write_text(templates.fill("connection-check"))
        confined = config.sandbox == "auto" and sandbox.bubblewrap() is not None
        writable = [scratch, *sandbox.named(config.sandbox_write, repo.worktree)]

        def confine(argv: Sequence[str], state: Sequence[str]) -> list[str]:
            if not confined:
                return list(argv)
            opened, closed = [work, *writable, *map(Path, state)], [repo.worktree, repo.git_dir]
            readable = sandbox.named(config.sandbox_read, repo.worktree)
            readable += agent_access.readable(agent, model, state)
            return sandbox.confine(
                argv, cwd=work, writable=opened, protected=closed, readable=readable, private=folder
            )

        request = Request(
            attempt=folder.name,
            agent=agent,
            checkout=str(work),
            scratch=str(scratch),
            model=model,
            timeout=min(_DEADLINE, seconds(config.turn_timeout)),
            sandbox="outer" if confined else "own" if config.sandbox == "auto" else "off",
            writable=list(map(str, writable)),
        )
        port, reserved = ports.reserve()
        variables = {"ROLE": "worker", "TASK": "models-check", "TURN": "1", "PORT": str(port)}
        env = agent_environment(os.environ) | {f"BATON_{k}": v for k, v in variables.items()}
        with reserved:
            return converse(
                request,
                prompt=prompt,
                folder=folder,
                env=env,
                confine=confine,
                silence=_DEADLINE,
                stop=stop,
                pass_env=config.pass_env,
            )


def _configured(config: Config, name: str) -> list[str | None]:
    """The models that baton.toml can send to this agent, with aliases resolved."""
    agent = config.agents[name]
    roles = (role for role in config.roles.values() if (role.agent or config.agent) == name)
    wanted: list[str | None] = [agent.model, *agent.models]
    wanted += [role.model for role in roles if role.model]
    found = [model and config.models.get(model, model) for model in wanted]
    # An alias names no agent. It is for the one that has its model, or else for the default.
    for target in config.models.values():
        owners = [
            other
            for other, table in config.agents.items()
            if target in (table.model, *table.models, *model_cache.recall(table))
        ]
        if name in owners or (not owners and name == config.agent):
            found.append(target)
    return list(dict.fromkeys(found))
