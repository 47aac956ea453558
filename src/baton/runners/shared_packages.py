"""One copy of the packages that uv or pnpm installs, for all of a run's checkouts.

The installer runs once on the base, in a checkout beside its store, from which it can make hard
links. What it installs becomes a layer, which the sandbox lays under each checkout. A write goes to
the checkout, and never to the layer, and so never to the store.
"""

import mmap
import os
import re
import shutil
import time
from collections.abc import Iterator
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from stat import S_ISLNK, S_ISREG

import msgspec
from platformdirs import user_cache_path

from baton.files import replace_file
from baton.git.checkout import Checkout
from baton.git.clone import remove
from baton.model.jobs import CheckJob
from baton.runners import hard_links, sandbox, toolchains
from baton.runners.job_context import JobContext, StoppedError
from baton.signals import try_lock

# These keep the packages that they find, where `npm ci` would delete them all first.
_INSTALLERS = re.compile(r"\b(uv|pnpm)\b")
_INSTALL = re.compile(r" *(uv (sync|venv|pip (install|sync))|pnpm (install|i))( [-\w=./, ]*)?")
_SIGNS = ("pyvenv.cfg", ".modules.yaml")
# This installs what `_UV_INPUTS` name, runs no script of theirs, and builds the project again.
_ONLY_UV_SYNC = re.compile(r"uv sync( --(locked|frozen|dev|all-\w+|(extra|group)[ =][\w-]+))*")
_UV_INPUTS = ("*uv.lock", "*uv.toml", "*pyproject.toml", "*.python-version")


class _Contents(msgspec.Struct):
    """What the first set-up made. It is empty if that cannot be shared."""

    commit: str = ""
    # The layer's name, which is never used again, and the folders of packages in it.
    layer: str = ""
    packages: list[str] = []
    # The rest is copied, since one part of set-up's output may tell it to skip another.
    rest: list[str] = []
    # The path at which it was made, and the files and links that have it in them.
    place: str = ""
    placed: list[str] = []


class SharedPackages:
    def __init__(self, context: JobContext) -> None:
        job, self._context, self._checkout = context.job, context, context.checkout
        self._work = self._checkout.work
        self._folder = self._checkout.folder.with_name("packages")
        # What an earlier set-up installed must not stand in for what this one leaves out.
        given = sha256(repr((job.setup, job.copy)).encode()).hexdigest()
        self._listing = self._folder / f"{given}.json"
        self._applies = (
            context.confined and not job.own_path and _INSTALLERS.search(job.setup or "")
        )

    def leave_if_unfit(self) -> None:
        """After a reset: have set-up start from nothing, unless all of its output is in reach."""
        link, output = self._checkout.layer, self._checkout.setup_output
        if link.is_symlink() and not (self._applies and link.exists() and output.is_kept):
            # This also takes away the overlay's mark for a folder that was deleted.
            for top in output.made.keys() & {*self._checkout.untracked(), *_marks(self._work)}:
                remove(self._work / top)
            output.note([])
            link.unlink()

    def provide(self) -> None:
        """Give an empty checkout the layer, which the first job on the base makes."""
        job = self._context.job
        if not self._applies:
            return
        self._folder.mkdir(exist_ok=True)
        with (self._folder / "first.lock").open("ab") as lock:
            while not try_lock(lock):
                if self._context.folder.stopped:
                    raise StoppedError
                time.sleep(0.02)
            # No agent has had a hand in the base.
            if job.commit == job.base and not self._listing.exists():
                made = self._install() if sandbox.layers_in(self._folder) else _Contents()
                replace_file(self._listing, msgspec.json.encode(made))
        if self._listing.exists():
            contents = msgspec.json.decode(self._listing.read_bytes(), type=_Contents)
            if not (isinstance(job, CheckJob) and job.fresh) or self._is_as_fresh(contents):
                self._take(contents)

    def _is_as_fresh(self, contents: _Contents) -> bool:
        """Whether set-up ends on top of the layer just as it would in an empty checkout.

        That is never sure with pnpm, whose packages have scripts that may read the project.
        """
        job, git = self._context.job, self._checkout.repo.git
        if job.commit == contents.commit:
            return True
        if contents.rest or not (contents.packages and _ONLY_UV_SYNC.fullmatch(job.setup or "")):
            return False
        query = ("diff-tree", "-r", "--quiet", contents.commit, job.commit, "--", *_UV_INPUTS)
        return not git.call(*query, ok=(0, 1, 128))[0]

    def _install(self) -> _Contents:
        job, repo = self._context.job, self._checkout.repo
        # Any other command might edit a package, and so the store and the user's own packages.
        installs = "&&".join(takewhile(_INSTALL.fullmatch, (job.setup or "").split("&&"))).strip()
        store, linking = self._find_store(installs) if installs else (self._folder, {})
        first = Checkout(repo, store / f"baton-{self._folder.parent.name}")
        remove(first.folder)  # what a kill has left
        first.folder.mkdir(mode=0o700, parents=True)
        began = first.folder.stat().st_mtime
        try:
            first.reset(job.commit)
            first.attach("setup", job.commit, job.branches)
            first.setup_output.copy_in(repo.worktree, [*job.copy, *repo.hook_patterns])
            with self._context.working_in(first, linking):
                failed = self._context.shell(installs or job.setup or "").code
            contents = _Contents() if failed else _survey(first, job.commit, began)
            for top in (*contents.packages, *contents.rest):
                target = self._source(contents, top)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(first.work / top, target)
            return contents
        except PermissionError:
            return _Contents()
        finally:
            remove(first.folder)

    def _find_store(self, installs: str) -> tuple[Path, dict[str, str]]:
        """A folder in the same mount of the sandbox as the store, and the variables for linking."""
        linking = {"UV_LINK_MODE": "hardlink"}
        if "pnpm" not in installs:
            return user_cache_path().resolve(), linking
        answer = self._context.folder.path / "store"
        self._context.shell("pnpm store path", stdout=answer)
        store = Path(os.fsdecode(answer.read_bytes().strip())).parent
        if store.is_absolute() and store.resolve() in toolchains.shared_writable():
            return store.resolve(), linking | hard_links.for_pnpm(store_dir=str(store))
        return self._folder, {}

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
        # Only the ends that differ, since a file may have the home folder's name in another form.
        places = [Path(contents.place), self._work]
        old, new = (str(each.relative_to(os.path.commonpath(places))) for each in places)
        for path in contents.placed:
            _relocate(self._source(contents, path), self._work / path, old, new)
        self._checkout.note_made()

    def _source(self, contents: _Contents, path: str) -> Path:
        is_package = path.partition("/")[0] in contents.packages
        return self._folder / (contents.layer if is_package else f"{contents.layer}-rest") / path


