"""Keeping the commits that an agent made. None of them decides what lands: its files do."""

from collections.abc import Iterable, Sequence
from hashlib import file_digest
from pathlib import Path
from shutil import copyfileobj
from typing import NamedTuple

from baton.files import replacing
from baton.git import refs, remotes
from baton.git.checkout import Checkout
from baton.git.command import Git, GitError, GitKilledError, printable
from baton.git.merge import changed_files
from baton.git.snapshot import commit_edits


class AgentCommits(NamedTuple):
    # The agent's HEAD, if that has commits of its own to put on the task's branch.
    head: str | None = None
    # Stashes, side branches and edits in other worktrees. They are kept on private refs.
    strays: tuple[str, ...] = ()


def collect(checkout: Checkout, given: Iterable[str], *, private: str) -> AgentCommits:
    """Bring the agent's commits into the repository. `given` are those that it started with."""
    dot_git, git = checkout.dot_git, checkout.repo.git
    linked = checkout.linked_worktrees()
    used_git = linked or (dot_git / "logs").exists() or any(dot_git.glob("refs/*"))
    named = tips(git, dot_git, "HEAD", "refs/heads/*", "refs/stash") if used_git else {}
    if not named:
        return AgentCommits()
    stashes = [line.split()[1] for line in reflog(dot_git, "refs/stash") if " " in line]
    bases = {
        work: base for work, own in linked.items() if (base := tips(git, own, "HEAD").get("HEAD"))
    }
    wanted = list(dict.fromkeys([*named.values(), *stashes, *bases.values()]))
    fetch_from(git, dot_git, *wanted)
    _fetch_large_files(checkout)
    for work, base in bases.items():
        message = f"Edits left in the worktree {printable(work.name)}"
        if edits := commit_edits(checkout.beside(work), base, message):
            wanted.append(edits)

    start, *others = given
    head = named.get("HEAD", start)
    aside = _commits(git, wanted, without=[start, head, *others])
    strays = tuple(commit for commit in wanted if commit in aside)
    # As a parent, a head that has other people's commits in it would claim that the turn contains
    # their changes, and merges would believe that. Such a head gets a private ref instead.
    new = _commits(git, [head], without=[start])
    own = bool(new) and new == _commits(git, [head], without=[start, "--glob=refs/*"])
    if kept := [*strays, *[head] * (bool(new) and not own)]:
        refs.update(git, *(refs.keep(private, commit) for commit in kept))
    return AgentCommits(head if own else None, strays)


def _commits(git: Git, heads: list[str], *, without: list[str]) -> set[str]:
    return set(git("rev-list", *heads, "--not", *without).split() if {*heads} - {*without} else ())


def reflog(git_dir: Path, ref: str) -> list[str]:
    log = git_dir / "logs" / ref
    return log.read_text(errors="replace").splitlines() if log.is_file() else []


def has_forgotten(checkout: Checkout, start: str, commit: str, strays: Sequence[str]) -> bool:
    """Whether a stray has work on a file that the task's commit leaves alone."""
    git, touched = checkout.repo.git, set()
    for stray in strays:
        touched |= set(changed_files(git, git.merge_base(commit, stray) or start, stray))
        # A stash keeps untracked files in a third parent.
        untracked = git.call("ls-tree", "-r", "-z", "--name-only", f"{stray}^3", ok=(0, 128))[1]
        touched |= set(untracked.split("\0")[:-1])
    left = touched - set(changed_files(git, start, commit)) if touched else set()
    return any(not (checkout.is_private(path) or checkout.was_disturbed(path)) for path in left)


def is_mid_rebase(checkout: Checkout) -> bool:
    return any((checkout.dot_git / name).exists() for name in ("rebase-merge", "rebase-apply"))


def _fetch_large_files(checkout: Checkout) -> None:
    """Git LFS keeps what a commit points at in the clone that made it, named by its hash."""
    for file in filter(Path.is_file, checkout.dot_git.glob("lfs/objects/*/*/*")):
        target = checkout.repo.git_dir / "lfs/objects" / file.name[:2] / file.name[2:4] / file.name
        if not target.exists():
            with file.open("rb") as content:
                if file_digest(content, "sha256").hexdigest() == file.name:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    content.seek(0)
                    with replacing(target) as copy:
                        copyfileobj(content, copy)


def fetch_from(git: Git, git_dir: Path, *commits: str) -> None:
    git("-c", "protocol.version=2", *remotes.FETCH, str(git_dir), *commits)


def tips(git: Git, git_dir: Path, *patterns: str) -> dict[str, str]:
    """Read an agent's refs as a remote's, which is the one way that obeys none of its config."""
    try:
        listing = git("ls-remote", str(git_dir), *patterns)
    except GitKilledError:
        raise
    except GitError:
        return {}
    return {name: commit for commit, name in (line.split("\t") for line in listing.splitlines())}
