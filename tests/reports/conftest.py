import itertools
import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from baton.model.jobs import CheckJob, CheckResult, Site
from baton.runners.local import LocalRunner


class CheckJobs:
    """Runs check jobs on a scratch repository's HEAD, all in one checkout, with a real runner."""

    def __init__(self, scratch):
        self.scratch, self._numbers = scratch, itertools.count()
        root, repo = scratch.root, scratch.repo
        folders = (repo / ".git", repo, root / "jobs", root / "cache/checkouts")
        self.runner = LocalRunner(Site(*map(str, folders), "refs/baton/job"))
        for name in ("python", "pytest"):
            script = root / "bin" / name
            script.write_text(f'#!/bin/sh\nexec {Path(sys.executable).with_name(name)} "$@"\n')
            script.chmod(0o755)

    def result(self, **fields):
        job = CheckJob(
            id=f"check-{next(self._numbers)}-{os.urandom(4).hex()}",
            commit=self.scratch.git("rev-parse", "HEAD"),
            **{"checkout": "check-1", **fields},
        )
        with mock.patch.dict(os.environ, self.scratch.env, clear=True):
            result = self.runner.run(job)
        assert isinstance(result, CheckResult), result
        assert not result.setup_failure, result.setup_failure
        return result

    def __call__(self, check, **fields):
        """How the project's check went."""
        return self.result(commands=[check], check=check, **fields).runs[0]


@pytest.fixture
def check(scratch):
    jobs = CheckJobs(scratch)
    yield jobs
    jobs.runner.close()
