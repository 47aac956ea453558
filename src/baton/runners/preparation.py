"""Bringing a job's checkout to its commit, and setting it up."""

from contextlib import suppress

from baton.git import clone
from baton.git.checkout import WORKSPACES
from baton.model.jobs import CommandRun
from baton.runners import hard_links
from baton.runners.job_context import JobContext, StoppedError
from baton.runners.setup_stamp import SetupStamp
from baton.runners.shared_packages import SharedPackages


def prepare(context: JobContext, branch: str) -> CommandRun | None:
    """Returns set-up's failure, if it failed."""
    job, checkout, repo = context.job, context.checkout, context.checkout.repo
    if context.folder.stopped:
        raise StoppedError
    for earlier in checkout.folder.glob("work-*"):
        with suppress(OSError):  # someone may still be writing there
            clone.remove(earlier)
    packages = SharedPackages(context)
    checkout.reset(job.commit)
    packages.leave_if_unfit()
    checkout.attach(branch, job.commit, job.branches)
    stamp = SetupStamp(checkout, job)
    is_set_up = stamp.holds()
    if not is_set_up:
        stamp.forget()
    output, copied = checkout.setup_output, [*job.copy, *repo.hook_patterns]
    if not is_set_up and not output.is_kept:
        packages.provide()
    output.copy_in(repo.worktree, copied)
    setup = context.shell(job.setup) if job.setup and not is_set_up else None
    if setup and not context.confined:
        hard_links.sever(checkout.work, checkout.untracked())
    if setup or copied or (output.made and not is_set_up):
        checkout.note_made()
    if setup and not setup.code:
        stamp.note()
    clone.ignore(checkout.dot_git, [WORKSPACES, *output.made])
    return setup if setup and setup.code else None
