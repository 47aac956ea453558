"""Confine writes with bubblewrap. Reads and the network stay open."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_state_path

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-user", "--unshare-pid", "--cap-drop", "ALL", "--die-with-parent"),
)

# Package stores under HOME. One that is missing is made only if its program is installed.
_STORES = {
    ".bun/install/cache": "bun",
    ".cargo/git": "cargo",
    ".cargo/registry": "cargo",
    ".gem": "gem",
    ".gradle": "java",
    ".ivy2": "sbt",
    ".local/share/pnpm/store": "pnpm",
    ".local/share/uv/python": "uv",
    ".local/share/virtualenvs": "pipenv",
    ".m2/repository": "java",
    ".m2/wrapper": "java",
    ".nuget/packages": "dotnet",
    ".pub-cache": "dart",
    ".yarn/berry": "yarn",
    "go/pkg": "go",
}
_STORE_VARIABLES = (
    "GOCACHE",
    "GOMODCACHE",
    "GRADLE_USER_HOME",
    "NPM_CONFIG_CACHE",
    "PIP_CACHE_DIR",
    "TMPDIR",
    "UV_CACHE_DIR",
    "XDG_CACHE_HOME",
    "YARN_CACHE_FOLDER",
    "npm_config_cache",
)
_MOVED_STORES = {"CARGO_HOME": ("git", "registry"), "GOPATH": ("pkg",)}


@cache
def bubblewrap() -> str | None:
    """The path of bubblewrap, if it is installed and this system lets it work."""
    if path := shutil.which("bwrap"):
        with suppress(OSError, subprocess.SubprocessError):
            probe = [path, *_ISOLATION, "/bin/sh", "-c", ":"]
            subprocess.run(probe, capture_output=True, check=True, timeout=30)
            return path
    return None


def shared_writable() -> list[Path]:
    """Temporary folders, caches and package stores, which every confined command may write to."""
    home = Path.home()
    paths = [Path("/tmp"), Path("/var/tmp"), home / ".cache", home / ".npm"]
    paths += [Path(os.environ.get(name, "")) for name in _STORE_VARIABLES]
    for name, stores in _MOVED_STORES.items():
        root = Path(os.environ.get(name, "").partition(os.pathsep)[0])
        paths += [root / store for store in stores]
    for store, program in _STORES.items():
        if (home / store).exists() or shutil.which(program):
            paths.append(home / store)
    if (caches := home / "Library/Caches").exists():
        paths.append(caches)
    return _made([path for path in paths if path.is_absolute()])


def named(folders: Sequence[str], worktree: Path) -> list[Path]:
    """The places that `sandbox_write` means, with `~` and variables as a shell would read them."""
    expanded = [os.path.expanduser(os.path.expandvars(each)) for each in folders]  # noqa: PTH111
    return [worktree / each for each in expanded if not each.startswith(("$", "~"))]


def confine(
    argv: Sequence[str], *, cwd: Path, writable: Sequence[Path], protected: Sequence[Path]
) -> list[str]:
    """The command line that runs `argv` in the sandbox.

    Of `writable` and `protected`, the path nearest to a file decides, and `protected` wins a tie.
    Shared folders never open anything that is protected.
    """
    closed = [path.resolve() for path in protected if path.exists()]
    shared = [path for path in shared_writable() if not any(map(path.is_relative_to, closed))]
    mounts = dict.fromkeys([*shared, *_made(writable)], "--bind")
    mounts |= dict.fromkeys(closed, "--ro-bind")
    # A mount point cannot be renamed, so a protected folder cannot be moved by its parents either.
    for path in closed:
        mode = "--ro-bind"
        for parent in reversed(path.parents):
            mode = mounts.get(parent, mode)
            if mode == "--bind":
                mounts[parent] = mode
    binds = [word for path in sorted(mounts) for word in (mounts[path], str(path), str(path))]
    # The dashboard's token would let an agent overrule its own gates.
    secrets = _made([user_state_path("baton") / "dashboard"])
    binds += [word for path in secrets for word in ("--tmpfs", str(path))]
    program = shutil.which("bwrap") or "bwrap"
    return [program, *_ISOLATION, *binds, "--chdir", str(cwd), "--", *argv]


def _made(paths: Sequence[Path]) -> list[Path]:
    """The real paths of these. Only what exists can be mounted, so missing folders are made."""
    made = []
    for path in paths:
        with suppress(OSError):
            if not path.exists():
                path.mkdir(parents=True, exist_ok=True)
            made.append(path.resolve())
    return list(dict.fromkeys(made))
