"""The .git folder that an agent sees: a private clone that borrows the repository's objects.

It is written afresh for every job, so no lock, stash, hook or half-done rebase outlives one. A few
small files are all that `git clone --shared` would make, at a tenth of its cost.
"""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from baton.git import clone_remotes
from baton.git.repository import Repository


def remove(path: Path) -> None:
    """Delete a file, link or folder, even one that has been made read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def write_clone(
    repo: Repository, dot_git: Path, *, branch: str, commit: str, branches: Mapping[str, str]
) -> None:
    branches = {
        name: at
        for name, at in branches.items()
        if os.fsencode(f" refs/tags/{name}\n") not in repo.tags
    }
    heads = {f"refs/heads/{name}": each for name, each in {**branches, branch: commit}.items()}
    remote = {f"refs/remotes/origin/{name}": each for name, each in branches.items()}
    base = {"core.repositoryformatversion": "0"}
    if len(commit) == 64:
        base = {"core.repositoryformatversion": "1", "extensions.objectformat": "sha256"}
    origin = dot_git / "origin"
    settings = {
        **base,
        **repo.settings,
        "commit.gpgsign": "false",
        "gc.auto": "0",
        "maintenance.auto": "false",
    }
    entries = [*settings.items(), *clone_remotes.settings(repo, origin)]
    _write_git_dir(repo, dot_git, branch, heads | remote, entries, repo.tags)
    _write_git_dir(repo, origin, branch, heads, {**base, "core.bare": "true"}.items())
    (dot_git / "no-pushing").write_text(clone_remotes.NO_PUSHING)
    for name, rules in (
        (clone_remotes.NESTED_FILE, clone_remotes.nested_settings(repo)),
        (clone_remotes.EVERYWHERE_FILE, clone_remotes.everywhere_settings(repo)),
    ):
        (dot_git / name).write_text(_config(rules), errors="surrogateescape")

    (dot_git / "info").mkdir()
    for name in ("info/exclude", "info/attributes"):
        with suppress(FileNotFoundError):
            shutil.copyfile(repo.git_dir / name, dot_git / name)
    for hook in repo.hooks:
        (dot_git / "hooks").mkdir(exist_ok=True)
        _copy_hook(hook, dot_git / "hooks" / hook.name, dot_git.parent.resolve())


def _copy_hook(hook: Path, copy: Path, work: Path) -> None:
    """A link into the project is copied as a link: its script may look for files beside itself."""
    target = (copy.parent / hook.readlink()).resolve() if hook.is_symlink() else None
    if target and target.exists() and target.is_relative_to(work):
        copy.symlink_to(hook.readlink())
    elif hook.is_dir():
        copy.mkdir()
        for each in filter(Path.exists, hook.iterdir()):
            _copy_hook(each, copy / each.name, work)
    else:
        shutil.copy(hook, copy)


def source_of(dot_git: Path) -> Path | None:
    """The git folder whose objects this one borrows, if Baton wrote it."""
    alternates = dot_git / "origin/objects/info/alternates"
    return (
        Path(os.fsdecode(alternates.read_bytes().strip())).parent if alternates.exists() else None
    )


def ignore(dot_git: Path, paths: Iterable[str]) -> None:
    """Keep these paths out of the agent's `git status` and `git add -A`."""
    with (dot_git / "info/exclude").open("a", errors="surrogateescape") as exclude:
        exclude.writelines(f"\n/{_literal(path)}" for path in paths)


def _write_git_dir(
    repo: Repository,
    path: Path,
    branch: str,
    refs: Mapping[str, str],
    settings: Iterable[tuple[str, str]],
    tags: bytes = b"",
) -> None:
    (path / "objects/info").mkdir(parents=True)
    (path / "refs").mkdir()
    files = {
        "HEAD": f"ref: refs/heads/{branch}\n",
        "objects/info/alternates": f"{repo.git_dir / 'objects'}\n",
        "config": _config(settings),
    }
    for name, text in files.items():
        (path / name).write_text(text, errors="surrogateescape")
    write_refs(repo, path, refs, tags)


def write_refs(repo: Repository, git_dir: Path, refs: Mapping[str, str], tags: bytes) -> None:
    """Give a new git folder that borrows the repository's objects these branches and tags.

    If the repository is shallow, the new folder is marked as shallow at the same commits.
    """
    # Without this heading, every git command would sort the whole file.
    lines = [f"{refs[name]} {name}\n" for name in sorted(refs, key=os.fsencode)]
    with (git_dir / "packed-refs").open("wb") as file:
        file.writelines([b"# pack-refs with: sorted \n", os.fsencode("".join(lines)), tags])
    with suppress(FileNotFoundError):
        shutil.copyfile(repo.git_dir / "shallow", git_dir / "shallow")


def _config(settings: Iterable[tuple[str, str]]) -> str:
    return "".join(_config_entry(key, value) for key, value in settings)


def _config_entry(key: str, value: str) -> str:
    def quote(text: str) -> str:
        escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        return f'"{escaped}"'

    section, *middle, name = key.split(".")
    subsection = f" {quote('.'.join(middle))}" if middle else ""
    return f"[{section}{subsection}]\n\t{name} = {quote(value)}\n"


def _literal(path: str) -> str:
    return "".join(f"\\{char}" if char in "\\*?[ " else char for char in path.replace("\n", "?"))
