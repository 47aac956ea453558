"""Committing a turn: the files that the agent left, on top of the commit that it was given.

What the agent did with git makes no difference to that. Its own commits become a second parent,
only so that they stay on the task's branch.
"""

from baton.formats.handoff import commit_message
from baton.git import agent_commits, messages, refs, snapshot, submodules
from baton.git.checkout import Checkout
from baton.git.repository import Repository
from baton.model.jobs import Site, TurnJob, TurnResult
from baton.runners.hooks import CommitHooks
from baton.runners.job_context import JobContext, StoppedError


def commit_work(
    context: JobContext, job: TurnJob, fallback: str, result: TurnResult, postscript: str = ""
) -> None:
    """Fill in the result's commit. The work is committed even where it cannot land.

    A `postscript` is added to the message that the work has.
    """
    checkout, private = context.checkout, context.site.private_refs
    git, failed = checkout.repo.git, result.outcome.failure is not None
    own = agent_commits.collect(checkout, [job.commit, *job.branches.values()], private=private)
    modules = submodules.follow(checkout, fallback, private=private)
    if modules.edited:
        result.unlandable = _listed("Edits in a submodule cannot land:", modules.edited)
    staged = snapshot.follow_index(checkout) or modules.staged
    tree = snapshot.stage(checkout) or (checkout.git("write-tree") if staged else None)
    if job.conflicted and failed and not (tree or own.head):
        return  # the conflict is untouched, and the next turn is given it afresh

    since = job.since if job.since == job.commit else job.since and git.resolve(job.since)
    earlier = messages.latest(git, job.commit, since, job.trailers) if since else ""
    written = "" if failed else messages.as_written(commit_message(result.outcome.message))
    # A message with trailers is one that the hooks have been shown, so a dead turn adds none.
    message = messages.with_postscript(written or earlier or fallback, postscript)
    message = messages.with_trailers(message, "" if failed else job.trailers)

    def commit(tree: str | None, message: str) -> None:
        parents = [job.commit, *filter(None, [own.head])]
        result.commit = git.commit(tree or f"{job.commit}^{{tree}}", parents, message, sign=False)
        result.changed = True

    result.commit, result.strays = job.commit, list(own.strays)
    has_earlier_work = since not in (None, job.commit)
    if tree or own.head or (has_earlier_work and message != earlier and not failed):
        commit(tree, message)
    result.rejection = aside = _left_aside(checkout, job, result.commit, own.strays)

    hooks = CommitHooks(context, job)
    if not (since and since != result.commit and hooks.exist()):
        return
    result.rejection = "Its turn ended before the repository's hooks had seen its work."
    if failed:
        return
    # The hooks need a fresh .git, which ends the agent's, so its work has to be safe first.
    context.folder.write("progress", result)
    try:
        verdict = hooks.run(since, message, is_new=message != earlier)
    except StoppedError:
        return
    result.rejection = "\n\n".join(filter(None, [aside, *verdict.refusals])) or None
    if verdict.tree or verdict.message != message:
        commit(verdict.tree or tree, verdict.message)


def save(repo: Repository, site: Site, job: TurnJob, result: TurnResult) -> None:
    """Put the turn's commit on the task's branch."""
    assert result.commit
    result.off_branch = not refs.save_work(
        repo.git,
        job.branch,
        result.commit,
        private=site.private_refs,
        parent=job.commit,
        was_at=job.branch_at,
    )


def _left_aside(
    checkout: Checkout, job: TurnJob, commit: str, strays: tuple[str, ...]
) -> str | None:
    """Why the agent should look again at what it left off its branch, if it should."""
    git = checkout.repo.git
    # After one reminder it means what it leaves, unless that is all of its work.
    meant = job.reminded and git("diff-tree", job.since or job.commit, commit)
    forgotten = not meant and agent_commits.has_forgotten(checkout, job.commit, commit, strays)
    if not (forgotten or agent_commits.is_mid_rebase(checkout)):
        return None
    places = "a stash, another branch or worktree, or an unfinished rebase"
    return _listed(f"It left work in {places}. That is kept in these commits:", list(strays))


def _listed(heading: str, items: list[str]) -> str:
    return "\n".join([heading, *(f"- {item}" for item in items)])
