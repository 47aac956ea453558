"""Bringing a job's checkout to its commit, and setting it up."""

from baton.git import clone
from baton.git.checkout import WORKSPACES
from baton.model.jobs import CheckJob, CommandRun
from baton.runners.job_context import JobContext, StoppedError


def prepare(context: JobContext, branch: str) -> CommandRun | None:
    """Returns set-up's failure."""
    job, checkout = context.job, context.checkout
    if context.folder.stopped:
        raise StoppedError
    setup, was_idle = _set_up(context, branch)
    if was_idle:
        setup, _ = _set_up(context, branch)
    if job.setup or job.copy or checkout.repo.hook_patterns or checkout.setup_output.made:
        checkout.note_made()
    clone.ignore(checkout.dot_git, [WORKSPACES, *checkout.setup_output.made])
    return setup if setup and setup.code else None


def _set_up(context: JobContext, branch: str) -> tuple[CommandRun | None, bool]:
    """Also says whether set-up made nothing, although some of its output had been swept.

    What was kept may tell set-up that there is nothing to do. So after any try that leaves
    something missing, the job's next one starts from nothing.
    """
    job, checkout, repo = context.job, context.checkout, context.checkout.repo
    output = checkout.setup_output
    if output.incomplete:
        output.note([])
    checkout.reset(job.commit, to_check=isinstance(job, CheckJob))
    checkout.attach(branch, job.commit, job.branches)
    output.copy_in(repo.worktree, [*job.copy, *repo.hook_patterns])
    if not job.setup:
        return None, False
    kept = checkout.untracked() if output.are_missing() else None
    setup = context.shell(job.setup)
    output.incomplete = kept is not None and output.are_missing()
    return setup, output.incomplete and checkout.untracked() == kept
