"""Links into the dashboard. None carries the token, so they may be printed and posted."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote
from zlib import crc32

from baton.files import replace_file


def _port_file(git_dir: Path) -> Path:
    return git_dir / "baton" / "dashboard.port"


def dashboard_port(git_dir: Path) -> int:
    """The port that `baton ui` last used here, or the one that it will try first."""
    with suppress(OSError, ValueError):
        if 0 < (port := int(_port_file(git_dir).read_text())) < 65536:
            return port
    return 7100 + crc32(bytes(git_dir)) % 800


def remember_port(git_dir: Path, port: int) -> None:
    """Have later links, and the next `baton ui`, use this port."""
    replace_file(_port_file(git_dir), f"{port}\n".encode())


def dashboard_url(port: int) -> str:
    return f"http://127.0.0.1:{port}/"


def task_url(git_dir: Path, slug: str, task: str) -> str:
    return f"{dashboard_url(dashboard_port(git_dir))}#/runs/{slug}/tasks/{quote(task, safe='')}"
