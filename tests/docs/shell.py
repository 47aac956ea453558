"""Runs a page's shell block in a scratch repository, as a reader would paste it."""

import re
import shutil
import subprocess

from tests.harness import eventually, need

# The lines that no test runs, by how they begin. test_references.py checks what they name.
CANNOT_RUN = {
    "pipx install ": "installs software",
    "npm install ": "installs software",
    "make demo": "installs software first; `baton demo` itself is run",
    "clawhub login": "logs in",
    "temporal server start-dev --ip 0.0.0.0": "listens beyond loopback",
    "make test": "runs the test suite",
    ".venv/bin/pytest ": "runs the test suite",
    ".venv/bin/python -m tests.web.screenshots": "runs the test suite's browser",
    ".venv/bin/python bench/": "runs a benchmark",
    "python -m bench.replay ": "runs a benchmark",
}


def runnable(block):
    return [line for line in block.commands() if not line.startswith(tuple(CANNOT_RUN))]


class Shell:
    def __init__(self, scratch):
        self._scratch, self._log = scratch, scratch.root / "shell.log"

    def stand_in(self, name, script):
        """Put a small program on PATH, in place of one that would leave this machine."""
        path = self._scratch.root / "bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def allow(self, *tools):
        for tool in tools:
            need(tool)
            (self._scratch.root / "bin" / tool).symlink_to(shutil.which(tool))

    def start(self, block, fill=None, cwd=None):
        """`fill` has the words that a reader replaces with their own, such as a token."""
        script = "\n".join(runnable(block))
        for word, value in (fill or {}).items():
            assert word in script, f"{block} no longer has {word}"
            script = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", lambda _, v=value: v, script)
        # A new file, because what a block leaves in the background keeps its output open.
        self._log.unlink(missing_ok=True)
        with self._log.open("wb") as log:
            return subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", script],
                cwd=cwd or self._scratch.repo,
                env=self._scratch.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def run(self, block, fill=None, cwd=None):
        """Every line must exit 0. Returns all that they printed."""
        assert self.start(block, fill, cwd).wait() == 0, self.output()
        return self.output()

    def output(self):
        text = self._log.read_text()
        assert "Traceback" not in text, text
        return text

    def await_output(self, process, words):
        eventually(lambda: process.poll() is not None or words in self.output(), repr(words))
        assert words in self.output()
