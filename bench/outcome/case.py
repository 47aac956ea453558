"""A case: a library at a pinned version, what is taken out of it, and the goal."""

import hashlib
import shutil
import subprocess
from pathlib import Path
from typing import Annotated

import msgspec

from baton import BatonError

CASES = Path(__file__).with_name("cases")


class Case(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    # The name on PyPI, which is also the name to import.
    package: str
    version: str = ""
    sha256: str = ""
    # A local folder to use instead of PyPI, relative to the case's file.
    folder: str | None = None
    requires: list[str] = []
    # A pytest command, in which {python} is the interpreter. The goal may name it as {check}.
    check: str
    goal: str
    tests: str = "tests"
    # Globs of the modules whose functions lose their bodies.
    hollow: list[str] = []
    # Paths or pytest ids that are removed, and never scored.
    delete: list[str] = []
    # Paths or pytest ids that are removed, and then scored.
    hold_back: list[str] = []
    # The share of the other test functions that is held back too.
    hold_back_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    seed: int = 0

    @classmethod
    def read(cls, name: str) -> "Case":
        """A built-in case by its name, or any case by its path."""
        path = Path(name) if name.endswith(".toml") else CASES / f"{name}.toml"
        if not path.is_file():
            known = ", ".join(sorted(each.stem for each in CASES.glob("*.toml")))
            raise BatonError(f"there is no case {name}: give a .toml file, or one of {known}")
        try:
            case = msgspec.toml.decode(path.read_bytes(), type=cls)
        except msgspec.DecodeError as error:
            raise BatonError(f"{path}: {error}") from None
        if case.folder:
            case.folder = str((path.parent / case.folder).resolve())
        elif not (case.version and case.sha256):
            raise BatonError(f"{path}: give `version` and `sha256`, or `folder`")
        return case

    def fetch(self, python: str, scratch: Path) -> Path:
        """Put the untouched library in a folder under `scratch`, and return that folder."""
        unpacked = scratch / "original"
        if self.folder:
            stale = shutil.ignore_patterns(".git", "__pycache__", ".pytest_cache")
            return shutil.copytree(self.folder, unpacked, ignore=stale)
        download = [python, "-m", "pip", "download", "--no-deps", "--no-cache-dir"]
        pinned = f"{self.package}=={self.version}"
        output_of(*download, "--no-binary", self.package, pinned, cwd=scratch)
        (sdist,) = scratch.glob("*.tar.gz")
        if (digest := hashlib.sha256(sdist.read_bytes()).hexdigest()) != self.sha256:
            raise BatonError(f"{sdist.name} has the SHA-256 {digest}, which is not the case's")
        unpacked.mkdir()
        output_of("tar", "-xf", sdist, cwd=unpacked)
        (root,) = unpacked.iterdir()
        return root


def output_of(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise BatonError(f"`{' '.join(map(str, command))}` failed:\n{done.stderr.strip()}")
    return done.stdout
