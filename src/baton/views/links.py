"""Links into the dashboard."""

from pathlib import Path
from urllib.parse import quote
from zlib import crc32


def dashboard_port(git_dir: Path) -> int:
    """The same for a repository every time, so that a link works before `baton ui` has started."""
    return 7100 + crc32(bytes(git_dir)) % 800


def task_url(git_dir: Path, slug: str, task: str) -> str:
    return f"http://127.0.0.1:{dashboard_port(git_dir)}/#/runs/{slug}/tasks/{quote(task, safe='')}"
