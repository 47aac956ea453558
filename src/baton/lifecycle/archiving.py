"""Retiring a run. No work is deleted unless a ref holds it, and no file of a workspace at all.

The note is written first, and the run's folder is moved last. Every step between them can be done
twice, and the name stays taken until all are done, so a rerun finishes what a crash has left.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct

from baton.errors import BatonError
from baton.files import replace_file
from baton.git import refs
from baton.git.clone import remove
from baton.git.repository import Repository
from baton.lifecycle import archive_refs, opening
from baton.lifecycle.cleaning import Cleaned, remove_checkouts
from baton.model.state import State
from baton.store import archive as archives
from baton.store.archive import ArchiveNote
from baton.store.database import Store, stored_run
from baton.store.home import Home
from baton.views import files, result

_EXITING_SECONDS = 1.0
# An engine that only listens leaves when asked, but may be waiting for a server's answer.
_LISTENING_SECONDS = 30.0


class Archived(Struct, rename="camel"):
    """What `archive` did for one run."""

    run: str
    merged_into: str | None
    # The branches that it deleted.
    branches: list[str]
    # The refs that hold the run's unmerged and unlanded work.
    kept: list[str]
    # What it left in place, and why.
    left: list[str]
    # Where the run's store and its workspace's files are now.
    folder: str
    # Where the files are that git ignored in its opened checkouts, if the user had any there.
    ignored_files: str | None = None


def archive(home: Home, repo: Repository) -> Archived:
    """Raises `BatonError`, having changed nothing, if the run has not come to rest."""
    if home.path.parent == archives.folder(home.git_dir):
        return _told(home, archives.note_of(home), [])
    with _sole_writer(home):
        with closing(Store.open(home.database)) as store:
            state = store.load()
            repo = Repository(home.git_dir, home.worktree(state.run))
            if not home.is_archived():
                _require_rest(home, state)
                opening.put_away(home, repo, state)
                note = _decide(home, repo, state, store)
                replace_file(home.archive_note, msgspec.json.encode(note), durable=True)
        note, cleaned = archives.note_of(home), Cleaned(home.slug)
        _move_refs(repo, note)
        remove_checkouts(home.checkouts(state.run), set(), cleaned)
        _empty_workspaces(home, repo, state)
        for logs in (home.jobs, home.log):
            remove(logs)
        replace_file(home.archive_note, msgspec.json.encode(note))
        archives.folder(home.git_dir).mkdir(exist_ok=True)
        path = home.path.rename(archives.folder(home.git_dir) / note.name)
    return _told(Home(home.git_dir, home.slug, path), note, cleaned.kept)


def _told(home: Home, note: ArchiveNote, also_left: list[str]) -> Archived:
    heads = (ref.split("/", 2)[2] for ref in note.remove if ref.startswith("refs/heads/"))
    branches = [name for name in heads if name not in note.left]
    left = [*(f"{name}, because {why}" for name, why in note.left.items()), *also_left]
    told = Archived(home.slug, note.merged_into, branches, note.unmerged, left, str(home.path))
    if (ignored := home.path / opening.IGNORED_FILES).exists():
        told.ignored_files = str(ignored)
    return told


@contextmanager
def _sole_writer(home: Home) -> Iterator[None]:
    if not home.database.exists():
        raise BatonError(f"{home.slug} has not been started, so there is nothing to archive.")
    at_work = stored_run(home).status == "running"
    deadline = time.monotonic() + (_EXITING_SECONDS if at_work else _LISTENING_SECONDS)
    with home.wanting():
        while home.database.exists():
            with home.locking() as mine:
                if mine:
                    yield
                    return
            if time.monotonic() > deadline:
                raise BatonError(
                    f"{home.slug} cannot be archived while its engine is running. "
                    f"Let it finish, or stop it with `baton kill {home.slug}`."
                )
            time.sleep(0.02)
    raise BatonError(f"{home.slug} has just been archived.")


def _require_rest(home: Home, state: State) -> None:
    if state.run.status == "running" or state.outbox:
        raise BatonError(
            f"{home.slug} has work in flight. Finish it with `baton run {home.slug}`, "
            f"or stop it with `baton kill {home.slug}`."
        )


def _decide(home: Home, repo: Repository, state: State, store: Store) -> ArchiveNote:
    [now] = result.locate(repo, [result.stored(state)])
    note = ArchiveNote(name=f"{home.slug}.{state.run.id}")
    note.merged_into = now.merged_into if now.state == "merged" else None
    archive_refs.sort_out(home, repo, state, store, note)
    folder = home.workspace(state.run)
    leaving = {path.name for path in _leaving(repo, state, folder) if path.parent == folder}
    sources = {"plan.json", "board.toml"} - leaving
    note.source_stays = any((folder / name).exists() for name in sources)
    return note


def _move_refs(repo: Repository, note: ArchiveNote) -> None:
    """A branch that the user has taken up since the note was written is left to them."""
    git = repo.git
    if note.keep:
        refs.update(git, *(f"update {ref} {commit}" for ref, commit in note.keep.items()))
    folders = {ref.rpartition("/")[0] for ref in note.remove}
    now, in_use, going = refs.under(git, *folders), refs.in_use(git), []
    for ref in note.remove.keys() & now.keys():
        name = ref.removeprefix("refs/heads/")
        if name in in_use or now[ref] != note.remove[ref]:
            note.left[name] = "you have used it since"
        else:
            going.append(f"delete {ref} {now[ref]}")
    if going:
        refs.update(git, *going)


def _empty_workspaces(home: Home, repo: Repository, state: State) -> None:
    for scope in state.scopes.values():
        folder = home.workspace(state.run, scope.slug)
        for path in list(_leaving(repo, state, folder, is_batons=bool(scope.key))):
            kept = home.path / "workspace" / path.relative_to(folder.parent)
            kept.parent.mkdir(parents=True, exist_ok=True)
            names = (kept.with_name(f"{kept.name}.{n}") if n else kept for n in count())
            shutil.move(path, next(name for name in names if not os.path.lexists(name)))
        for emptied in (folder, repo.worktree / ".orchestrate"):
            with suppress(OSError):
                emptied.rmdir()


def _leaving(
    repo: Repository, state: State, folder: Path, *, is_batons: bool = False
) -> Iterator[Path]:
    """What moves to the archive. Tracked files stay, and so do the user's in a folder of theirs."""
    if not folder.is_dir():
        return
    inside = folder.is_relative_to(repo.worktree)
    listed = repo.user_git.fields("ls-files", "-z", "--", f":(literal){folder}") if inside else []
    tracked = {part for name in listed for part in _with_parents(repo.worktree / name)}
    is_batons |= folder.parent == repo.worktree / ".orchestrate"
    # The .gitignore goes last, so that nothing ever shows in `git status`.
    for path in sorted(folder.iterdir(), key=lambda each: each.name == ".gitignore"):
        if path not in tracked and (is_batons or files.is_view(path, state.run.shape)):
            yield path


def _with_parents(path: Path) -> tuple[Path, ...]:
    return (path, *path.parents)
