"""Which baton.toml governs a run that has started.

Git changes the file behind the user's back: a stash removes it, and another branch has its own. So
a run keeps a copy, and takes a different file only if the user has edited it.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from baton.engine import settings
from baton.errors import BatonError
from baton.files import replace_file
from baton.git.command import Git
from baton.git.repository import Repository
from baton.model.config import Config
from baton.model.run import RunInfo
from baton.model.state import State
from baton.store.home import Home, worktree_at

_NAME = "baton.toml"


class InForce(NamedTuple):
    config: Config
    # Why these are not the settings on disk, if they are not.
    notices: list[str]


class _GitPosition(Struct):
    """Where git stood in a worktree. Every switch, commit, reset and stash changes it."""

    # Relative to the git directory, so that the repository can be moved.
    worktree: str
    # Empty if HEAD is detached.
    branch: str
    commit: str
    stash: str
    reflog_length: str


class _Reading(Struct):
    """The project's baton.toml at one moment."""

    content: bytes | None
    # The ids of the file on disk and of the one in HEAD. Each is empty if there is no such file.
    blob: str
    committed_blob: str
    git: _GitPosition

    @property
    def uncommitted(self) -> bool:
        return self.blob != self.committed_blob


class _Remembered(Struct):
    """The run's settings.json."""

    in_force: _Reading
    # The latest reading, whether or not it was taken.
    latest: _Reading
    user_file: bytes | None


def snapshot(repo: Repository) -> bytes:
    """The settings as a goal is queued. They are to its run as if it had started with them."""
    now = _read(repo)
    return msgspec.json.encode(_Remembered(now, now, _content(settings.user_file())))


def with_edits(git_dir: Path, earlier: bytes) -> bytes:
    """A snapshot, with the user's edits since. While the files are as they were, it runs no git."""
    before = msgspec.json.decode(earlier, type=_Remembered)
    repo = Repository(git_dir, worktree_at(git_dir, before.in_force.git.worktree))
    user_file = _content(settings.user_file())
    user_file = before.user_file if user_file is None else user_file
    if (_content(repo.worktree / _NAME), user_file) == (before.latest.content, before.user_file):
        return earlier
    # In the middle of a switch, the other branch's file looks like an edit.
    if (repo.worktree / _ask(repo.user_git, "rev-parse", "--git-path", "index.lock")).exists():
        return earlier
    now = _read(repo)
    return msgspec.json.encode(_Remembered(_choose(repo, None, before, now)[0], now, user_file))


def of_snapshot(git_dir: Path, queued_with: bytes) -> Config:
    then = msgspec.json.decode(queued_with, type=_Remembered)
    worktree = worktree_at(git_dir, then.in_force.git.worktree)
    files = {settings.user_file(): then.user_file, worktree / _NAME: then.in_force.content}
    return settings.parse(files)


def inherit(home: Home, queued_with: bytes) -> None:
    home.path.mkdir(exist_ok=True, mode=0o700)
    replace_file(home.path / "settings.json", queued_with)


def in_force(
    home: Home, state: State, *, reload: bool = False, queued_with: bytes | None = None
) -> InForce:
    """The settings that the run should have now. With `reload`, they are the files as they are."""
    worktree, stored = home.worktree(state.run), home.database.exists()
    if not (stored or queued_with):
        return InForce(settings.read(worktree), [])
    repo = Repository(home.git_dir, worktree)
    now, user_file = _read(repo), _content(settings.user_file())
    before = msgspec.json.decode(queued_with, type=_Remembered) if queued_with else _load(home)
    taken, notices = now, []
    if before is None and not reload:
        # Without a copy, the stored settings are all that is known of the earlier file.
        start = _at_start(repo, state, now)
        if not _gives_stored_settings(worktree, state.run) and (
            cause := _accident(repo, state, start, start, now)
        ):
            return InForce(state.run.config, [_notice(home, f"{_NAME} {cause}")])
    elif before and not reload:
        taken, cause = _choose(repo, state, before, now)
        if cause:
            notices.append(_notice(home, f"{_NAME} {cause}"))
        if user_file is None and before.user_file is not None:
            user_file = before.user_file
            notices.append(_notice(home, f"{settings.user_file()} is missing"))
    # Parsed first, so that an invalid file is never remembered.
    config = settings.parse({settings.user_file(): user_file, worktree / _NAME: taken.content})
    if stored and (after := _Remembered(taken, now, user_file)) != before:
        replace_file(home.path / "settings.json", msgspec.json.encode(after))
    return InForce(config, notices)


