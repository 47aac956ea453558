"""Reading any number of files out of commits with one git process."""

import os
from typing import TYPE_CHECKING, Self

from baton.git.command import Git, GitError

if TYPE_CHECKING:
    from subprocess import Popen

_LARGEST = 1_000_000


class BlobReader:
    """Starts git at the first read, and ends it at the end of the `with` block."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._process: Popen[bytes] | None = None
        self._texts: dict[str, str | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.communicate()

    def text(self, name: str) -> str | None:
        """A blob, by id or as `commit:path`. It is "" if missing, and None if huge or binary."""
        if name not in self._texts:
            data = self.content(name, most=_LARGEST)
            self._texts[name] = None if data is None or b"\0" in data else os.fsdecode(data)
        return self._texts[name]

    def content(self, name: str, *, most: int) -> bytes | None:
        """None if the blob has more than `most` bytes."""
        size = self._ask("info", name)[0] if "\0" not in name else 0
        return None if size > most else self._ask("contents", name)[1] if size else b""

    def _ask(self, request: str, name: str) -> tuple[int, bytes]:
        self._process = self._process or self._git.start("cat-file", "--batch-command", "-z")
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        requests.write(os.fsencode(f"{request} {name}\0"))
        requests.flush()
        header = replies.readline()
        if not header:
            raise GitError("git cat-file ended before it had answered.")
        if header.split()[1:2] != [b"blob"] or b":" in header:
            # The reply for a missing file repeats its name, line breaks and all.
            for _ in range(name.count("\n") if b":" in header else 0):
                replies.readline()
            return 0, b""
        size = int(header.split()[2])
        return size, replies.read(size + 1)[:-1] if request == "contents" else b""
