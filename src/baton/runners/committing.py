"""Committing a turn's work as the repository would: with its signing and its pre-commit hook."""

import os
from pathlib import Path

from baton.git import snapshot, submodules
from baton.git.checkout import Checkout
from baton.git.command import GitError
from baton.git.lineage import Lineage, has_forgotten, is_mid_rebase, trace
from baton.model.jobs import TurnJob, TurnResult
from baton.runners.folder import disk_is_full
from baton.runners.job_context import JobContext, StoppedError


def commit_work(context: JobContext, job: TurnJob, message: str, result: TurnResult) -> None:
    """Fill in the result's commit. The work is committed even where it cannot land."""
    checkout, private = context.checkout, context.site.private_refs
    checkout.work.mkdir(exist_ok=True)
    lineage = trace(checkout, job.commit, job.parents, job.branches.values(), private=private)
    if job.squash and job.since and not lineage.rewound:
        lineage = lineage._replace(parents=[job.since], squashed=True)
    modules = submodules.follow(checkout, message, private=private)
    if modules.edited:
        listed = (f"- {each}" for each in modules.edited)
        result.unlandable = "\n".join(["Edits in a submodule cannot land:", *listed])
    staged = snapshot.follow_index(checkout, job.commit) or modules.staged or lineage.squashed
    tree = snapshot.stage(checkout) or (checkout.git("write-tree") if staged else None)
    if job.parents and result.outcome.failure and not tree and lineage.head == job.commit:
        return  # the conflict is untouched, and the next turn is given it afresh
    message = f"{message}\n\n{lineage.messages}".strip()
    result.commit = _commit(context, tree, lineage, message, result) if tree else lineage.head
    result.changed, result.rewound = result.commit != job.commit, lineage.rewound
    result.strays = list(lineage.strays)
    result.rejection = _left_aside(checkout, job, result.commit, lineage)
    since = checkout.repo.git.resolve(job.since) if job.since and _has_hook(context) else None
    if since and since != result.commit and not result.rejection:
        _run_hook(context, job, since, lineage, message, result)


def _left_aside(checkout: Checkout, job: TurnJob, commit: str, lineage: Lineage) -> str | None:
    """Why the agent should look again at what it left off its branch, if it should."""
    meant = job.reminded and commit != checkout.repo.git.resolve(job.since or job.commit)
    forgotten = not meant and has_forgotten(checkout, job.commit, commit, lineage.strays)
    if not (forgotten or is_mid_rebase(checkout)):
        return None
    text = (
        "Work was left in a stash, another branch or worktree, or an unfinished rebase. "
        "It is kept in these commits; restore any files that belong:"
    )
    return "\n".join([text, *(f"- {stray}" for stray in lineage.strays)])


def _run_hook(
    context: JobContext,
    job: TurnJob,
    since: str,
    lineage: Lineage,
    message: str,
    result: TurnResult,
) -> None:
    """Show the pre-commit hook all of the task's changes, and commit what it rewrites."""
    checkout = context.checkout
    result.rejection = "Its turn ended before the repository's pre-commit hook had seen its work."
    if result.outcome.failure:
        return
    # The hook needs a fresh .git, which ends the agent's. Its work must be safe by then.
    context.folder.write("progress", result)
    # A formatter fails when it changes a file, and passes when it is run again.
    for _ in range(2):
        checkout.attach(job.branch, since, job.branches)
        try:
            hook = context.shell("git hook run pre-commit")
        except StoppedError:
            return
        rejection = f"The repository's pre-commit hook rejects its changes.\n{hook.output}"
        result.rejection = rejection if hook.code else None
        # Of the files that it has made, only those that it staged are meant for the commit.
        added = snapshot.follow_index(checkout, since)
        rewritten = snapshot.stage(checkout, new_files=False)
        if rewritten := rewritten or (checkout.git("write-tree") if added else None):
            result.commit, result.changed = (
                _commit(context, rewritten, lineage, message, result),
                True,
            )
        if not (hook.code and rewritten):
            return


def _commit(
    context: JobContext, tree: str, lineage: Lineage, message: str, result: TurnResult
) -> str:
    repo = context.checkout.repo
    try:
        return repo.commit(tree, lineage.parents, message)
    except GitError as error:
        if disk_is_full(error) or not repo.signs:
            raise
        result.unlandable = f"Its work is saved, but could not be signed: {error}"
        return repo.commit(tree, lineage.parents, message, sign=False)


def _has_hook(context: JobContext) -> bool:
    repo = context.checkout.repo
    hooks = Path(repo.settings.get("core.hookspath") or repo.git_dir / "hooks").expanduser()
    return os.access(context.checkout.work / hooks / "pre-commit", os.X_OK)
