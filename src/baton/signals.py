"""How Baton's processes notice each other: a bell to ring, and a lock that shows life."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


def listen(bell: Path) -> int:
    """A descriptor that becomes readable when the bell is rung."""
    with suppress(FileExistsError):
        os.mkfifo(bell)
    return os.open(bell, os.O_RDWR | os.O_NONBLOCK)


def ring(bell: Path) -> None:
    """Wake the listener. Having none, or one that has been woken already, is fine."""
    with suppress(OSError), os.fdopen(os.open(bell, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
        pipe.write(b"!")


def try_lock(file: BinaryIO) -> bool:
    """Take the lock on an open file, unless another process has it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(lock: Path) -> bool:
    """Whether a live process holds the lock. The kernel frees it however that process ends."""
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
