"""The `orchestrate` skill, and installing it where agents look for skills."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from baton.errors import BatonError
from baton.files import replace_file

SOURCE = Path(__file__).with_name("orchestrate")
# The digest of each file as Baton wrote it, which is how an old version differs from an edit.
_RECEIPT = ".baton-installed.json"


class Installed(Struct):
    folder: str
    agents: list[str]
    result: Literal["installed", "updated", "unchanged"]


def install(root: Path | None, *, force: bool = False) -> list[Installed]:
    """Install the skill in the repository at `root`, or with None in the user's home folder.

    If a file in the way is not as Baton wrote it, nothing is written, unless `force`.
    """
    base = root or Path.home()
    claude = Path((root is None and os.environ.get("CLAUDE_CONFIG_DIR")) or base / ".claude")
    places = {
        claude / "skills" / SOURCE.name: ["Claude Code"],
        base / ".agents/skills" / SOURCE.name: ["Codex", "Cursor", "OpenClaw"],
    }
    files = {str(path.relative_to(SOURCE)): path.read_bytes() for path in SOURCE.rglob("*.md")}
    edited = [path for folder in places for path in _edited(folder, files)]
    if edited and not force:
        raise BatonError(
            "\n  ".join(
                ["Nothing was installed, because these are not as Baton wrote them:", *edited]
            )
            + "\nMove them away, or pass --force to overwrite them."
        )
    return [Installed(str(place), agents, _write(place, files)) for place, agents in places.items()]


def _digest(content: bytes) -> str:
    # Git may check a committed copy out with other line endings.
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _found(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.exists() else None


def _receipt(folder: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode((folder / _RECEIPT).read_bytes(), type=dict[str, str])
    except (FileNotFoundError, msgspec.DecodeError):
        return {}


def _edited(folder: Path, files: dict[str, bytes]) -> list[str]:
    written = _receipt(folder)
    return [
        str(folder / name)
        for name, content in sorted(files.items())
        if _found(folder / name) not in (None, _digest(content), written.get(name))
    ]


def _write(folder: Path, files: dict[str, bytes]) -> Literal["installed", "updated", "unchanged"]:
    written, digests = _receipt(folder), {name: _digest(files[name]) for name in sorted(files)}
    fresh = not (folder / "SKILL.md").exists()
    behind = [name for name in files if _found(folder / name) != digests[name]]
    for name in behind:
        replace_file(folder / name, files[name])
    for path in list(folder.rglob("*.md")):
        name = str(path.relative_to(folder))
        if name in written and name not in files and _found(path) == written[name]:
            path.unlink()
    if written != digests:
        replace_file(folder / _RECEIPT, msgspec.json.format(msgspec.json.encode(digests)) + b"\n")
    return "installed" if fresh else "updated" if behind else "unchanged"
