"""Deleting a large folder without waiting: it is moved aside, and a detached process removes it."""

import fcntl
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from baton.git.clone import remove

# Fewer files than this are deleted in less time than a process takes to start.
_MANY = 2000


class Trash:
    """All runs share one, so whichever ends next empties what a kill has left in it."""

    def __init__(self, checkouts: Path) -> None:
        self._folder = checkouts.with_name(".trash")

    def delete(self, paths: Sequence[Path]) -> None:
        found = (len(folders) + len(files) for each in paths for _, folders, files in os.walk(each))
        are_many = any(count > _MANY for count in accumulate(found))
        for path in paths:
            if are_many:
                self._folder.mkdir(exist_ok=True)
                path.rename(self._folder / os.urandom(8).hex())
            else:
                remove(path)
        if any(self._folder.glob("*")):
            self._empty_in_background()

    def _empty_in_background(self) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self._folder],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()


def _delete_all_in(folder: Path) -> None:
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    for each in folder.iterdir():
        with suppress(OSError):  # such as files that a container made as root
            remove(each)


if __name__ == "__main__":
    _delete_all_in(Path(sys.argv[1]))
