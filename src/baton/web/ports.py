"""Finding the dashboard a port.

Links name a port, and a browser keeps the token for each port apart, so a repository stays on the
same one for as long as it can.
"""

import errno
import fcntl
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from baton.errors import BatonError
from baton.signals import is_locked


def listen(port: int) -> socket.socket | None:
    """A socket on loopback, or None if the port is in use."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return None
        raise BatonError(f"Cannot listen on port {port}: {error.strerror}. Try --port 0.") from None
    # Otherwise a reply's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(folder: Path, port: int, fingerprint: str) -> Iterator[None]:
    """Show that this repository's dashboard is on `port`, and with which token."""
    with (folder / f"{port}.lock").open("w") as lock:
        print(fingerprint, end="", file=lock, flush=True)
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def served_with(folder: Path, port: int) -> str | None:
    """The fingerprint of this repository's dashboard on `port`, if it has one there.

    Asking the port itself would mean showing the token to whatever listens on it.
    """
    lock = folder / f"{port}.lock"
    return lock.read_text() if is_locked(lock) else None
