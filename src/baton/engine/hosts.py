"""Choosing where a run's jobs go."""

from baton.git.repository import Repository
from baton.model.jobs import Site
from baton.model.run import Run
from baton.runners.local import LocalRunner
from baton.runners.runner import Runner
from baton.store.home import Home
from baton.store.mailbox import Mailbox


def runner_for(home: Home, repo: Repository, run: Run) -> Runner:
    site = Site(
        git_dir=str(repo.git_dir),
        worktree=str(repo.worktree),
        jobs=str(home.jobs),
        checkouts=str(home.checkouts(run)),
        private_refs=home.private_refs,
        mailbox=str(Mailbox(home).for_agents),
    )
    runner = LocalRunner(site)
    if run.status == "running":
        runner.warm_up()
    return runner
