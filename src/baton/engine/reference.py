"""Reference material: workspace files that are neither a plan nor a view."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from baton.files import replace_file
from baton.views.files import OWN_FILES

_MOST_BYTES = 16 << 20


def is_reference(name: str) -> bool:
    return name.partition("/")[0] not in OWN_FILES and not name.endswith(".draft")


def gather(folders: Iterable[Path]) -> dict[str, bytes]:
    """The material in these folders. A later folder's file wins over an earlier one's."""
    files, room = {}, _MOST_BYTES
    for folder in filter(Path.is_dir, folders):
        for top in (each for each in folder.iterdir() if is_reference(each.name)):
            for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
                if path.is_file() and path.stat().st_size <= room:
                    content = files[str(path.relative_to(folder))] = path.read_bytes()
                    room -= len(content)
    return files


def keep(files: Mapping[str, bytes], archive: Path, workspace: Path) -> None:
    """Save what an agent wrote, and show it in the workspace unless the user has a file there."""
    for name, content in files.items():
        saved, shown = archive / name, workspace / name
        if not is_reference(name) or ".." in Path(name).parts or Path(name).is_absolute():
            continue
        # A file and a folder of one name cannot both be kept. The first stays.
        with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):
            if not shown.exists() or (saved.is_file() and shown.read_bytes() == saved.read_bytes()):
                replace_file(shown, content)
            replace_file(saved, content)
