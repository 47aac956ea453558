"""What set-up and `copy` put in a checkout. It is kept from job to job, and never committed."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from stat import S_ISDIR

from baton.files import replace_file
from baton.git.clone import remove

# A path, and the modification time, size and inode of the file there. A folder has none.
Listing = dict[str, list[int]]
# These hold other people's code, or caches, and do not go stale when the project's code changes.
_LASTING = re.compile(
    r"""(^|/)( \.(bundle|gradle|pnpm-store|tox|venv|yarn) | Pods | deps | node_modules | vendor
    | __pycache__ | [^/]+\.egg-info )(/|$)""",
    re.VERBOSE,
)


class SetupOutput:
    def __init__(self, work: Path, manifest: Path) -> None:
        self._work, self._manifest = work, manifest
        self._copies = manifest.with_name("copied.json")
        self.incomplete = False

    @cached_property
    def made(self) -> dict[str, Listing]:
        """By topmost path."""
        return json.loads(self._manifest.read_bytes()) if self._manifest.exists() else {}

    def note(self, untracked: Sequence[str]) -> None:
        self.made = {top: dict(self._walk(top)) for top in untracked}
        replace_file(self._manifest, json.dumps(self.made).encode())

    def holds(self, path: str) -> bool:
        """Whether the file is a product, even a moved one, or an installed package's."""
        if self._is_listed(path) or any(map(self._has_packages, _tops(path))):
            return True
        with suppress(OSError):
            stamp = tuple(_stamp(self._work / path)) if self.made else ()
            return f"/{path}".endswith(self._endings.get(stamp, ()))
        return False

    def _is_listed(self, path: str) -> bool:
        return any(path in self.made.get(top, ()) for top in _tops(path))

    def _has_packages(self, top: str) -> bool:
        """Only an installer writes in these."""
        listing = self.made.get(top, {})
        return bool(listing) and (
            Path(top).name == "node_modules" or f"{top}/pyvenv.cfg" in listing
        )

    @cached_property
    def _endings(self) -> dict[tuple[int, ...], tuple[str, ...]]:
        """How the path of a moved file must end, by its stamp, which a move keeps.

        A copy stays private under any name. Set-up's own files do while only a folder above them
        is renamed: one that is taken out and put among the sources is meant to be kept.
        """
        copied = set(json.loads(self._copies.read_bytes()) if self._copies.exists() else ())
        found: dict[tuple[int, ...], tuple[str, ...]] = {}
        for top, listing in self.made.items():
            above = top.rfind("/") + 1
            for path, stamp in listing.items():
                ending = "" if path in copied else f"/{path[above:]}"
                found[tuple(stamp)] = (*found.get(tuple(stamp), ()), ending) if stamp else ()
        return found

    def sweep(self, untracked: Sequence[str], *, stale: bool) -> None:
        """Remove all but the products that are as they were made; if `stale`, the lasting ones."""
        intact, tampered = {}, not self.made.keys() <= set(untracked)
        for top in untracked:
            lasts = not stale or self._has_packages(top) or _LASTING.search(top)
            ours = self.made.get(top, {}) if lasts else {}
            found = dict(self._walk(top)) if ours else {}
            if ours and all(found.get(path) == stamp for path, stamp in ours.items()):
                intact[top] = found
            else:
                tampered |= bool(ours) and Path(top).name != "__pycache__"
                remove(self._work / top)
        for top, found in intact.items():
            # A lone file may be the stamp that tells set-up not to make the rest again.
            void = tampered and found[top]
            for path in [top] if void else sorted(found.keys() - self.made[top], reverse=True):
                remove(self._work / path)

    def are_missing(self) -> bool:
        """Whether one that was swept has not been made again."""
        needed = (top for top in self.made if Path(top).name != "__pycache__")
        return not all(os.path.lexists(self._work / top) for top in needed)

    def copy_in(self, worktree: Path, patterns: Sequence[str]) -> None:
        """Copy ignored files from the user's checkout. A tracked file stays as it is committed."""
        sources = [each for pattern in patterns for each in worktree.glob(pattern)]
        copied = []
        for file in (f for each in sources for f in (each.rglob("*") if each.is_dir() else [each])):
            path = file.relative_to(worktree)
            target = self._work / path
            inside = target.parent.resolve().is_relative_to(self._work.resolve())
            free = self._is_listed(str(path)) or not os.path.lexists(target)
            link = self._link_for(file, worktree, sources)
            if inside and free and (link or file.is_file()):
                target.parent.mkdir(parents=True, exist_ok=True)
                remove(target)
                if link:
                    target.symlink_to(link)
                else:
                    shutil.copy2(file, target)
                    copied.append(str(path))
        if copied or self._copies.exists():
            self._copies.write_text(json.dumps(copied))

    def _link_for(self, file: Path, worktree: Path, sources: list[Path]) -> str | None:
        """A link stays one if the checkout has what it leads to, or that is a folder elsewhere."""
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

    def _walk(self, top: str) -> Iterator[tuple[str, list[int]]]:
        todo = [top]
        while todo:
            path = todo.pop()
            full = f"{self._work}/{path}"
            if not (stamp := _stamp(full)):
                todo += [f"{path}/{name}" for name in os.listdir(full)]  # noqa: PTH208
            yield path, stamp


def _tops(path: str) -> Iterator[str]:
    return accumulate(path.split("/"), "{}/{}".format)


def _stamp(path: str | Path) -> list[int]:
    status = os.lstat(path)
    return [] if S_ISDIR(status.st_mode) else [status.st_mtime_ns, status.st_size, status.st_ino]
