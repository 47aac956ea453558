"""What set-up and `copy` put in a checkout. It is kept from job to job, and never committed."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from stat import S_ISDIR

from baton.git.clone import remove

# A path, and the modification time and size of the file there. A folder has neither.
Listing = dict[str, list[int]]
# These hold other people's code, which does not go stale when the project's changes.
_DEPENDENCIES = frozenset(
    {".bundle", ".gradle", ".pnpm-store", ".tox", ".venv", ".yarn"}
    | {"Pods", "deps", "node_modules", "vendor"}
)


class Products:
    def __init__(self, work: Path, manifest: Path) -> None:
        self._work, self._manifest = work, manifest

    @cached_property
    def made(self) -> dict[str, Listing]:
        """By topmost path."""
        return json.loads(self._manifest.read_bytes()) if self._manifest.exists() else {}

    def note(self, untracked: Sequence[str]) -> None:
        self.made = {top: dict(self._walk(top)) for top in untracked}
        draft = self._manifest.with_suffix(".new")
        draft.write_text(json.dumps(self.made))
        draft.replace(self._manifest)

    def holds(self, path: str) -> bool:
        """Whether the file is a product, wherever it has been moved, or an installed package's."""
        if self._is_listed(path) or any(map(self._is_dependency, _tops(path))):
            return True
        with suppress(OSError):
            return bool(self._moved) and tuple(_stamp(self._work / path)) in self._moved
        return False

    def _is_listed(self, path: str) -> bool:
        return any(path in self.made.get(top, ()) for top in _tops(path))

    def _is_dependency(self, top: str) -> bool:
        listing = self.made.get(top, {})
        named = not _DEPENDENCIES.isdisjoint(top.split("/"))
        return bool(listing) and (named or f"{top}/pyvenv.cfg" in listing)

    @cached_property
    def _moved(self) -> set[tuple[int, ...]]:
        """A move keeps a file's time and size, so those that have gone are known by them."""
        gone = (each for top, each in self.made.items() if not os.path.lexists(self._work / top))
        return {tuple(stamp) for listing in gone for stamp in listing.values() if stamp}

    def sweep(self, untracked: Sequence[str], *, stale: bool) -> None:
        """Remove all but the products that are as they were made; if `stale`, the dependencies."""
        intact = {}
        for top in untracked:
            ours = self.made.get(top, {}) if not stale or self._is_dependency(top) else {}
            found = dict(self._walk(top)) if ours else {}
            if ours and all(found.get(path) == stamp for path, stamp in ours.items()):
                intact[top] = found
            else:
                remove(self._work / top)
        for top, found in intact.items():
            # A lone file may be the stamp that tells set-up not to make the rest again.
            void = found[top] and len(intact) < len(self.made)
            for path in [top] if void else sorted(found.keys() - self.made[top], reverse=True):
                remove(self._work / path)

    def copy_in(self, worktree: Path, patterns: Sequence[str]) -> None:
        """Copy ignored files from the user's checkout. A tracked file stays as it is committed."""
        for source in (each for pattern in patterns for each in worktree.glob(pattern)):
            for file in source.rglob("*") if source.is_dir() else [source]:
                is_link = file != source and file.is_symlink()
                path = file.relative_to(worktree)
                target = self._work / path
                inside = target.parent.resolve().is_relative_to(self._work.resolve())
                free = self._is_listed(str(path)) or not os.path.lexists(target)
                if inside and free and (is_link or file.is_file()):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    remove(target)
                    if is_link:
                        target.symlink_to(_destination(file, worktree))
                    else:
                        shutil.copy2(file, target)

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
    return [] if S_ISDIR(status.st_mode) else [status.st_mtime_ns, status.st_size]


def _destination(link: Path, worktree: Path) -> str:
    """A link within the project must lead into the checkout, and any other to where it led."""
    place = os.path.normpath(link.parent / link.readlink())
    return os.path.relpath(place, link.parent) if Path(place).is_relative_to(worktree) else place
