"""Running git on one repository."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen

# Baton's own commands run no hook and no helper that a working tree could supply.
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.filesRefLockTimeout=10000",
    "core.packedRefsTimeout=10000",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
_OPTIONS = tuple(word for setting in _SETTINGS for word in ("-c", setting))
_REDIRECTS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
)
_SIGNING_SECONDS = 60


class GitError(Exception):
    """A git command failed. The message is git's own."""


class GitKilledError(GitError):
    """Git was ended by a signal, which says nothing about the command."""


class Git:
    """Runs git in one folder, with extra variables."""

    def __init__(self, cwd: str | Path, env: Mapping[str, str] | None = None) -> None:
        self.cwd = cwd
        self.extra = dict(env or {})
        inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "en"}
        self._env = inherited | quiet | self.extra
        # Baton's own replace refs must work even for a user who has turned theirs off.
        replaces = "GIT_REPLACE_REF_BASE" in self.extra
        self._options = (*_OPTIONS, *("-c", "core.useReplaceRefs=true") * replaces)

    def call(
        self, *args: str, stdin: str = "", ok: tuple[int, ...] = (0,), timeout: float | None = None
    ) -> tuple[int, str]:
        """The exit code, which must be in `ok`, and stdout."""
        import subprocess  # `baton status` runs no git, and is quicker without it

        try:
            done = subprocess.run(
                ["git", *self._options, *args],
                cwd=self.cwd,
                env=self._env,
                input=os.fsencode(stdin) if stdin else None,
                stdin=None if stdin else subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout,
                # Ctrl-C is for the engine, and a passphrase prompt must not find a terminal.
                start_new_session=True,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise GitError("git is not on PATH. Install git 2.38 or newer.") from None
        except ValueError:
            raise GitError(f"git {args[0]} cannot take a name with a NUL in it.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} did not finish in {timeout:g} s") from None
        if done.returncode < 0:
            raise GitKilledError(f"git {args[0]} was killed by signal {-done.returncode}")
        if done.returncode not in ok:
            said = (done.stderr or done.stdout[-2000:]).decode(errors="replace").strip()
            raise GitError(f"git {args[0]}: {said}")
        return done.returncode, os.fsdecode(done.stdout)

    def __call__(self, *args: str, stdin: str = "", timeout: float | None = None) -> str:
        return self.call(*args, stdin=stdin, timeout=timeout)[1].rstrip("\n")

    def start(self, *args: str) -> "Popen[bytes]":
        """A command that answers on stdout for as long as its stdin is open."""
        from subprocess import DEVNULL, PIPE, Popen

        return Popen(
            ["git", *self._options, *args],
            cwd=self.cwd,
            env=self._env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            start_new_session=True,
        )

    def fields(self, *args: str) -> list[str]:
        """The output of a command that was given -z."""
        return self.call(*args)[1].split("\0")[:-1]

    def commit(
        self, tree: str, parents: Iterable[str], message: str, *, sign: bool, durable: bool = False
    ) -> str:
        """Make a commit, and move no ref. A `durable` one outlasts a power cut."""
        return self(
            *("-c", "core.fsync=loose-object") * durable,
            "commit-tree",
            "-S" if sign else "--no-gpg-sign",
            *(word for parent in dict.fromkeys(parents) for word in ("-p", parent)),
            tree,
            stdin=message.replace("\0", "").rstrip("\n") + "\n",
            timeout=_SIGNING_SECONDS if sign else None,
        )

    def resolve(self, name: str) -> str | None:
        """The commit that a name stands for, here or on origin."""
        for each in (name, f"origin/{name}"):
            query = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{each}^{{commit}}")
            code, commit = self.call(*query, ok=(0, 1, 128))
            if code == 0:
                return commit.strip()
        return None

    def merge_base(self, one: str, other: str) -> str | None:
        return self.call("merge-base", one, other, ok=(0, 1))[1].strip() or None

    def contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self.merge_base(commit, ancestor) == ancestor


def printable(path: str) -> str:
    """A file name that need not be valid UTF-8, as text that can be stored and shown."""
    return os.fsencode(path).decode(errors="backslashreplace")
