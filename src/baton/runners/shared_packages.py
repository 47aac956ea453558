"""One copy of the packages that uv or pnpm installs, for all of a run's checkouts.

Both would hard-link from their store, which cannot cross the sandbox's mounts, and which would let
an agent's edit reach every checkout. So what set-up first installs on the base becomes a layer,
which the sandbox lays under each checkout. A write goes to the checkout, and never to the layer.
"""

import mmap
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISDIR, S_ISLNK, S_ISREG

import msgspec

from baton.files import replace_file
from baton.git.clone import remove
from baton.model.jobs import CheckJob
from baton.runners import sandbox
from baton.runners.job_context import JobContext, StoppedError
from baton.signals import try_lock

# These keep the packages that they find, where `npm ci` would delete them all first.
_INSTALLERS = re.compile(r"\b(uv|pnpm)\b")
_SIGNS = ("pyvenv.cfg", ".modules.yaml")


class _Contents(msgspec.Struct):
    """What the first set-up made. It is empty if that cannot be shared."""

    commit: str = ""
    # The layer's name, which is never used again, and the folders of packages in it.
    layer: str = ""
    packages: list[str] = []
    # The rest is copied, since one part of set-up's output may tell it to skip another.
    rest: list[str] = []
    # The end of the first checkout's path, and the files and links that have it in them.
    place: str = ""
    placed: list[str] = []


class SharedPackages:
    def __init__(self, context: JobContext) -> None:
        job, self._context, self._checkout = context.job, context, context.checkout
        self._work = self._checkout.work
        self._folder = self._checkout.folder.with_name("packages")
        self._listing = self._folder / "contents.json"
        self._place = "/".join(self._work.parts[-3:])
        self._applies = (
            context.confined and not job.own_path and _INSTALLERS.search(job.setup or "")
        )
        self._is_unused = not self._work.exists()

    def leave_if_unfit(self) -> None:
        """After a reset: have set-up start from nothing, unless all of its output is in reach."""
        link, output = self._checkout.layer, self._checkout.setup_output
        if link.is_symlink() and not (self._applies and link.exists() and output.is_kept):
            # This also takes away the overlay's mark for a folder that was deleted.
            for top in output.made.keys() & {*self._checkout.untracked(), *_marks(self._work)}:
                remove(self._work / top)
            output.note([])
            link.unlink()

    @contextmanager
    def around_setup(self, *, runs: bool) -> Iterator[list[str]]:
        """Give an empty checkout the layer, or make the layer of the paths put in the list."""
        job, made = self._context.job, list[str]()
        if runs and self._applies and not self._checkout.setup_output.is_kept:
            self._folder.mkdir(exist_ok=True)
            with (self._folder / "first.lock").open("ab") as lock:
                while not try_lock(lock):
                    if self._context.folder.stopped:
                        raise StoppedError
                    time.sleep(0.02)
                # No agent has had a hand in the base, or in a checkout that has not been used.
                may_be_first = self._is_unused and job.commit == job.base
                if may_be_first and not self._listing.exists() and sandbox.layers_in(self._folder):
                    yield made
                    self._take(self._give(made))
                    return
            if self._listing.exists():
                contents = msgspec.json.decode(self._listing.read_bytes(), type=_Contents)
                if job.commit == contents.commit or not (isinstance(job, CheckJob) and job.fresh):
                    self._take(contents)
        yield made

    def _give(self, made: list[str]) -> _Contents:
        try:
            contents = self._survey(made)
        except PermissionError:
            contents = _Contents()
        if contents.packages:
            self._checkout.setup_output.note([])  # so that a kill leaves nothing half-kept
            for top in (*contents.packages, *contents.rest):
                target = self._source(contents, top)
                target.parent.mkdir(parents=True, exist_ok=True)
                (self._work / top).rename(target)
        replace_file(self._listing, msgspec.json.encode(contents))
        return contents

    def _survey(self, made: list[str]) -> _Contents:
        # Only at the top, since an overlay cannot rename a folder that has a layer inside.
        folders = (top for top in made if "/" not in top and not (self._work / top).is_symlink())
        packages = [t for t in folders if any((self._work / t / s).is_file() for s in _SIGNS)]
        if not packages:
            return _Contents()
        rest = [top for top in made if top not in packages and Path(top).name != "__pycache__"]
        placed = []
        for path in _mentioning(self._work, [*packages, *rest], os.fsencode(self._place)):
            file = self._work / path
            if file.parent.name == "__pycache__":
                file.unlink()
            elif file.is_symlink() or (file.is_file() and b"\0" not in file.read_bytes()):
                placed.append(path)
            else:
                return _Contents()  # A program that was built for this path works nowhere else.
        # Baton and git see no layer, and know an environment by this file.
        placed += [
            path for top in packages if (self._work / (path := f"{top}/pyvenv.cfg")).exists()
        ]
        if re.search("[\ud800-\udfff]", "".join([*packages, *rest, *placed])):
            return _Contents()  # JSON cannot hold a name that is not UTF-8.
        commit, layer = self._context.job.commit, os.urandom(8).hex()
        return _Contents(commit, layer, packages, rest, self._place, placed)

    def _take(self, contents: _Contents) -> None:
        targets = [self._work.resolve() / top for top in (*contents.packages, *contents.rest)]
        if not (targets and all(map(_is_free, targets))):
            return
        self._checkout.setup_output.note([])
        self._checkout.layer.symlink_to(self._folder / contents.layer)
        for top in contents.packages:
            (self._work / top).mkdir()
        for top in contents.rest:
            source = self._source(contents, top)
            if source.is_dir() and not source.is_symlink():
                shutil.copytree(source, self._work / top, symlinks=True)
            else:
                shutil.copy2(source, self._work / top, follow_symlinks=False)
        for path in contents.placed:
            _relocate(self._source(contents, path), self._work / path, contents.place, self._place)
        self._checkout.note_made()

    def _source(self, contents: _Contents, path: str) -> Path:
        is_package = path.partition("/")[0] in contents.packages
        return self._folder / (contents.layer if is_package else f"{contents.layer}-rest") / path


def _marks(work: Path) -> list[str]:
    return [each.name for each in work.iterdir() if each.is_char_device()]


def _is_free(target: Path) -> bool:
    folder = target.parent
    return folder.is_dir() and folder.resolve() == folder and not os.path.lexists(target)


def _mentioning(work: Path, tops: list[str], text: bytes) -> Iterator[str]:
    """The files and links that have this text in them, and whatever is neither, such as a pipe."""
    todo = list(tops)
    while todo:
        path = todo.pop()
        full = f"{work}/{path}"
        status = os.lstat(full)
        if S_ISDIR(status.st_mode):
            todo += [f"{path}/{name}" for name in os.listdir(full)]  # noqa: PTH208
        elif S_ISLNK(status.st_mode):
            if text in os.readlink(os.fsencode(full)):  # noqa: PTH115
                yield path
        elif not S_ISREG(status.st_mode):
            yield path
        elif status.st_size:
            with (
                open(full, "rb", buffering=0) as file,  # noqa: PTH123
                mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
            ):
                if content.find(text) >= 0:
                    yield path


def _relocate(source: Path, target: Path, old: str, new: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    if source.is_symlink():
        target.symlink_to(str(source.readlink()).replace(old, new))
    else:
        target.write_bytes(source.read_bytes().replace(os.fsencode(old), os.fsencode(new)))
        shutil.copymode(source, target)
