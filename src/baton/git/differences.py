"""How a checkout's tracked files differ from its commit, to tell what one command did to them."""

import hashlib
from pathlib import Path

from baton.git.checkout import Checkout


def differences(checkout: Checkout) -> dict[str, str]:
    """A fingerprint of each tracked file that differs. Git finds them without reading the rest."""
    paths = checkout.git.fields("ls-files", "-z", "--modified")
    found = {path: _fingerprint(checkout.work / path) for path in paths}
    for folder, (inner, _) in checkout.filled().items():
        found |= {f"{folder}/{path}": mark for path, mark in differences(inner).items()}
    return found


def changed_since(checkout: Checkout, before: dict[str, str]) -> set[str]:
    """The tracked files whose content, mode or presence is not as `differences` found it."""
    return {path for path, _ in before.items() ^ differences(checkout).items()}


def _fingerprint(path: Path) -> str:
    try:
        if path.is_symlink():
            return f"link to {path.readlink()}"
        if not path.is_file():
            return "no file"
        with path.open("rb") as file:
            return f"{path.stat().st_mode & 0o100} {hashlib.file_digest(file, 'sha1').hexdigest()}"
    except PermissionError:
        return "unreadable"
