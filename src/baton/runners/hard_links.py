"""Installers hard-link packages from their stores, so that an edit of one reaches all its users."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from baton.files import replacing


def forbidding(work: Path) -> dict[str, str]:
    """Variables that make uv and pnpm copy, which costs nothing where the file system can clone."""
    # Only where it is needed, since npm warns of a variable that it does not know.
    pnpm = for_pnpm(package_import_method="clone-or-copy")
    return {"UV_LINK_MODE": "copy"} | (pnpm if (work / "pnpm-lock.yaml").exists() else {})


def for_pnpm(**settings: str) -> dict[str, str]:
    """The prefix changed with pnpm 11."""
    return {f"{each}_config_{key}": settings[key] for key in settings for each in ("npm", "pnpm")}


def sever(work: Path, tops: Sequence[str]) -> None:
    """Put a copy in the place of each file under `tops` that has a name somewhere else too."""
    names = defaultdict(list)
    for path, status in files_under(work, tops):
        if S_ISREG(status.st_mode) and status.st_nlink > 1:
            names[status.st_ino, status.st_nlink].append(path)
    for (_, links), paths in names.items():
        for file in (work / path for path in paths if len(paths) < links):
            with file.open("rb") as content, replacing(file) as copy:
                shutil.copyfileobj(content, copy)
                copy.flush()
                shutil.copystat(file, copy.name)


def files_under(work: Path, tops: Sequence[str]) -> Iterator[tuple[str, os.stat_result]]:
    """All but the folders, less what is in those that may not be read."""
    todo = list(tops)
    while todo:
        path = todo.pop()
        status = os.lstat(full := f"{work}/{path}")
        if not S_ISDIR(status.st_mode):
            yield path, status
        elif os.access(full, os.R_OK | os.X_OK):
            todo += [f"{path}/{name}" for name in os.listdir(full)]  # noqa: PTH208
