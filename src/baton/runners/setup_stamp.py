"""Knowing when set-up would do nothing that it has not done in a checkout already."""

import os
from hashlib import sha256

from baton import patterns
from baton.files import replace_file
from baton.git.checkout import Checkout, entries
from baton.model.jobs import Job


class SetupStamp:
    """A digest of set-up's command and of `setup_inputs`, kept for as long as its output is."""

    def __init__(self, checkout: Checkout, job: Job) -> None:
        self._checkout, self._job = checkout, job
        self._file = checkout.folder / "setup.stamp"

    def _digest(self) -> str | None:
        """None where no file is an input, so that a mistyped pattern skips nothing."""
        job = self._job
        if not (job.setup and job.setup_inputs) or job.own_path:
            return None
        is_input = patterns.matcher(job.setup_inputs)
        inputs = [each for each in entries(self._checkout.git).items() if is_input(each[0])]
        given = (job.setup, job.copy, job.sandbox, inputs)
        return sha256(repr(given).encode()).hexdigest() if inputs else None

    def holds(self) -> bool:
        """Whether set-up last ran on the inputs that Baton's index has, and its output is there."""
        if not self._file.exists():
            return False
        digest, *made = self._file.read_text(errors="surrogateescape").split("\0")
        is_there = all(os.path.lexists(self._checkout.work / path) for path in made)
        return is_there and digest == self._digest()

    def note(self) -> None:
        """Set-up has passed. One that changes tracked files must rerun, as each job undoes that."""
        if (digest := self._digest()) and not self._checkout.git("ls-files", "-m", "-d"):
            made = (
                top for top in self._checkout.setup_output.made if not top.endswith("__pycache__")
            )
            replace_file(self._file, os.fsencode("\0".join([digest, *made])))

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)
