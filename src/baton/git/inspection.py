"""Searching what a task adds for conflict markers, secrets and huge files."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from baton.git.blobs import BlobReader
from baton.git.command import Git, printable
from baton.git.file_changes import file_changes
from baton.secrets import Secret, file_secrets, keys_in, mask

LARGEST_MB = 50
_LARGEST = LARGEST_MB << 20
# A smaller file, such as `{}`, may equal another by chance.
_SMALLEST = 8
_LARGEST_SETTINGS = 256 << 10
# Every job reads these files for their values, so only so many that are not named as settings.
_MOST_OTHERS = 1000
_SETTINGS_NAME = re.compile(
    r"env|secret|credential|token|passw|key|auth|config|settings|^\.\w+rc$|^id_"
    r"|\.(cfg|conf|ini|pem|properties|tfvars|toml|ya?ml)$",
    re.IGNORECASE,
)
_MARKER = r"^(<{7}|>{7}) "


class Inspection(NamedTuple):
    # Every path that differs. A rename counts as both of its ends.
    files: list[str]
    # The files that gain conflict markers.
    markers: list[str]
    # Where each secret or huge file is, and of what kind. It never quotes a secret.
    findings: list[str]


class Confidential(NamedTuple):
    """What the user has on this machine, and no commit should."""

    values: list[Secret]
    # The files that `copy` brings, by their size and then their name.
    copies: dict[int, dict[str, Path]]

    def original_of(self, content: bytes) -> str | None:
        for name, file in self.copies.get(len(content), {}).items():
            with suppress(OSError):
                if file.read_bytes() == content:
                    return name
        return None


def confidential(worktree: Path, copy: Sequence[str], variables: list[Secret]) -> Confidential:
    found, others = Confidential(list(variables), {}), count()
    for file in _files([each for pattern in copy for each in worktree.glob(pattern)]):
        name, size = printable(str(file.relative_to(worktree))), file.stat().st_size
        found.copies.setdefault(size, {})[name] = file
        if size < _LARGEST_SETTINGS and (
            _SETTINGS_NAME.search(file.name) or name in copy or next(others) < _MOST_OTHERS
        ):
            values = file_secrets(os.fsdecode(file.read_bytes()))
            found.values.extend(Secret(f"{each.name} from {name}", each.value) for each in values)
    return found


def _files(paths: list[Path]) -> Iterator[Path]:
    """The files here. Installed packages are nobody's secret."""
    for path in paths:
        if not os.access(path, os.R_OK):
            continue
        if path.is_file() and path.stat().st_size >= _SMALLEST:
            yield path
        elif path.is_dir() and not path.is_symlink() and not _has_packages(path):
            yield from _files(sorted(path.iterdir()))


def _has_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").exists()


def inspect(
    git: Git, given: list[str], commit: str, message: str, private: Confidential | None
) -> Inspection:
    """Compare `commit` with the first of `given`. What any of those has already is no finding.

    Without `private`, only the files and the markers are looked for.
    """
    changes = {printable(each.path): each.new for each in file_changes(git, given[0], commit)}
    if private is None:
        return Inspection(list(changes), _files_with_new_markers(git, given[0], commit), [])
    blobs = {path: new.blob for path, new in changes.items() if new.mode[:2] in ("10", "12")}
    secrets = [("the commit message", each) for each in _secrets_in(message, private)]
    whole, has_markers = {}, False
    with BlobReader(git) as reader:
        for path, blob in blobs.items():
            if (content := reader.content(blob, most=_LARGEST)) is None:
                whole[path] = f"is over {LARGEST_MB} MB"
                continue
            text = os.fsdecode(content)
            secrets += [(path, each) for each in _secrets_in(text, private)]
            has_markers |= "<<<<<<< " in text or ">>>>>>> " in text
            if original := private.original_of(content):
                whole[path] = f"is a copy of {original}, which is not the project's"

    if whole:
        rows = [row.split(None, 4) for each in given for row in git.fields("ls-tree", "-rlz", each)]
        present = {blob for _, _, blob, _, _ in rows}
        huge = {printable(path) for *_, size, path in rows if size != "-" and int(size) > _LARGEST}
        whole = {p: why for p, why in whole.items() if blobs[p] not in present and p not in huge}
    old = _already_in(git, given, {_needle(each) for _, each in secrets})
    findings = [f"{path} {why}" for path, why in whole.items()]
    findings += [f"{path} holds {each.name}" for path, each in secrets if _needle(each) not in old]
    markers = _files_with_new_markers(git, given[0], commit) if has_markers else []
    findings = [mask(each, private.values) for each in dict.fromkeys(findings)]
    return Inspection(list(changes), markers, findings)


def _secrets_in(text: str, private: Confidential) -> list[Secret]:
    return [*(each for each in private.values if each.value in text), *keys_in(text)]


def _needle(secret: Secret) -> str:
    """Git searches line by line, and a private key has many."""
    return max(secret.value.splitlines(), key=len)


def _already_in(git: Git, commits: list[str], needles: set[str]) -> set[str]:
    if not needles:
        return set()
    search = ("grep", "--no-color", "--no-line-number", "--no-column", "-ahoF", "-f", "-")
    return set(git.call(*search, *commits, stdin="\n".join(needles), ok=(0, 1))[1].split("\n"))


def _files_with_new_markers(git: Git, old: str, new: str) -> list[str]:
    options = ("-r", "-p", "-U0", "--text", "-M", "--no-prefix", "--no-ext-diff", "--no-textconv")
    patch = git("diff-tree", *options, f"-G{_MARKER}", old, new)
    return [
        printable(match[1].rstrip("\t"))
        for section in re.split(r"^diff --git ", patch, flags=re.MULTILINE)
        if re.search(r"^\+(<{7}|>{7}) ", section, re.MULTILINE)
        and (match := re.search(r"^\+\+\+ (.*)", section, re.MULTILINE))
    ]
