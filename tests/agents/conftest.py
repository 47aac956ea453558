import sys

import pytest

from baton.model.config import AgentConfig
from baton.runners.sandbox import bubblewrap
from tests.agents.supervised import Stage
from tests.real.agents import program
from tests.real.conftest import model, real  # noqa: F401


@pytest.fixture
def stage(tmp_path, real):  # noqa: F811
    stage = Stage(tmp_path, real.env)
    yield stage
    stage.close()


@pytest.fixture(params=["off", pytest.param("outer", marks=pytest.mark.real)])
def sandbox(request):
    """Runs a test both bare and inside bubblewrap."""
    if request.param == "outer":
        if sys.platform != "linux":
            pytest.skip("bubblewrap is for Linux")
        assert bubblewrap() or program("bwrap")
    return request.param


@pytest.fixture
def shell():
    """Makes a `command` agent of a shell script."""
    return lambda script: AgentConfig("command", ["sh", "-c", script])
