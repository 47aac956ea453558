"""What common tools need of the home folder and the system, in order to work in the sandbox."""

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path, user_state_path

from baton.files import replace_file

TEMPORARY = [Path("/tmp"), Path("/var/tmp")]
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
_MOVED_STORES = {"CARGO_HOME": ("git", "registry"), "GOPATH": ("pkg",), "PNPM_HOME": ("store",)}
_DOTNET_INSTALL = ("dotnet", "dnx", "host", "metadata", "packs", "sdk", "sdk-manifests", "shared")
_SSH_CONFIG = Path("/etc/ssh/ssh_config")
_SSH_INCLUDE = re.compile(r"^[ \t]*Include[ \t=]+(.*)", re.IGNORECASE | re.MULTILINE)


def shared_writable() -> list[Path]:
    """Temporary folders, caches and package stores, which every confined command may write to."""
    home = Path.home()
    paths = [*TEMPORARY, home / ".cache", home / ".npm"]
    paths += [Path(os.environ.get(name, "")) for name in _STORE_VARIABLES]
    for name, stores in _MOVED_STORES.items():
        root = Path(os.environ.get(name, "").partition(os.pathsep)[0])
        paths += [root / store for store in stores]
    for store, program in _STORES.items():
        if (home / store).exists() or shutil.which(program):
            paths.append(home / store)
    if (caches := home / "Library/Caches").exists():
        paths.append(caches)
    return made([path for path in paths if path.is_absolute()])


def private_folders() -> Iterator[tuple[Path, list[Path]]]:
    """Folders that a tool must write to, but from which the user later runs programs unconfined.

    Each checkout has its own copy, empty but for the listed entries, which are the user's own.
    """
    home, data = Path.home(), user_data_path()
    pnpm = _moved("PNPM_HOME", data / "pnpm")
    dotnet = _moved("DOTNET_CLI_HOME", home)
    folders = [
        ("uv", _moved("UV_TOOL_DIR", data / "uv/tools"), ["[!.]*"]),
        ("mise", _moved("MISE_STATE_DIR", user_state_path("mise")), ["trusted-configs"]),
        ("mise", _moved("MISE_DATA_DIR", data / "mise"), ["*"]),
        ("pnpm", pnpm / ".tools", ["*/*"]),
        ("dotnet", dotnet / ".dotnet", [*_DOTNET_INSTALL, "templates", "tools"]),
        ("dotnet", dotnet / ".nuget/NuGet", ["*"]),
        ("dotnet", dotnet / ".templateengine", []),
        ("dotnet", dotnet / ".aspnet", []),
        ("dotnet", data / "NuGet", []),
    ]
    for program, folder, patterns in folders:
        for real in made([folder]) if folder.exists() or shutil.which(program) else ():
            yield real, [entry for each in patterns for entry in real.glob(each) if entry.exists()]


def trusting(checkout: Path) -> dict[str, str]:
    """Variables that make tools trust a checkout's settings, since nobody is there to be asked."""
    trusted = [os.environ.get("MISE_TRUSTED_CONFIG_PATHS"), str(checkout)]
    return {"MISE_TRUSTED_CONFIG_PATHS": os.pathsep.join(filter(None, trusted))}


def _moved(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def own_ssh_config(folder: Path) -> dict[Path, Path]:
    """The files that the system's ssh config includes, each with a copy that the user owns.

    In the sandbox, root's files seem to be nobody's, and ssh refuses to include such a file.
    """
    copies: dict[Path, Path] = {}
    todo = _included_by(_SSH_CONFIG)
    while todo:
        file = todo.pop().resolve()
        with suppress(OSError):
            if file not in copies and file.stat().st_uid != os.getuid():
                copy = made([folder])[0] / f"ssh-{len(copies)}"
                replace_file(copy, file.read_bytes())
                copy.chmod(0o600)
                copies[file] = copy
                todo += _included_by(file)
    return copies


def _included_by(file: Path) -> list[Path]:
    with suppress(OSError):
        patterns = " ".join(_SSH_INCLUDE.findall(file.read_text(errors="replace"))).split()
        full = (str(_SSH_CONFIG.parent / each.strip('"')) for each in patterns)
        return [Path(found) for each in full for found in glob.glob(each)]  # noqa: PTH207
    return []


def made(paths: Sequence[Path]) -> list[Path]:
    """The real paths of these. Only what exists can be mounted, so missing folders are made."""
    made = []
    for path in paths:
        with suppress(OSError):
            if not path.exists():
                path.mkdir(parents=True, exist_ok=True)
            made.append(path.resolve())
    return list(dict.fromkeys(made))
