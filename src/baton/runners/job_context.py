"""What turns and checks share: a checkout, its variables, and confined commands."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from baton.git import clone_remotes
from baton.git.checkout import Checkout
from baton.git.repository import Repository
from baton.model.jobs import CheckJob, CommandRun, Job, Site
from baton.runners import credentials, hard_links, ports, refusals, sandbox, toolchains
from baton.runners.environment import command_environment, git_variables
from baton.runners.excerpt import excerpt
from baton.runners.folder import JobFolder
from baton.runners.process import run_logged
from baton.runners.python_startup import importing_from, running_from

TIMED_OUT = 124
_CACHING_TOOLS = ("go-build", "node", "pip", "pnpm", "pypoetry", "uv", "yarn")


class StoppedError(Exception):
    """The job was asked to stop."""


class JobContext:
    def __init__(
        self, site: Site, repo: Repository, job: Job, folder: JobFolder, stop: int
    ) -> None:
        self.site, self.job, self.folder, self.stop = site, job, folder, stop
        slot = Path(site.checkouts, job.checkout)
        self.checkout = Checkout(repo, slot, slot / f"work-{job.id}" if job.own_path else None)
        self.confined = job.sandbox and sandbox.bubblewrap() is not None
        self._logs = 0
        self._linking: dict[str, str] = {}
        self._last_readable: list[Path] = []

    @property
    def variables(self) -> dict[str, str]:
        return self.job.variables | self._own_variables

    @cached_property
    def _port(self) -> int:
        port, self._port_lock = ports.reserve()
        return port

    @property
    def _own_variables(self) -> dict[str, str]:
        # Some test runners wait for edits unless CI is set.
        unattended = {"CI": "true"} if isinstance(self.job, CheckJob) else {}
        own = {"BATON_PORT": str(self._port), "BATON_ATTEMPT": self.job.id}
        git = git_variables(self._git_settings)
        links = self._linking or hard_links.forbidding(self.checkout.work)
        return own | unattended | git | links | toolchains.trusting(self.checkout.work)

    @contextmanager
    def working_in(self, checkout: Checkout, linking: dict[str, str]) -> Iterator[None]:
        """Run commands in another checkout. With `linking`, the variables that ask for hard links,
        it must lie in a package store, and gets no mount of its own for them to cross.
        """
        own, self.checkout, self._linking = self.checkout, checkout, linking
        try:
            yield
        finally:
            self.checkout, self._linking = own, {}

    @property
    def _git_settings(self) -> dict[str, str]:
        """For the repositories that commands make, whose config Baton does not write."""
        # The sandbox hides the user's signing key, without which tests could not commit.
        lacks_key = self.confined and self.checkout.repo.signs
        unsigned = {"commit.gpgsign": "false", "tag.gpgsign": "false"} if lacks_key else {}
        return clone_remotes.nested_includes(self.checkout.work) | unsigned

    @property
    def writable(self) -> list[Path]:
        """The folders that the user opened with `sandbox_write`."""
        return sandbox.named(self.job.sandbox_write, Path(self.site.worktree))

    @property
    def _readable(self) -> list[Path]:
        return sandbox.named(self.job.sandbox_read, Path(self.site.worktree))

    @property
    def hidden(self) -> list[Path]:
        """The credentials that `sandbox_read` does not open, for an agent's own sandbox to hide."""
        return list(credentials.hidden(self._readable))

    @property
    def _protected(self) -> list[Path]:
        git_dir = Path(self.site.git_dir)
        # From a linked worktree, the main one is the user's too.
        main = [git_dir.parent] if git_dir.name == ".git" else []
        return [Path(self.site.worktree), git_dir, *main, Path(self.site.checkouts).parent]

    def confine(
        self, argv: Sequence[str], extra: Sequence[str | Path] = (), logins: Sequence[Path] = ()
    ) -> list[str]:
        """The command line for `argv`. It may also write to `extra`, and read `logins`."""
        if not self.confined:
            return list(argv)
        self._last_readable = [*self._readable, *logins]
        own = [] if self._linking else [self.checkout.work]
        return sandbox.confine(
            argv,
            cwd=self.checkout.work,
            writable=[*own, *self.writable, *map(Path, extra)],
            protected=self._protected,
            readable=self._last_readable,
            private=self.checkout.folder / "tools",
            layer=self.checkout.layer if self.checkout.layer.exists() else None,
        )

    def sandbox_advice(self, failure: str, *, is_setup: bool = False) -> str:
        """Lines to add to the last command's failure, if the sandbox may have caused it."""
        if not self.confined:
            return ""
        return refusals.explain(failure, credentials.hidden(self._last_readable), is_setup=is_setup)

    def package_stores(self) -> list[Path]:
        """The shared folders that an agent's own sandbox may open.

        Such a sandbox cannot close a part of a folder, so one that holds a checkout is left out.
        """
        found, todo = [], list(toolchains.shared_writable())
        while todo:
            folder = todo.pop()
            if not any(
                each.is_relative_to(folder) or folder.is_relative_to(each)
                for each in self._protected
            ):
                found.append(folder)
            elif folder.name in (".cache", "Caches"):
                todo += [folder / tool for tool in _CACHING_TOOLS if (folder / tool).is_dir()]
        return found

    def shell(
        self,
        command: str,
        *,
        timeout: float | None = None,
        stdout: Path | None = None,
        variables: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
    ) -> CommandRun:
        """Run a command on the checkout's code, with no keys in reach.

        `variables` take the place of the job's, and `writable` opens more folders in the sandbox.
        """
        self._logs += 1
        log = self.folder.path / f"command-{self._logs}.log"
        timeout = timeout or self.job.check_timeout
        work, env = self.checkout.work, command_environment(os.environ, self.job.pass_env)
        env |= dict(self.job.variables if variables is None else variables) | self._own_variables
        if command == self.job.setup:
            # `uv venv` would refuse the environment that is shared, or is left from the last job.
            env.setdefault("UV_VENV_CLEAR", "1")
        began = time.monotonic()
        end = run_logged(
            self.confine([*running_from(work, self.site, env), "/bin/sh", "-c", command], writable),
            cwd=work,
            env=importing_from(work, self.site, env),
            log=log,
            timeout=timeout,
            stop=self.stop,
            stdout=stdout,
        )
        if end.ended == "stopped":
            raise StoppedError
        run = CommandRun(command, end.code, seconds=time.monotonic() - began)
        if end.ended == "timeout":
            run.code = TIMED_OUT
            run.output = f"{excerpt(log)}\n[It timed out after {timeout:g} s.]".strip()
        elif end.code:
            run.output = excerpt(log)
            failure = f"{command}\n{run.output}"
            run.output += self.sandbox_advice(failure, is_setup=command == self.job.setup)
        return run
