"""A private working tree that is reused from job to job.

Baton reads and writes it with the user's git directory and an index of its own. The .git folder
inside belongs to the agent, and Baton never runs a command that obeys that folder's config.
"""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

from baton.files import replace_file
from baton.git.clone import remove, source_of, write_clone
from baton.git.command import Git
from baton.git.repository import Repository
from baton.git.setup_output import SetupOutput

WORKSPACES = ".orchestrate/"


class Checkout:
    def __init__(self, repo: Repository, folder: Path, work: Path | None = None) -> None:
        self.repo = repo
        self.folder = folder
        self.work = work or folder / "work"
        self.dot_git = self.work / ".git"
        self.setup_output = SetupOutput(self.work, folder / "made.json")
        # A link to the packages that the sandbox lays under `work`, if it does.
        self.layer = folder / "layer"
        self._index = folder / "index"
        self._differing = folder / "disturbed.json"
        self._filled = folder / "filled.json"
        self._given: tuple[int, int] | None = None

    @cached_property
    def git(self) -> Git:
        return self.repo.git_on(self.work, self._index)

    # Getting ready for a job.

    def reset(self, commit: str) -> None:
        """Leave exactly the commit's files, and what set-up made for an earlier job."""
        self.work.mkdir(parents=True, exist_ok=True)
        self._unlock()
        self._differing.unlink(missing_ok=True)
        self._filled.unlink(missing_ok=True)
        remove(self.dot_git)
        self.git("read-tree", "--reset", "-u", commit)
        untracked = self.untracked()
        # Git need not search the whole tree again for what is not ignored.
        among = [f":(literal){path}" for path in untracked] if len(untracked) < 100 else []
        query = ("ls-files", "-z", "-o", "--exclude-standard", "--", *among)
        self.setup_output.sweep(
            untracked, self.git.fields(*query) if self.setup_output.made and untracked else []
        )
        filled, copies = {}, self._copies()
        for path, pinned in self.submodules().items():
            # A submodule or a commit that the user's checkout lacks stays empty.
            inner = copies.get(path)
            if inner and inner.repo.git.resolve(pinned):
                inner.reset(pinned)
                filled[inner.folder.name] = pinned
            else:
                remove(self.work / path)
                (self.work / path).mkdir()
        if filled:
            self._filled.write_text(json.dumps(filled))

    def attach(self, branch: str, commit: str, branches: Mapping[str, str]) -> None:
        """Give the checkout a fresh .git folder, on `branch` at `commit`."""
        remove(self.dot_git)
        write_clone(self.repo, self.dot_git, branch=branch, commit=commit, branches=branches)
        given = Path(shutil.copy2(self._index, self.dot_git / "index")).stat()
        self._given = (given.st_mtime_ns, given.st_ino)
        for path in self.submodules():
            # A submodule that the agent added had its git folder inside the old .git.
            if (pointer := self.work / path / ".git").is_file():
                pointer.unlink()
        # With a .git each, `git submodule update` finds nothing to do.
        for inner, pinned in self.filled().values():
            inner.attach(branch, pinned, {})

    def find_repository(self) -> None:
        """Let the agent's commits be read again after the repository has been moved."""
        alternates = self.dot_git / "objects/info/alternates"
        if source_of(self.dot_git) and alternates.parent.resolve().is_relative_to(self.work):
            replace_file(alternates, bytes(self.repo.git_dir / "objects") + b"\n")

    def note_made(self) -> None:
        """Take everything untracked as set-up's own."""
        self.setup_output.note(self.untracked())
        for inner, _ in self.filled().values():
            inner.note_made()

    def note_disturbed(self) -> None:
        """Remember the tracked files that set-up or a filter has changed."""
        differing = self.git.fields("ls-files", "-z", "-m", "-d")
        self._disturbed = {path: self._digest(path) for path in differing}
        self._differing.write_text(json.dumps(self._disturbed))

    def _unlock(self) -> None:
        """One job has the checkout at a time, so a lock that is left belongs to a dead one."""
        self._index.with_suffix(".lock").unlink(missing_ok=True)

    def untracked(self) -> list[str]:
        return [path.rstrip("/") for path in self.git.fields("ls-files", "-z", "-o", "--directory")]

    # Seeing what the job did.

    def unstage(self, commit: str) -> None:
        """Forget what a job that died had staged, so that its changes are seen again."""
        self._unlock()
        self.git("read-tree", "--reset", commit)

    def is_destroyed(self) -> bool:
        """Whether the checkout was deleted under its job, so that missing files mean nothing."""
        if not (self._index.exists() and self.work.is_dir()):
            return True
        if source_of(self.dot_git):
            return False
        given = self.git.fields("ls-files", "-z")
        return bool(given) and not any(os.path.lexists(self.work / path) for path in given)

    def is_private(self, path: str) -> bool:
        """Whether a new file is Baton's or set-up's, and so none of the agent's work."""
        return path.startswith(WORKSPACES) or self.setup_output.holds(path)

    def was_disturbed(self, path: str) -> bool:
        return path in self._disturbed

    def is_disturbed(self, path: str) -> bool:
        """Whether the file differs only as it did before the agent began."""
        return path in self._disturbed and self._disturbed[path] == self._digest(path)

    @cached_property
    def _disturbed(self) -> dict[str, str]:
        """Tracked files that differed before the agent began, through set-up or a filter."""
        return _read_table(self._differing)

    def _digest(self, path: str) -> str:
        file = self.work / path
        return sha1(file.read_bytes()).hexdigest() if file.is_file() else ""

    def agents_index(self) -> Git | None:
        """Git on the agent's own index, if it has written one that can be read."""
        index = self.dot_git / "index"
        ours = (self.dot_git / "objects/info/alternates").exists()
        if (
            not (ours and index.is_file())
            or (index.stat().st_mtime_ns, index.stat().st_ino) == self._given
        ):
            return None
        git = self.repo.git_on(self.work, index)
        return None if git.call("ls-files", "--unmerged", ok=(0, 128))[0] else git

    def linked_worktrees(self) -> dict[Path, Path]:
        """The worktrees that the agent has added, each with its git folder."""
        found = {}
        for pointer in filter(Path.is_file, self.dot_git.glob("worktrees/*/gitdir")):
            with suppress(OSError, ValueError):
                link = _named_in(pointer)
                # Only a folder that points back is one that the agent could write.
                if link.is_file() and _named_in(link) == pointer.parent.resolve():
                    found[link.parent] = pointer.parent
        return found

    def beside(self, work: Path) -> "Checkout":
        """Another working tree of the same repository, with an index of its own."""
        (self.folder / "beside").mkdir(exist_ok=True)
        return Checkout(self.repo, self.folder / "beside", work)

    # Submodules.

    def submodules(self) -> dict[str, str]:
        """The path and commit of each submodule in the index."""
        return pointers(self.git) if (self.work / ".gitmodules").exists() else {}

    def declared(self) -> dict[str, str]:
        return _declared(self.repo.git, self.work)

    def filled(self) -> dict[str, tuple["Checkout", str]]:
        """The submodules that the job was given, by their present path, each with its commit."""
        given = _read_table(self._filled)
        return {
            path: (inner, given[inner.folder.name])
            for path, inner in (self._copies() if given else {}).items()
            if inner.folder.name in given and any(inner.work.glob("*"))
        }

    def _copies(self) -> dict[str, "Checkout"]:
        """Each submodule's files, from the user's own copy, which has the same name if not path."""
        declared, home = self.declared(), self.repo.worktree
        theirs = _declared(self.repo.git, home) if declared else {}
        sources = {name: home / at for at, name in theirs.items() if (home / at / ".git").exists()}
        found = {}
        for path, name in declared.items():
            work = self.work / path
            if name in sources and work.resolve().is_relative_to(self.work.resolve()):
                folder = self.folder / "modules" / sha1(os.fsencode(name)).hexdigest()
                folder.mkdir(parents=True, exist_ok=True)
                found[path] = Checkout(Repository.discover(sources[name]), folder, work)
        return found


def _declared(git: Git, top: Path) -> dict[str, str]:
    """The name of the submodule at each path in a working tree's .gitmodules."""
    if not (top / ".gitmodules").is_file():
        return {}
    query = ("config", "-z", f"--file={top}/.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    entries = (each.partition("\n") for each in git.call(*query, ok=(0, 1, 3, 128))[1].split("\0"))
    return {
        path.rstrip("/"): key.removeprefix("submodule.").removesuffix(".path")
        for key, _, path in entries
        if path
    }


class Entry(NamedTuple):
    mode: str
    object: str


def entries(git: Git) -> dict[str, Entry]:
    """An index's entries, by path."""
    rows = (row.split("\t", 1) for row in git.fields("ls-files", "-z", "-s"))
    return {path: Entry(*head.split()[:2]) for head, path in rows}


def pointers(git: Git) -> dict[str, str]:
    return {path: entry.object for path, entry in entries(git).items() if entry.mode == "160000"}


def _read_table(path: Path) -> dict[str, str]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _named_in(file: Path) -> Path:
    """The path in one of the two files by which a worktree and its git folder find each other."""
    text = os.fsdecode(file.read_bytes()).strip().removeprefix("gitdir: ")
    return (file.parent / text).resolve()
