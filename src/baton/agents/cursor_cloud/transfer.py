"""Carrying a checkout's files to a branch on the remote, and the work on that branch back.

What is sent is a parcel: one commit with the start commit's files and the workspace. What comes
back is left in the checkout as uncommitted edits, so no parcel is ever an ancestor of what lands.

Git runs with the user's settings, since those know how to log in to the remote, but it writes
objects to a folder of the task's own and moves no ref: the user's repository is only read.
"""

import shutil
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from baton.agents.cursor_cloud.errors import CloudError
from baton.agents.cursor_cloud.remote import CloudRemote
from baton.git import remotes
from baton.git.checkout import WORKSPACES, Checkout, pointers
from baton.git.clone import remove
from baton.git.repository import Repository
from baton.model.agent import Failure

_PUSH = (*remotes.PUSH, "--no-signed")
# --keep stores a pack, which git syncs to disk.
_FETCH = (*remotes.FETCH, "--keep")
_MESSAGE = "Start of a turn, sent by Baton [skip ci]"


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold SIGTERM back, from git too. The end of a turn sends it to every process."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class CodeTransfer:
    def __init__(
        self, repo: Repository, remote: CloudRemote, work: Path, start: str, folder: Path
    ) -> None:
        self.remote = remote
        self._start, self._work = start, work
        objects, index = folder / "objects", folder / "index"
        (objects / "info").mkdir(parents=True, exist_ok=True)
        (objects / "info/alternates").write_bytes(bytes(repo.git_dir / "objects") + b"\n")
        own = {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_INDEX_FILE": str(index)}
        self._git = repo.git_in(work, GIT_WORK_TREE=str(work), **own)
        self._agents_index = repo.git_on(work, work / ".git/index")
        # A relative URL or `core.sshCommand` starts from the user's own checkout.
        self._wire = repo.git_in(repo.worktree, **own)

        index.with_suffix(".lock").unlink(missing_ok=True)
        # The checkout's index knows the files' times, so unchanged ones are not written again.
        shutil.copy2(work / ".git/index", index)
        self._git("read-tree", "--reset", start)
        made = Checkout(repo, work.parent).setup_output
        found = self._git.fields("ls-files", "-z", "-o", "-c", "--", WORKSPACES)
        listing = "".join(f"{path}\0" for path in found if not made.lists(path))
        self._git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listing)

    def tree(self) -> str:
        """What a parcel would hold now."""
        return self._git("write-tree")

    def pack(self, *after: str | None) -> str:
        """A parcel that also descends from `after`, so that its branch only ever moves forward."""
        return self._commit(self.tree(), [*filter(None, after), self._start])

    @uninterrupted()
    def send(self, parcel: str, branch: str) -> None:
        self._wire(*_PUSH, "--", self.remote.url, f"{parcel}:refs/heads/{branch}")

    @uninterrupted()
    def fetch(self, branches: Sequence[str]) -> dict[str, str]:
        """The tip of each of these branches that the remote has."""
        refs = {f"refs/heads/{branch}": branch for branch in branches}
        rows = map(str.split, self._wire("ls-remote", "--", self.remote.url, *refs).splitlines())
        tips = {ref: commit for commit, ref in rows if ref in refs}
        if tips:
            self._wire(*_FETCH, "--", self.remote.url, *tips)
        return {branch: tips[ref] for ref, branch in refs.items() if ref in tips}

    @uninterrupted()
    def holds(self, commit: str, other: str) -> bool:
        return self._git.merge_base(commit, other) == other

    @uninterrupted()
    def unpack(self, parcel: str, tip: str, branch: str) -> None:
        """Put the work at `tip` in the checkout.

        It is a merge, so an agent that worked from an older commit undoes nobody's work.
        """
        here = self._commit(self.tree(), [parcel])
        query = ("merge-tree", "--write-tree", "--name-only", "--no-messages", here, tip)
        code, output = self._git.call(*query, ok=(0, 1, 128))
        if code:
            files = ", ".join(output.splitlines()[1:]) or "its whole history"
            text = (
                f"The cloud agent did not work from the commit that it was given, and conflicts "
                f"with it in {files}. Its work is left on {branch} on {self.remote.name}."
            )
            raise CloudError(Failure("unknown", text))
        self._stage_submodules(output.strip())
        self._git("read-tree", "--reset", "-u", output.strip())

    def _stage_submodules(self, tree: str) -> None:
        """No file shows a submodule's commit, so it is staged, as a local agent would have it."""
        rows = (row.split("\t", 1) for row in self._git.fields("ls-tree", "-z", "-r", "-d", tree))
        after = {path: head.split()[2] for head, path in rows if head.startswith("160000")}
        before = pointers(self._git)
        for path in before.keys() - after.keys():
            self._agents_index("update-index", "--force-remove", "--", path)
            remove(self._work / path)  # Git would leave its files, and they would be committed.
        for path, commit in after.items() - before.items():
            entry = f"160000,{commit},{path}"
            self._agents_index("update-index", "--add", "--replace", "--cacheinfo", entry)

    @uninterrupted()
    def delete(self, branch: str, tip: str) -> None:
        """Delete the branch, unless it has moved on from `tip`."""
        ref = f"refs/heads/{branch}"
        self._wire(*_PUSH, f"--force-with-lease={ref}:{tip}", "--", self.remote.url, f":{ref}")

    def _commit(self, tree: str, parents: Sequence[str]) -> str:
        # The record of a turn in flight names these commits, and must hold after a power cut.
        return self._git.commit(tree, parents, _MESSAGE, sign=False, durable=True)
