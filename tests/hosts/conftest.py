import pytest

from tests.agents.conftest import stage  # noqa: F401
from tests.hosts.host import Host
from tests.real.conftest import model, real  # noqa: F401


@pytest.fixture
def host(scratch):
    return Host(scratch)
