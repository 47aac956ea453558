"""Telling the user when it was the sandbox that made a command fail, and what to set."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from baton.runners.credentials import CredentialStore

_READ_ONLY = re.compile(r"read-only file ?system|\bEROFS\b", re.IGNORECASE)
# A path in quotes may have spaces.
_PATH = re.compile(r"""['"`‘“](~?/[^'"`’”\n]+)|(?<![\w./:])(~?/[^\s'"`:,;()]+)""")
# Some tools name the path a few lines above the cause.
_LINES_BACK = 4


def explain(text: str, hidden: Mapping[Path, CredentialStore], *, is_setup: bool = False) -> str:
    """Lines to put after a failure, of which `text` is the command and its output.

    A missing credential can show in any words, so a failed set-up is always told what is hidden.
    """
    advice = []
    if _READ_ONLY.search(text):
        paths = _listed(_refused_paths(text)) or "a path outside the checkout"
        advice.append(
            f"[The sandbox refused a write to {paths}. "
            "To allow it, add its folder to `sandbox_write` in baton.toml.]"
        )
    missed = [path for path, store in hidden.items() if _is_missed(path, store, text)]
    if suspects := missed or (list(hidden) if is_setup and not advice else []):
        spelled = list(map(_spelled, suspects))
        also = ", and SSH_AUTH_SOCK to `pass_env`" if "$SSH_AUTH_SOCK" in spelled else ""
        advice.append(
            f"[The sandbox hides {_listed(spelled)}. "
            f"If this command needs one, add it to `sandbox_read` in baton.toml{also}.]"
        )
    return "".join(f"\n{line}" for line in advice)


def _refused_paths(text: str) -> list[str]:
    lines, found = text.splitlines(), []
    for number, line in enumerate(lines):
        if _READ_ONLY.search(line):
            nearest_first = reversed(lines[max(0, number - _LINES_BACK) : number + 1])
            # A line may open with the path of the program that printed it, so its last one counts.
            named = next(filter(None, map(_PATH.findall, nearest_first)), [])
            found += ["".join(named[-1])] if named else []
    return list(dict.fromkeys(found))[:3]


def _is_missed(path: Path, store: CredentialStore, text: str) -> bool:
    is_named = str(path) in text or _spelled(path) in text
    return is_named or bool(store.missed and re.search(store.missed, text, re.IGNORECASE))


def _spelled(path: Path) -> str:
    """The path as baton.toml should have it. An ssh agent's changes at every login."""
    if path == Path(os.environ.get("SSH_AUTH_SOCK", "")).resolve():
        return "$SSH_AUTH_SOCK"
    home = Path.home().resolve()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)


def _listed(paths: Iterable[str]) -> str:
    return ", ".join(json.dumps(path, ensure_ascii=False) for path in paths)
