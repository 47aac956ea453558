"""Keeping what came with a goal, out of the reach of agents and of `git clean`."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from baton.errors import BatonError
from baton.files import replace_file
from baton.model.origin import Origin
from baton.store.home import Home
from baton.store.shared import SharedFolder

# Far longer than it takes a kickoff to get from holding a file to storing its goal.
_GRACE_SECONDS = 3600


def _held(git_dir: Path) -> Path:
    return SharedFolder(git_dir).path / "attachments"


def hold(git_dir: Path, content: bytes) -> str:
    """Keep an attached file until its goal has a run. Returns its digest."""
    digest = sha256(content).hexdigest()
    SharedFolder(git_dir).make()
    replace_file(_held(git_dir) / digest, content, durable=True)
    return digest


def release(git_dir: Path, waiting: Callable[[], Iterable[Origin]]) -> None:
    """Forget the held files that no waiting goal has."""
    with suppress(FileNotFoundError), os.scandir(_held(git_dir)) as held:
        if old := {e.name for e in held if e.stat().st_mtime < time.time() - _GRACE_SECONDS}:
            for digest in old.difference(*(each.attachments.values() for each in waiting())):
                (_held(git_dir) / digest).unlink()


def save(home: Home, origin: Origin) -> None:
    """Give a run that is being made its own copy."""
    if origin == Origin():
        # A kickoff that was killed may have left one under this name.
        (home.path / "origin.json").unlink(missing_ok=True)
        return
    home.path.mkdir(exist_ok=True, mode=0o700)
    for name, digest in origin.attachments.items():
        content = _read(_held(home.git_dir) / digest, name)
        replace_file(home.path / "attachments" / name, content, durable=True)
    replace_file(home.path / "origin.json", msgspec.json.encode(origin), durable=True)


def load(home: Home) -> Origin:
    try:
        return msgspec.json.decode((home.path / "origin.json").read_bytes(), type=Origin)
    except FileNotFoundError:
        return Origin()


def attached(home: Home) -> dict[str, bytes]:
    """The run's attachments, by their paths in a checkout's workspace."""
    paths = {name: f"attachments/{name}" for name in load(home).attachments}
    return {path: _read(home.path / path, name) for name, path in paths.items()}


def _read(path: Path, name: str) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise BatonError(f"Baton's copy of the attachment {name} is gone from {path}.") from None