def _marks(work: Path) -> list[str]:
    return [each.name for each in work.iterdir() if each.is_char_device()]


def _is_free(target: Path) -> bool:
    folder = target.parent
    return folder.is_dir() and folder.resolve() == folder and not os.path.lexists(target)


def _survey(first: Checkout, commit: str, began: float) -> _Contents:
    work, made = first.work, first.untracked()
    # Only at the top, since an overlay cannot rename a folder that has a layer inside.
    folders = (top for top in made if "/" not in top and not (work / top).is_symlink())
    packages = [top for top in folders if any((work / top / s).is_file() for s in _SIGNS)]
    if not packages:
        return _Contents()
    rest = [top for top in made if top not in packages and Path(top).name != "__pycache__"]
    placed = []
    for path in _mentioning(first, [*packages, *rest], began):
        file = work / path
        if file.parent.name == "__pycache__":
            file.unlink()
        elif file.is_symlink() or (file.is_file() and b"\0" not in file.read_bytes()):
            placed.append(path)
        else:
            return _Contents()  # A program that was built for this path works nowhere else.
    # Baton and git see no layer, and know an environment by this file.
    placed += [path for top in packages if (work / (path := f"{top}/pyvenv.cfg")).exists()]
    if re.search("[\ud800-\udfff]", "".join([*packages, *rest, *placed, str(work)])):
        return _Contents()  # JSON cannot hold a name that is not UTF-8.
    return _Contents(commit, os.urandom(8).hex(), packages, rest, str(work), placed)


def _mentioning(first: Checkout, tops: list[str], began: float) -> Iterator[str]:
    """The files and links that name the checkout, and whatever is neither, such as a pipe."""
    name = os.fsencode(first.folder.name)
    for path, status in hard_links.files_under(first.work, tops):
        full = f"{first.work}/{path}"
        was_in_store = status.st_nlink > 1 and status.st_mtime < began
        if S_ISLNK(status.st_mode):
            if name in os.readlink(os.fsencode(full)):  # noqa: PTH115
                yield path
        elif not S_ISREG(status.st_mode):
            yield path
        elif status.st_size and not was_in_store:
            with (
                open(full, "rb", buffering=0) as file,  # noqa: PTH123
                mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
            ):
                if content.find(name) >= 0:
                    yield path


def _relocate(source: Path, target: Path, old: str, new: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    if source.is_symlink():
        target.symlink_to(str(source.readlink()).replace(old, new))
    else:
        target.write_bytes(source.read_bytes().replace(os.fsencode(old), os.fsencode(new)))
        shutil.copymode(source, target)
