import pytest

from tests.real.agents import program
from tests.temporal.fleet import Fleet, Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(program("temporal"), tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture
def fleet(scratch, server):
    with Fleet(scratch, server) as fleet:
        yield fleet
