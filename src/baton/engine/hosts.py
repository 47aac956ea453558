"""Choosing where a run's jobs go."""

from importlib.util import find_spec

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.jobs import Site
from baton.model.run import RunInfo
from baton.model.state import State
from baton.runners.local import LocalRunner
from baton.runners.runner import Runner
from baton.store.home import Home
from baton.store.mailbox import Mailbox


def runner_for(home: Home, repo: Repository, run: RunInfo, *, warm: bool = False) -> Runner:
    """A `warm` one gets ready for its first job at once."""
    site = Site(
        git_dir=str(repo.git_dir),
        worktree=str(repo.worktree),
        jobs=str(home.jobs),
        checkouts=str(home.checkouts(run)),
        private_refs=home.private_refs,
        mailbox=str(Mailbox(home).for_agents),
    )
    if run.config.temporal:
        require_temporal()
        from baton.runners.temporal.runner import TemporalRunner

        return TemporalRunner(site, run, run.config.temporal)
    runner = LocalRunner(site)
    if warm and run.status == "running":
        runner.warm_up()
    return runner


def announce(repo: Repository, state: State) -> list[str]:
    """What a run on other hosts will send, and where. Raises if it could not."""
    config = state.run.config.temporal
    if config is None:
        return []
    require_temporal()
    from baton.runners.temporal.remote import TRANSIT, require_remote
    from baton.runners.temporal.server import require_server

    require_remote(repo, config.remote)
    require_server(config, repo.worktree)
    return [
        f"Attempts and checks run on the hosts of the queue {config.queue} at {config.address}.",
        f"Pushing to {config.remote}, under {TRANSIT}/, for as long as each job lasts: the base "
        "with its history, and the agents' commits. Prompts and transcripts go through Temporal.",
    ]


def require_temporal() -> None:
    if not find_spec("temporalio"):
        raise BatonError(
            "[temporal] in baton.toml needs an extra that is not installed: "
            "install Baton again with [temporal] or [all]."
        )