def _choose(
    repo: Repository, state: State | None, before: _Remembered, now: _Reading
) -> tuple[_Reading, str | None]:
    """The reading that is in force from now on, and why if it is not the file on disk."""
    kept = before.in_force
    if now.content == kept.content:
        # The file goes on belonging to its own branch, even where another has the same one.
        return now if now.git.branch == kept.git.branch else kept, None
    cause = _accident(repo, state, kept, before.latest, now)
    return kept if cause else now, cause


def _accident(
    repo: Repository, state: State | None, kept: _Reading, latest: _Reading, now: _Reading
) -> str | None:
    """Why the file differs from the one in force, unless it is because the user edited it."""
    if now.content is None:
        return "is missing"
    if state and now.blob in _agents_versions(repo, state):
        return "is as one of this run's agents left it"
    same_worktree = now.git.worktree == latest.git.worktree
    changed = same_worktree and now.content != latest.content
    # Git leaves a file as it is in HEAD, and leaves a trace of having run.
    if changed and (now.uncommitted or now.git == latest.git):
        return None
    if now.git.worktree != kept.git.worktree:
        return "is another worktree's, since the run's own is gone"
    if now.git.branch != kept.git.branch:
        return f"is the one on {now.git.branch or 'a detached HEAD'}"
    stashed = kept.uncommitted and now.git.stash != kept.git.stash
    if stashed or now.committed_blob == kept.committed_blob:
        return "has been put back by git, as by a stash or a reset"
    # An amended or rebased branch is still the same work. Another detached commit is not.
    fork = repo.git.call("merge-base", kept.git.commit, now.git.commit, ok=(0, 1, 128))[1].strip()
    onward = fork != now.git.commit if now.git.branch else fork == kept.git.commit
    return None if onward else f"is the one in the commit {now.git.commit[:12]}"


def _notice(home: Home, cause: str) -> str:
    return (
        f"{cause}, so {home.slug} keeps its earlier settings. To change them, edit the file, or "
        f"take it as it is with `baton run {home.slug} --reload-config`."
    )


def _agents_versions(repo: Repository, state: State) -> set[str]:
    """The ids of the versions of the file that the run's own commits have made."""
    tasks = state.tasks.values()
    ours = [state.root.tip, *(f"refs/heads/{task.branch}" for task in tasks)]
    users = [state.root.base, *(task.work.start for task in tasks if task.syncs)]
    revisions = "".join(f"{name}\n" for name in [*ours, *(f"^{each}" for each in users)])
    query = ("rev-list", "--objects", "--full-history", "--ignore-missing", "--stdin", "--", _NAME)
    found = (line.partition(" ") for line in repo.git(*query, stdin=revisions).splitlines())
    return {blob for blob, _, path in found if path == _NAME}


def _gives_stored_settings(worktree: Path, run: RunInfo) -> bool:
    with suppress(BatonError):
        return settings.configure(worktree, run.options, run.agents).config == run.config
    return False


def _at_start(repo: Repository, state: State, now: _Reading) -> _Reading:
    """The best guess at the run's first reading: the file as the run's base has it."""
    run, base = state.run, state.root.base
    [blob] = _ids(repo.git, f"{base}:{_NAME}")
    git = replace(
        now.git, worktree=run.worktree, branch=run.base_ref, commit=base, reflog_length=""
    )
    return _Reading(None, blob, blob, git)


def _read(repo: Repository) -> _Reading:
    git, path = repo.user_git, repo.worktree / _NAME
    commit, stash, committed_blob = _ids(git, "HEAD", "refs/stash", f"HEAD:{_NAME}")
    position = _GitPosition(
        worktree=os.path.relpath(repo.worktree, repo.git_dir),
        branch=_ask(git, "symbolic-ref", "--quiet", "--short", "HEAD"),
        commit=commit,
        stash=stash,
        reflog_length=_ask(git, "rev-list", "--walk-reflogs", "--count", "HEAD", "--"),
    )
    if path.is_symlink():
        blob = _ask(git, "hash-object", "--stdin", stdin=str(path.readlink()))
    else:
        blob = _ask(git, "hash-object", "--", _NAME)
    return _Reading(_content(path), blob, committed_blob, position)


def _ids(git: Git, *names: str) -> list[str]:
    """The object that each name stands for, or an empty string."""
    lines = _ask(git, "cat-file", "--batch-check=%(objectname)", stdin="\n".join(names))
    return [line if line.isalnum() else "" for line in lines.splitlines()] or [""] * len(names)


def _ask(git: Git, *query: str, stdin: str = "") -> str:
    """Git's answer, which is empty if what was asked about does not exist."""
    return git.call(*query, stdin=stdin, ok=(0, 1, 128))[1].strip()


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _load(home: Home) -> _Remembered | None:
    # A power cut can leave the file empty.
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((home.path / "settings.json").read_bytes(), type=_Remembered)
    return None
