"""Ten ports that no other job on this machine has."""

import os
import socket

_FIRST, _BLOCKS, _SIZE = 20000, 1200, 10
# A block is held by binding one UDP port below the range, which the kernel frees on any exit.
_LOCKS = _FIRST - _BLOCKS


def reserve() -> tuple[int, socket.socket]:
    """The first port of a free block, and the socket that holds the block while it is open."""
    offset = int.from_bytes(os.urandom(2))
    for step in range(_BLOCKS):
        block = (offset + step) % _BLOCKS
        first = _FIRST + block * _SIZE
        lock = socket.socket(type=socket.SOCK_DGRAM)
        try:
            lock.bind(("127.0.0.1", _LOCKS + block))
            for port in range(first, first + _SIZE):
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
        except OSError:
            lock.close()
        else:
            return first, lock
    raise OSError(f"no ten ports in a row are free from {_FIRST} up")
