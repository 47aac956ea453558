"""The user's repository: where it is, and the settings that Baton's commits inherit."""

import os
import re
from functools import cached_property
from pathlib import Path

from baton.git.command import Git, GitError

_MINIMUM = (2, 38)
_CARRIED = r"^(user\.|filter\.|commit\.gpgsign|core\.(hookspath|autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode))"  # noqa: E501
_FALLBACK_IDENTITY = {"name": "Baton", "email": "baton@localhost"}


class Repository:
    """A repository, seen from one of its working trees."""

    def __init__(self, git_dir: Path, worktree: Path) -> None:
        self.git_dir = git_dir
        self.worktree = worktree

    @classmethod
    def discover(cls, folder: Path) -> "Repository":
        # Git accepted this folder when Baton first ran here, so it need not be asked again.
        folder = folder.resolve()
        top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
        runs = top / ".git" / "baton"
        if runs.is_dir() and runs.stat().st_uid == os.geteuid():
            return cls(runs.parent.resolve(), top)
        query = ("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
        git_dir, worktree = Git(folder)(*query).split("\n")
        return cls(Path(git_dir), Path(worktree))

    @cached_property
    def user_git(self) -> Git:
        """For reading the user's own checkout, such as its HEAD."""
        return Git(self.worktree)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Identity, hooks, signing and filters, as they apply in the user's checkout."""
        listing = self.user_git.call("config", "-z", "--get-regexp", _CARRIED, ok=(0, 1))[1]
        entries = listing.split("\0")[:-1]
        entries.remove(f"core.hookspath\n{os.devnull}")  # Baton's own, for its own commands
        pairs = (entry.partition("\n") for entry in entries)
        found = {key: value if has_value else "true" for key, has_value, value in pairs}
        return {f"user.{key}": value for key, value in _FALLBACK_IDENTITY.items()} | found

    @cached_property
    def git(self) -> Git:
        """For objects and refs. It has no working tree or index of the user's to disturb."""
        return self.git_in(self.git_dir)

    def git_in(self, folder: Path, **env: str) -> Git:
        identity = {
            f"GIT_{who}_{key.upper()}": self.settings[f"user.{key}"] or fallback
            for who in ("AUTHOR", "COMMITTER")
            for key, fallback in _FALLBACK_IDENTITY.items()
        }
        return Git(folder, {"GIT_DIR": str(self.git_dir), **identity, **env})

    def git_on(self, work: Path, index: Path, **env: str) -> Git:
        """For a working tree and an index that are not the user's."""
        return self.git_in(work, GIT_WORK_TREE=str(work), GIT_INDEX_FILE=str(index), **env)

    @cached_property
    def hooks(self) -> list[Path]:
        found = (self.git_dir / "hooks").glob("*")
        return [hook for hook in found if hook.suffix != ".sample" and hook.exists()]

    def hook_in(self, worktree: Path, name: str) -> Path | None:
        """The hook of this name that git would run in a working tree."""
        folder = Path(self.settings.get("core.hookspath") or self.git_dir / "hooks").expanduser()
        return hook if os.access(hook := worktree / folder / name, os.X_OK) else None

    @cached_property
    def hook_patterns(self) -> list[str]:
        """For `copy`: the untracked files in a working tree's folder of hooks, as with Husky."""
        folder = Path(self.settings.get("core.hookspath", ""))
        inside = folder.parts and not folder.is_absolute() and not {"..", ".git"} & {*folder.parts}
        query = ("ls-files", "-z", "-o", "--", f":(literal){folder}")
        files = self.user_git.fields(*query) if inside else []
        return [re.sub(r"([*?[])", r"[\1]", file) for file in files]

    @cached_property
    def tags(self) -> bytes:
        """As the sorted lines of a packed-refs file. Projects take their version from these."""
        query = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        return os.fsencode(self.git.call(*query)[1])

    @property
    def signs(self) -> bool:
        return self.settings.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")

    def commit(self, tree: str, parents: list[str], message: str, *, sign: bool = True) -> str:
        return self.git.commit(tree, parents, message, sign=sign and self.signs)

    def head_name(self) -> str:
        """The user's branch, or HEAD's commit when it is detached."""
        code, name = self.user_git.call("symbolic-ref", "-q", "--short", "HEAD", ok=(0, 1))
        return name.strip() if code == 0 else self.user_git("rev-parse", "HEAD")

    def has_edits(self) -> bool:
        status = ("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
        return bool(self.user_git(*status))

    def has_moved(self) -> bool:
        return not (self.git_dir / "HEAD").exists()

    def require_support(self, commit: str) -> None:
        """Raise unless this machine can check the commit out and merge it."""
        version = self.user_git("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _MINIMUM:
            raise GitError(f"Baton needs git 2.38 or newer, and this is {version}.")
        if (self.worktree / ".gitmodules").exists():
            modules = self.user_git("submodule", "status", "--recursive")
            if missing := re.search(r"^-\w+ (.*)", modules, re.MULTILINE):
                advice = "Run `git submodule update --init --recursive`."
                raise GitError(f"The submodule {missing[1]} is not checked out. {advice}")
        attributes = self.git.call("cat-file", "-p", f"{commit}:.gitattributes", ok=(0, 128))[1]
        if re.search(r"^[^#\n]*filter=lfs", attributes, re.MULTILINE) and not (
            "filter.lfs.clean" in self.settings and self.git.call("lfs", "version", ok=(0, 1))[1]
        ):
            raise GitError(
                "This repository uses Git LFS. Install git-lfs and run `git lfs install`."
            )
