"""Carrying commits through the git remote. No text goes there, since others can read it.

A parcel is a commit whose parents are the commits to carry. Its message is a hash of its name, and
of the job or result that goes through Temporal. So only someone who can push is believed, and one
job's result cannot be passed off as another's.
"""

import re
import threading
import zlib
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from hashlib import sha256
from typing import Any, TypeVar

import msgspec

from baton.errors import BatonError
from baton.git.command import GitError
from baton.git.remotes import FETCH, PUSH
from baton.git.repository import Repository

T = TypeVar("T")
# Called before each try at a transfer. It may raise, to give up.
Glance = Callable[[], None]
TRANSIT = "refs/baton-transit"
_PUSH = (*PUSH, "--force", "--no-signed")
# The remote was reached, and said no.
_REFUSAL = re.compile(
    r"\[remote rejected]|not our ref|unadvertised object|HTTP 413|missing object|\[4(04|22)]"
)
_MOST_REFUSALS = 3
_TRANSFER_SECONDS = 1800
_QUERY_SECONDS = 30
_LONGEST_PAUSE = 15.0


class RefusedError(BatonError):
    """The remote will not take a commit, or does not have it."""


def require_remote(repo: Repository, name: str) -> None:
    """Raise unless this clone may push to the remote. Nothing is pushed."""
    if name not in repo.user_git("remote").splitlines():
        raise BatonError(
            f"Work travels between hosts through the git remote {name}, and there is none. "
            f"Run `git remote add {name} URL`, or set `remote` in [temporal]."
        )
    try:
        repo.user_git(*_PUSH, "--dry-run", "--", name, f":{TRANSIT}/probe", timeout=_QUERY_SECONDS)
    except GitError as error:
        raise BatonError(
            f"The git remote {name} cannot be pushed to without a prompt: {error}"
        ) from None


class _Batch:
    def __init__(self) -> None:
        self.items: dict[str, str] = {}
        self.succeeded: bool | None = None


class _Batcher:
    """Joins all waiting transfers into one, because a git host throttles hundreds at once."""

    def __init__(self, transfer: Callable[[Mapping[str, str]], object]) -> None:
        self._transfer = transfer
        self._next = _Batch()
        self._joining, self._sending = threading.Lock(), threading.Lock()

    def __call__(self, items: Mapping[str, str]) -> None:
        with self._joining:
            batch = self._next
            batch.items |= items
        with self._sending:
            if batch.succeeded is None:
                with self._joining:
                    self._next = _Batch()
                batch.succeeded = False
                if batch.items != items:
                    with suppress(GitError):
                        self._transfer(batch.items)
                        batch.succeeded = True
            # One bad commit fails its whole batch, so each then goes alone.
            if not batch.succeeded:
                self._transfer(items)


