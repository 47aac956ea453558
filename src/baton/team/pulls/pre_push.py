"""Asking the user's pre-push hook before a pull request's branch is pushed.

It runs as a check does, on a checkout of the commit. In the user's own working tree it would test
other code, and could stash or rewrite their edits.
"""

import os
import re
import shlex
from contextlib import closing
from pathlib import Path

from baton.engine.jobs import surroundings
from baton.errors import BatonError
from baton.git import refs, remotes
from baton.git.clone import remove
from baton.git.repository import Repository
from baton.model.jobs import CheckJob, CheckResult, Crash, Site
from baton.model.state import State
from baton.rules import commands
from baton.runners.local import LocalRunner
from baton.runners.trash import Trash
from baton.store.home import Home

_QUERY_SECONDS = 120


def require_consent(
    home: Home, repo: Repository, state: State, remote: str, commit: str, branch: str
) -> None:
    """Raises if the hook refuses. It is the user's own copy, which no agent can have changed."""
    folder = Path(repo.settings.get("core.hookspath") or repo.git_dir / "hooks").expanduser()
    if not os.access(hook := repo.worktree / folder / "pre-push", os.X_OK):
        return
    url, ref = remotes.urls(repo, to_push=True)[remote], f"refs/heads/{branch}"
    listed = repo.user_git("ls-remote", "--", url, ref, timeout=_QUERY_SECONDS).split()
    if (there := listed[0] if listed else "0" * len(commit)) == commit:
        return
    told = shlex.quote(f"{commit} {commit} {ref} {there}")
    call = shlex.join([str(hook), remote, re.sub(r"^(https?://)[^/]*@", r"\1", url)])
    # Git LFS has a hook too, and `remotes.push` does its work.
    result = _run(home, repo, state, remote, commit, f"echo {told} | GIT_LFS_SKIP_PUSH=1 {call}")
    if failure := result.setup_failure:
        raise BatonError(f"set-up failed, so your pre-push hook could not run: {failure.output}")
    if result.lost:
        raise BatonError("your pre-push hook was cut short")
    if result.runs[0].code:
        raise BatonError(f"your pre-push hook refused it: {result.runs[0].output}")


def _run(
    home: Home, repo: Repository, state: State, remote: str, commit: str, command: str
) -> CheckResult:
    run, name = state.run, f"push-{os.urandom(4).hex()}"
    checkouts, jobs = home.checkouts(run), home.path / "pushes"
    # A hook takes what origin's branches have for pushed, so unpushed commits must not be on them.
    landmarks = {
        branch: fork
        for branch, at in refs.landmarks(repo.git, run.base_ref, state.root.base).items()
        if (tip := repo.git.resolve(f"refs/remotes/{remote}/{branch}"))
        and (fork := repo.git.merge_base(tip, at))
    }
    job = CheckJob(
        id=f"{run.id}-{name}",
        checkout=name,
        commit=commit,
        base=state.root.base,
        branches=landmarks,
        variables=commands.variables(state, None),
        setup=None if run.baseline.broken else state.setup,
        **surroundings(run.config),
        commands=[command],
    )
    site = Site(str(repo.git_dir), str(repo.worktree), str(jobs), str(checkouts), home.private_refs)
    with closing(LocalRunner(site)) as runner:
        result = runner.run(job)
    remove(jobs / job.id)
    Trash(checkouts).delete(list(checkouts.glob(name)))
    if isinstance(result, Crash):
        raise BatonError(f"your pre-push hook could not run: {result.error}")
    assert isinstance(result, CheckResult)
    return result
