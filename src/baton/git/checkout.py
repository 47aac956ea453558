"""A private working tree that is reused from job to job.

Baton reads and writes it with the user's git directory and an index of its own. The .git folder
inside belongs to the agent, and Baton never runs a command that obeys that folder's config.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import sha1
from itertools import accumulate
from pathlib import Path
from stat import S_ISDIR

from baton.git.clone import remove, write_clone
from baton.git.command import Git
from baton.git.repository import Repository

WORKSPACES = ".orchestrate/"
# A path, and the modification time and size of the file there. A folder has neither.
Listing = dict[str, list[int]]


class Checkout:
    def __init__(self, repo: Repository, folder: Path) -> None:
        self.repo = repo
        self.folder = folder
        self.work = folder / "work"
        self.dot_git = self.work / ".git"
        self._index = folder / "index"
        self._differing = folder / "disturbed.json"
        self._given: tuple[int, int] | None = None
        self._manifest = folder / "made.json"

    @cached_property
    def git(self) -> Git:
        return self.repo.git_in(
            self.work, GIT_WORK_TREE=str(self.work), GIT_INDEX_FILE=str(self._index)
        )

    @cached_property
    def made(self) -> dict[str, Listing]:
        """What set-up and `copy` put here, by topmost path. It is kept, and never committed."""
        return json.loads(self._manifest.read_bytes()) if self._manifest.exists() else {}

    @cached_property
    def _disturbed(self) -> dict[str, str]:
        """Tracked files that differed before the agent began, through set-up or a filter."""
        return json.loads(self._differing.read_bytes()) if self._differing.exists() else {}

    def _digest(self, path: str) -> str:
        file = self.work / path
        return sha1(file.read_bytes()).hexdigest() if file.is_file() else ""

    def note_disturbed(self) -> None:
        differing = self.git.fields("ls-files", "-z", "-m", "-d")
        self._disturbed = {path: self._digest(path) for path in differing}
        self._differing.write_text(json.dumps(self._disturbed))

    def is_disturbed(self, path: str) -> bool:
        """Whether the file differs only as it did before the agent began."""
        return path in self._disturbed and self._disturbed[path] == self._digest(path)

    def agents_index(self) -> Git | None:
        """Git on the agent's own index, if it has written one. That may not be readable."""
        index = self.dot_git / "index"
        ours = (self.dot_git / "objects/info/alternates").exists()
        if (
            not (ours and index.is_file())
            or (index.stat().st_mtime_ns, index.stat().st_ino) == self._given
        ):
            return None
        return self.repo.git_in(self.work, GIT_WORK_TREE=str(self.work), GIT_INDEX_FILE=str(index))

    def linked_worktrees(self) -> dict[Path, Path]:
        """The worktrees that the agent has added in this checkout, each with its git folder."""
        found = {}
        for pointer in filter(Path.is_file, self.dot_git.glob("worktrees/*/gitdir")):
            work = (pointer.parent / os.fsdecode(pointer.read_bytes()).strip()).resolve().parent
            if work.is_dir() and self.folder.resolve() in work.parents:
                found[work] = pointer.parent
        return found

    def beside(self, work: Path) -> "Checkout":
        """Another working tree of the same repository, with an index of its own."""
        other = Checkout(self.repo, self.folder / "beside")
        other.folder.mkdir(exist_ok=True)
        other.work, other.dot_git = work, work / ".git"
        return other

    def is_private(self, path: str) -> bool:
        """Whether the file is none of the agent's work, and so is never committed."""
        tops = accumulate(path.split("/"), "{}/{}".format)
        return path.startswith(WORKSPACES) or any(path in self.made.get(top, ()) for top in tops)

    def _unlock(self) -> None:
        """One job has the checkout at a time, so a lock that is left belongs to a dead one."""
        self._index.with_suffix(".lock").unlink(missing_ok=True)

    def unstage(self, commit: str) -> None:
        """Forget what a job that died had staged, so that its changes are seen again."""
        self._unlock()
        self.git("read-tree", "--reset", commit)

    def reset(self, commit: str) -> None:
        """Leave exactly the commit's files, and those of set-up's that are as it left them."""
        self.work.mkdir(parents=True, exist_ok=True)
        self._unlock()
        self._differing.unlink(missing_ok=True)
        remove(self.dot_git)
        self.git("read-tree", "--reset", "-u", commit)
        for top in self._untracked():
            ours = self.made.get(top, {})
            found = dict(self._walk(top)) if ours else {}
            if ours and all(found.get(path) == stamp for path, stamp in ours.items()):
                for path in sorted(found.keys() - ours.keys(), reverse=True):
                    remove(self.work / path)
            else:
                remove(self.work / top)
        for path, pinned in self.submodules().items():
            # One that an agent has added is not in the user's checkout, and stays empty.
            if (self.repo.worktree / path / ".git").exists():
                self.submodule(path).reset(pinned)

    def _untracked(self) -> list[str]:
        return [path.rstrip("/") for path in self.git.fields("ls-files", "-z", "-o", "--directory")]

    def _walk(self, top: str) -> Iterator[tuple[str, list[int]]]:
        todo = [top]
        while todo:
            path = todo.pop()
            full = f"{self.work}/{path}"
            status = os.lstat(full)
            if S_ISDIR(status.st_mode):
                todo += [f"{path}/{name}" for name in os.listdir(full)]  # noqa: PTH208
                yield path, []
            else:
                yield path, [status.st_mtime_ns, status.st_size]

    def submodules(self) -> dict[str, str]:
        """The path and commit of each submodule in the index."""
        if not (self.work / ".gitmodules").exists():
            return {}
        entries = (entry.split("\t", 1) for entry in self.git.fields("ls-files", "-z", "-s"))
        return {path: head.split()[1] for head, path in entries if head.startswith("160000")}

    def submodule(self, path: str) -> "Checkout":
        """A submodule's files, checked out from the user's own copy of it."""
        source = self.repo.worktree / path
        inner = Checkout(Repository.discover(source), self.folder / "modules" / path)
        inner.folder.mkdir(parents=True, exist_ok=True)
        inner.work, inner.dot_git = self.work / path, self.work / path / ".git"
        return inner

    def copy_in(self, patterns: Sequence[str]) -> None:
        """Copy ignored files from the user's checkout. A tracked file stays as it is committed."""
        for source in (each for pattern in patterns for each in self.repo.worktree.glob(pattern)):
            files = [source] if not source.is_dir() else source.rglob("*")
            for file in (each for each in files if each.is_file()):
                path = file.relative_to(self.repo.worktree)
                target = self.work / path
                inside = target.parent.resolve().is_relative_to(self.work.resolve())
                if inside and (self.is_private(str(path)) or not os.path.lexists(target)):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.unlink(missing_ok=True)
                    shutil.copy2(file, target)

    def note_made(self) -> None:
        """Take everything untracked as set-up's own."""
        self.made = {top: dict(self._walk(top)) for top in self._untracked()}
        draft = self._manifest.with_suffix(".new")
        draft.write_text(json.dumps(self.made))
        draft.replace(self._manifest)

    def attach(self, branch: str, commit: str, branches: Mapping[str, str]) -> None:
        """Give the checkout a fresh .git folder, on `branch` at `commit`."""
        remove(self.dot_git)
        write_clone(self.repo, self.dot_git, branch=branch, commit=commit, branches=branches)
        given = Path(shutil.copy2(self._index, self.dot_git / "index")).stat()
        self._given = (given.st_mtime_ns, given.st_ino)