class Remote:
    """One run's refs on the remote. A remote that is away is waited for."""

    def __init__(self, repo: Repository, name: str, run: str) -> None:
        #: Why the last transfer failed, until one succeeds.
        self.trouble: str | None = None
        self._repo, self._name, self._prefix = repo, name, f"{TRANSIT}/{run}"
        # A remote's path may be relative to the working tree.
        self._git = repo.git_in(repo.worktree)
        self._push = _Batcher(self._push_now)
        self._fetch = _Batcher(self._fetch_now)
        self._closed = threading.Event()

    def send(
        self, name: str, message: object, commits: list[str], glance: Glance, *, base: bool = False
    ) -> tuple[str, bytes]:
        """Push a parcel as JOB/job or JOB/result. Returns it, and the packed message.

        With `base`, the first commit stays when the parcel has gone, so its history goes once.
        """
        packed = zlib.compress(msgspec.msgpack.encode(message))
        seal = self._seal(name, packed)
        parcel = self._repo.commit(f"{commits[0]}^{{tree}}", commits, seal, sign=False)
        if self._has_large_files(parcel):
            self._patiently(lambda: self._lfs("push", parcel), glance)
        updates = {f"{self._prefix}/{name}": parcel}
        updates |= {f"{self._prefix}/base": commits[0]} if base else {}
        self._patiently(lambda: self._push(updates), glance)
        return parcel, packed

    def receive(self, name: str, parcel: str, packed: bytes, kind: Any, glance: Glance) -> Any:
        """Fetch a parcel, and unpack the message that it vouches for."""
        self._bring(parcel, glance)
        if not self._git("cat-file", "commit", parcel).endswith(self._seal(name, packed)):
            raise BatonError("What came through Temporal does not match its commit on the remote.")
        try:
            return msgspec.msgpack.decode(zlib.decompress(packed), type=kind)
        except msgspec.DecodeError as error:
            raise BatonError(
                f"The engine and the host must run the same version of Baton: {error}"
            ) from None

    def salvage(self, job: str, glance: Glance) -> str | None:
        """Fetch the commit that a host has pushed for this job, if there is one."""
        name = f"{self._prefix}/{job}/result"
        if parcel := self._patiently(lambda: self._list(name), glance).get(name):
            self._bring(parcel, glance)
        return parcel and self._git.resolve(f"{parcel}^")

    def discard(self, job: str) -> None:
        """Remove a job's refs. Any that a failure leaves behind go with `sweep`."""
        with suppress(GitError):
            self._push({f"{self._prefix}/{job}/{kind}": "" for kind in ("job", "result")})

    def sweep(self, *, keep: Callable[[str], bool]) -> None:
        """Remove every ref of the run's, except those of the jobs to keep."""
        with suppress(GitError):
            names = self._list(f"{self._prefix}/*")
            if spent := [name for name in names if not keep(name.split("/")[3])]:
                self._push(dict.fromkeys(spent, ""))

    def close(self) -> None:
        """Whoever waits for the remote gets CancelledError."""
        self._closed.set()

    def _seal(self, name: str, packed: bytes) -> str:
        return sha256(f"{self._prefix}/{name}\0".encode() + packed).hexdigest()

    def _bring(self, parcel: str, glance: Glance) -> None:
        self._patiently(lambda: self._fetch({parcel: ""}), glance)
        if self._has_large_files(parcel):
            self._patiently(lambda: self._lfs("fetch", parcel), glance)

    def _has_large_files(self, commit: str) -> bool:
        """Whether Git LFS is in use. Baton runs no hooks, so it moves those files itself."""
        if "filter.lfs.clean" not in self._repo.settings:
            return False
        query = ("grep", "--quiet", "filter=lfs", commit, "--", "*.gitattributes")
        return self._git.call(*query, ok=(0, 1))[0] == 0

    def _lfs(self, command: str, commit: str) -> None:
        self._git("lfs", command, self._name, commit, timeout=_TRANSFER_SECONDS)

    def _list(self, pattern: str) -> dict[str, str]:
        listing = self._git("ls-remote", "--", self._name, pattern, timeout=_QUERY_SECONDS)
        return {name: commit for commit, name in map(str.split, listing.splitlines())}

    def _push_now(self, updates: Mapping[str, str]) -> None:
        refspecs = (f"{commit}:{name}" for name, commit in updates.items())
        self._git(*_PUSH, "--", self._name, *refspecs, timeout=_TRANSFER_SECONDS)

    def _fetch_now(self, commits: Mapping[str, str]) -> None:
        self._git(*FETCH, "--", self._name, *commits, timeout=_TRANSFER_SECONDS)

    def _patiently(self, call: Callable[[], T], glance: Glance) -> T:
        pause, refusals = 0.1, 0
        while not self._closed.is_set():
            glance()
            try:
                found = call()
            except GitError as error:
                # A refusal can be the remote's own race for a lock, so it is tried again too.
                refusals += bool(_REFUSAL.search(str(error)))
                if refusals == _MOST_REFUSALS:
                    self.trouble = None
                    raise RefusedError(f"the git remote {self._name} refused: {error}") from None
                self.trouble = f"waiting for the git remote {self._name}: {error}"
                self._closed.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                self.trouble = None
                return found
        raise CancelledError
