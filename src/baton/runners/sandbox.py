"""Confining a command with bubblewrap. The network stays open, and so do most reads."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_state_path

from baton.runners import credentials, toolchains
from baton.runners.toolchains import made

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-user", "--unshare-pid", "--cap-drop", "ALL", "--die-with-parent"),
)
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_REMEDY = (
    "AppArmor does not let it make user namespaces. To allow it, run: "
    "printf 'abi <abi/4.0>,\\nprofile bwrap {path} flags=(unconfined) {{\\n  userns,\\n}}\\n' "
    "| sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)

# What bubblewrap is to put at each path: an option, and that option's source if it takes one.
_Mounts = dict[Path, tuple[str, ...]]


@cache
def bubblewrap() -> str | None:
    """The path of bubblewrap, if it is installed and this system lets it work."""
    return None if obstacle() else shutil.which("bwrap")


def obstacle() -> str | None:
    """Why bubblewrap does not work, if it is installed."""
    if not (path := shutil.which("bwrap")):
        return None
    try:
        done = _try(path)
    except (OSError, subprocess.SubprocessError) as error:
        return str(error)
    with suppress(OSError):
        if done.returncode and APPARMOR_SWITCH.read_text().strip() == "1":
            return _APPARMOR_REMEDY.format(path=Path(path).resolve())
    return (done.stderr.strip() or f"it exits {done.returncode}") if done.returncode else None


def layers_in(folder: Path) -> bool:
    """Whether a layer can lie under a checkout here. It takes bubblewrap 0.11 and Linux 5.11."""
    with TemporaryDirectory(dir=folder) as trial:
        layer, top = made([Path(trial, "layer"), Path(trial, "top")])
        return not _try(bubblewrap() or "bwrap", *_overlay(layer, top), str(top)).returncode


def _try(program: str, *options: str) -> subprocess.CompletedProcess[str]:
    probe = [program, *_ISOLATION, *options, "/bin/sh", "-c", ":"]
    return subprocess.run(probe, capture_output=True, text=True, errors="replace", timeout=30)


def _overlay(layer: Path, top: Path) -> tuple[str, ...]:
    (scratch,) = made([top.with_name("overlay")])
    return ("--overlay-src", str(layer.resolve()), "--overlay", str(top), str(scratch))


def named(folders: Sequence[str], worktree: Path) -> list[Path]:
    """The places that `sandbox_write` or `sandbox_read` means, with `~` and variables expanded."""
    expanded = [os.path.expanduser(os.path.expandvars(each)) for each in folders]  # noqa: PTH111
    return [worktree / each for each in expanded if each and not each.startswith(("$", "~"))]


def confine(
    argv: Sequence[str],
    *,
    cwd: Path,
    writable: Sequence[Path],
    protected: Sequence[Path],
    readable: Sequence[Path] = (),
    private: Path | None = None,
    layer: Path | None = None,
) -> list[str]:
    """The command line that runs `argv` in the sandbox.

    Of `writable` and `protected`, the path nearest to a file decides, and `protected` wins a tie.
    Shared folders never open anything that is protected. Credentials are hidden unless they are in
    `readable`, or `writable` names them. What is `readable` inside a writable folder is closed.
    `private` keeps the checkout's copies of tools' folders.
    The files of `layer` show through `cwd`, which gets its own copy of any that is changed.
    """
    closed = [path.resolve() for path in protected if path.exists()]
    opened = made(writable)
    shared = [p for p in toolchains.shared_writable() if not any(map(p.is_relative_to, closed))]
    mounts = _bound("--bind", shared)
    mounts |= _for_tools(private, opened) if private else {}
    mounts |= _hiding(readable, opened)
    mounts |= _bound("--bind", opened) | _bound("--ro-bind", closed)
    _pin_parents(mounts)
    mounts |= {cwd.resolve(): _overlay(layer, cwd.resolve())} if layer else {}
    # The dashboard's token would let an agent overrule its own gates.
    mounts |= dict.fromkeys(made([user_state_path("baton") / "dashboard"]), ("--tmpfs",))
    words = [word for path in sorted(mounts) for word in (*mounts[path], str(path))]
    program = shutil.which("bwrap") or "bwrap"
    return [program, *_ISOLATION, *words, "--chdir", str(cwd), "--", *argv]


def _bound(option: str, paths: Sequence[Path]) -> _Mounts:
    return {path: (option, str(path)) for path in paths}


def _for_tools(private: Path, opened: Sequence[Path]) -> _Mounts:
    mounts: _Mounts = {}
    for folder, entries in toolchains.private_folders():
        # A user who has opened the real folder means it to be used.
        if not any(map(folder.is_relative_to, opened)):
            for copy in made([private / folder.relative_to("/")]):
                mounts |= {folder: ("--bind", str(copy))} | _bound("--ro-bind", entries)
    copies = toolchains.own_ssh_config(private)
    return mounts | {file: ("--ro-bind", str(copy)) for file, copy in copies.items()}


def _hiding(readable: Sequence[Path], opened: Sequence[Path]) -> _Mounts:
    """A hidden folder or file looks empty, which tools take better than a refusal to read it."""
    hidden = credentials.hidden(readable)
    mounts: _Mounts = {
        path: ("--tmpfs",) if path.is_dir() else ("--dev-bind", os.devnull)
        for path in hidden
        if not any(parent in hidden for parent in path.parents)
    }
    existing = (path.resolve() for path in readable if os.path.exists(path))  # noqa: PTH110
    inside = [path for path in existing if any(map(path.is_relative_to, [*hidden, *opened]))]
    return mounts | _bound("--ro-bind", inside)


def _pin_parents(mounts: _Mounts) -> None:
    """Keep what is closed or hidden from being moved: a mount point cannot be renamed."""
    for path in [path for path, (option, *_) in mounts.items() if option != "--bind"]:
        is_writable = False
        for parent in reversed(path.parents):
            if parent in mounts:
                is_writable = mounts[parent] == ("--bind", str(parent))
            elif is_writable:
                mounts[parent] = ("--bind", str(parent))
