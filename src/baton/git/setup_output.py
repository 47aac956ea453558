"""What `setup` and `copy` put in a checkout.

It is kept from job to job, and is not taken for an agent's work until the agent changes it.
"""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from stat import S_ISDIR

from baton.files import replace_file
from baton.git.clone import remove

# Each path, with the modification time, size and inode of the file there. A folder has none.
Listing = dict[str, list[int]]


class SetupOutput:
    def __init__(self, work: Path, manifest: Path) -> None:
        self._work, self._manifest = work, manifest
        # Whether the last sweep left any of it.
        self.is_kept = False

    @cached_property
    def made(self) -> dict[str, Listing]:
        """The files under each topmost untracked path."""
        return json.loads(self._manifest.read_bytes()) if self._manifest.exists() else {}

    def note(self, untracked: Sequence[str]) -> None:
        self.made = {top: self._listing(top) for top in untracked}
        self.is_kept &= bool(untracked)
        vars(self).pop("_uprooted", None)
        replace_file(self._manifest, json.dumps(self.made).encode())

    def lists(self, path: str) -> bool:
        """Whether set-up left something at this path, or the path is in a folder of packages."""
        listings = ((top, self.made[top]) for top in _tops(path) if top in self.made)
        return any(path in listing or _has_packages(top, listing) for top, listing in listings)

    def holds(self, path: str) -> bool:
        """Whether the file is as set-up left it, or is an installed package's."""
        listings = [(top, self.made[top]) for top in _tops(path) if top in self.made]
        return self.was_carried_to(path) or any(
            _has_packages(top, listing) or listing.get(path) == self._stamp(path)
            for top, listing in listings
        )

    def was_carried_to(self, path: str) -> bool:
        """Whether the file is set-up's, and only here because a folder above it was renamed.

        That often takes it out of the reach of .gitignore. A move keeps a file's stamp.
        """
        return bool(self._uprooted) and tuple(self._stamp(path)) in self._uprooted

    @cached_property
    def _uprooted(self) -> set[tuple[int, ...]]:
        gone = (top for top in self.made if not (self._work / top).parent.exists())
        return {tuple(stamp) for top in gone for stamp in self.made[top].values() if stamp}

    def sweep(self, untracked: Sequence[str], unignored: Sequence[str]) -> None:
        """Remove the untracked files that are not set-up's.

        One part of its output may tell set-up to skip the rest, so if a part has to go, all does.
        """
        strangers = [path for path in unignored if not self.holds(path)]
        # Python would trust a cached module whose source changed within the same second.
        kept = {top for top in self.made if Path(top).name != "__pycache__"}
        if not kept <= set(untracked) or any(map(self.lists, strangers)):
            kept = set()
        self.is_kept = bool(kept)
        for path in {*strangers, *untracked} - kept:
            remove(self._work / path)

    def copy_in(self, worktree: Path, patterns: Sequence[str]) -> None:
        """Copy ignored files from the user's checkout. A tracked file stays as it is committed."""
        sources = [each for pattern in patterns for each in worktree.glob(pattern)]
        for file in (f for each in sources for f in (each.rglob("*") if each.is_dir() else [each])):
            path = file.relative_to(worktree)
            target = self._work / path
            inside = target.parent.resolve().is_relative_to(self._work.resolve())
            free = self.lists(str(path)) or not os.path.lexists(target)
            link = self._link_for(file, worktree, sources)
            if inside and free and (link or file.is_file()):
                target.parent.mkdir(parents=True, exist_ok=True)
                remove(target)
                if link:
                    target.symlink_to(link)
                else:
                    shutil.copy2(file, target)

    def _link_for(self, file: Path, worktree: Path, sources: list[Path]) -> str | None:
        """Where the copy of a link should point. None means that the file itself is copied."""
        if not file.is_symlink():
            return None
        place = Path(os.path.normpath(file.parent / file.readlink()))
        if not place.is_relative_to(worktree):
            return str(place) if place.is_dir() else None
        there = (
            any(map(place.is_relative_to, sources))
            or (self._work / place.relative_to(worktree)).exists()
        )
        return os.path.relpath(place, file.parent) if there else None

    def _listing(self, top: str) -> Listing:
        """Packages are known by their folder, and are listed only if a rename could move it."""
        signs = {path: self._stamp(path) for path in (top, f"{top}/pyvenv.cfg")}
        signs = {path: stamp for path, stamp in signs.items() if stamp != [0]}
        return signs if "/" not in top and _has_packages(top, signs) else dict(self._walk(top))

    def _walk(self, top: str) -> Iterator[tuple[str, list[int]]]:
        todo = [top]
        while todo:
            path = todo.pop()
            if not (stamp := self._stamp(path)):
                todo += [f"{path}/{name}" for name in os.listdir(f"{self._work}/{path}")]  # noqa: PTH208
            yield path, stamp

    def _stamp(self, path: str) -> list[int]:
        try:
            status = os.lstat(f"{self._work}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            return [0]  # It equals no stamp that was noted.
        return (
            [] if S_ISDIR(status.st_mode) else [status.st_mtime_ns, status.st_size, status.st_ino]
        )


def _has_packages(top: str, listing: Listing) -> bool:
    """Only an installer writes in node_modules or in a Python environment."""
    return Path(top).name == "node_modules" or f"{top}/pyvenv.cfg" in listing


def _tops(path: str) -> Iterator[str]:
    return accumulate(path.split("/"), "{}/{}".format)
