"""Bringing a job's checkout to its commit, and setting it up."""

from contextlib import suppress

from baton.git import clone
from baton.git.checkout import WORKSPACES
from baton.model.jobs import CommandRun
from baton.runners.job_context import JobContext, StoppedError


def prepare(context: JobContext, branch: str) -> CommandRun | None:
    """Returns set-up's failure, if it failed."""
    job, checkout, repo = context.job, context.checkout, context.checkout.repo
    if context.folder.stopped:
        raise StoppedError
    for earlier in checkout.folder.glob("work-*"):
        with suppress(OSError):  # someone may still be writing there
            clone.remove(earlier)
    checkout.reset(job.commit)
    checkout.attach(branch, job.commit, job.branches)
    checkout.setup_output.copy_in(repo.worktree, [*job.copy, *repo.hook_patterns])
    setup = context.shell(job.setup) if job.setup else None
    if job.setup or job.copy or repo.hook_patterns or checkout.setup_output.made:
        checkout.note_made()
    clone.ignore(checkout.dot_git, [WORKSPACES, *checkout.setup_output.made])
    return setup if setup and setup.code else None
