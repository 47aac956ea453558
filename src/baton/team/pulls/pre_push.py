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
# The whole of the hook that Git LFS installs. `remotes.push` does its work.
_ONLY_LFS = re.compile(rb'#!/bin/sh\ncommand -v git-lfs .*\ngit lfs pre-push "\$@"\s*')


def require_consent(
    home: Home, repo: Repository, state: State, remote: str, commit: str, branch: str
) -> None:
    """Raises if the hook refuses. It is the user's own copy, which no agent can have changed."""
    if not (scripts := _scripts(repo)):
        return
    url, ref = remotes.urls(repo, to_push=True)[remote], f"refs/heads/{branch}"
    listed = repo.user_git("ls-remote", "--", url, ref, timeout=_QUERY_SECONDS).split()
    if (there := listed[0] if listed else "0" * len(commit)) == commit:
        return
    steps = [shlex.join(["git", "branch", "-M", branch])]
    # A hook that finds the project from its own path must find the checkout.
    for place, script in scripts.items():
        folder, to, own = (shlex.quote(str(each)) for each in (place.parent, place, script))
        steps.append(f"mkdir -p {folder} && ([ {own} -ef {to} ] || cp -fp {own} {to})")
    told = shlex.quote(f"{ref} {commit} {ref} {there}")
    hook = f"{next(iter(scripts)).parent}/pre-push"
    call = shlex.join([hook, remote, re.sub(r"^(https?://)[^/]*@", r"\1", url)])
    steps.append(f"echo {told} | GIT_LFS_SKIP_PUSH=1 {call}")
    result = _run(home, repo, state, remote, commit, " && ".join(steps))
    if result.lost:
        raise BatonError("your pre-push hook was cut short")
    if (last := result.setup_failure or result.runs[0]).code:
        why = "could not run, as set-up failed" if result.setup_failure else "refused it"
        # What is pushed for a task is on no branch of the user's.
        what = branch if branch == state.root.branch else f"{commit}:{ref}"
        raise BatonError(
            f"your pre-push hook {why} (to overrule it, `git push --no-verify {remote} {what}` "
            f"and `baton run` again): {last.output or 'it gave no reason'}"
        )


def _scripts(repo: Repository) -> dict[Path, Path]:
    """The user's hook, and any script that it stands for, by their places in a checkout.

    Empty if it has nothing to judge, which would not be worth a checkout and its set-up.
    """
    named = repo.settings.get("core.hookspath")
    place = Path(named or ".git/hooks").expanduser() / "pre-push"
    hook = repo.worktree / place if named else repo.git_dir / "hooks/pre-push"
    if not os.access(hook, os.X_OK) or _ONLY_LFS.fullmatch(hook.read_bytes()):
        return {}
    place = hook if ".." in place.parts else place
    if hook.parent.name != "_" or not hook.with_name("h").exists():
        return {place: hook}
    # Husky installs every hook, and each runs the user's script of that name if there is one.
    script = hook.parents[1] / "pre-push"
    return {place: hook, place.parents[1] / "pre-push": script} if script.exists() else {}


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
