"""A Temporal server on loopback, a git remote, and workers with homes and clones of their own."""

import signal
import socket
import subprocess
import time
from contextlib import suppress

import psutil

from baton.api.project import Project
from tests.harness import BATON, eventually, toml


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Temporal's development server. With `durable`, it remembers across a restart."""

    def __init__(self, program, folder, *, durable=False, standalone=True):
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._argv = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        self._argv += ["--port", str(self.port), "--log-level", "error"]
        self._argv += ["--dynamic-config-value", f"activity.enableStandalone={toml(standalone)}"]
        self._argv += ["--db-filename", str(folder / "temporal.db")] if durable else []
        folder.mkdir(exist_ok=True)

    def start(self):
        log = self.folder / "server.log"
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                self._argv,
                env={"HOME": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        eventually(lambda: self.process.poll() is not None or f":{self.port}" in log.read_text())
        assert self.process.poll() is None, log.read_text()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Host:
    """A machine. Its agents see its name in $HOST."""

    def __init__(self, fleet, name, *cloning):
        self.name, self._scratch, self.process = name, fleet.scratch, None
        root = self._scratch.root / "hosts" / name
        self.clone, self.home, self._log = root / "clone", root / "home", root / "worker.log"
        self.home.mkdir(parents=True)
        self.env = self._scratch.env | {"HOME": str(self.home), "HOST": name}
        self._scratch.git("clone", "-q", *cloning, fleet.remote.as_uri(), str(self.clone))
        (self.clone / "baton.toml").write_text((self._scratch.repo / "baton.toml").read_text())

    def start(self, *flags, slots=1):
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [BATON, "worker", "--slots", str(slots), "--name", self.name, *flags],
                cwd=self.clone,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def log(self):
        text = self._log.read_text()
        assert "Traceback" not in text, text
        return text

    def says(self, words):
        eventually(lambda: self.process.poll() is not None or words in self.log(), repr(words))
        assert words in self.log()
        return self

    def kill(self):
        """The worker alone. Its agents go on."""
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def baton(self, *args, **options):
        return self._scratch.baton(*args, cwd=self.clone, env=self.env, **options)

    def git(self, *args):
        return self._scratch.git(*args, cwd=self.clone)

    def close(self):
        while survivors := list(self._processes()):
            for process in survivors:
                with suppress(psutil.Error):
                    process.kill()
        if self.process:
            self.process.wait()
            self.log()

    def _processes(self):
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("HOME") == str(self.home)
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    yield process


class Fleet:
    """Gives a scratch repository a remote, and a queue of its own on the server."""

    def __init__(self, scratch, server):
        self.scratch, self.server, self.hosts = scratch, server, []
        self.remote = scratch.root / "remote.git"
        scratch.git("clone", "-q", "--bare", ".", str(self.remote))
        scratch.git("remote", "add", "origin", str(self.remote))
        self.configure()

    def configure(self, temporal=None, **settings):
        table = {"address": self.server.address, "queue": self.scratch.root.name}
        self.scratch.configure(temporal=table | (temporal or {}), **settings)

    def host(self, name, *cloning):
        """A host with a copy of the engine's baton.toml. Its worker has not been started."""
        self.hosts.append(Host(self, name, *cloning))
        return self.hosts[-1]

    def remote_refs(self):
        return self.scratch.git("for-each-ref", "--format=%(refname)", cwd=self.remote).split()

    def transcripts(self, words):
        """The engine's copies that have these words."""
        found = self.scratch.repo.glob(".git/baton/job/jobs/*/transcript.jsonl")
        return [each for each in found if words in each.read_text()]

    def status(self):
        return self.scratch.baton("status", "job", code=None).stdout

    def tasks(self):
        """For polling, which would otherwise take a core from the processes that it waits for."""
        time.sleep(0.1)
        run = Project(self.scratch.repo).open("job")
        return {each.key: each for each in run.report().tasks}

    def shows(self, words):
        notes = self.scratch.repo / ".git/baton/job/jobs"
        eventually(lambda: any(words in each.read_text() for each in notes.glob("*/whereabouts")))
        eventually(lambda: words in self.status(), f"{words!r} in the status")

    def turns(self, task):
        return Project(self.scratch.repo).open("job").turns(task)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for host in self.hosts:
            host.close()
