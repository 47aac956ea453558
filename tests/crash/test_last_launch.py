"""A job is given up only when none of its supervisors is alive."""

import os
from contextlib import closing
from unittest import mock

import pytest

from baton.model.jobs import CheckJob, CheckResult, Crash, Site
from baton.runners.launcher import Launcher
from baton.runners.local import _MAX_LAUNCHES, LocalRunner


@pytest.mark.parametrize(
    ("lost", "ending"), [(_MAX_LAUNCHES - 1, CheckResult), (_MAX_LAUNCHES, Crash)]
)
def test_the_last_launch_is_waited_for_like_any_other(scratch, monkeypatch, lost, ending):
    launch, launches = Launcher.launch, []

    def killed_while_it_loads(*args):
        launches.append(args)
        if len(launches) > lost:
            launch(*args)

    monkeypatch.setattr(Launcher, "launch", killed_while_it_loads)
    folders = (scratch.repo / ".git", scratch.repo, scratch.root / "jobs", scratch.root / "cache")
    head = scratch.git("rev-parse", "HEAD")
    job = CheckJob(id=os.urandom(8).hex(), checkout="check-1", commit=head, commands=["true"])
    with (
        mock.patch.dict(os.environ, scratch.env, clear=True),
        closing(LocalRunner(Site(*map(str, folders), "refs/baton/job"))) as runner,
    ):
        assert isinstance(runner.run(job), ending)
    assert len(launches) == _MAX_LAUNCHES
