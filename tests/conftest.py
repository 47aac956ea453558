import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.harness import Scratch

pytest.register_assert_rewrite("tests.agents.contract")
settings.register_profile("baton", derandomize=True, deadline=None, database=None)
settings.load_profile("baton")
# A shell ignores Ctrl-C in a background job, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """A test spends half of its time waiting for the processes that it has started."""
    return min(16, 2 * (os.cpu_count() or 1))


@pytest.fixture
def scratch(tmp_path):
    scratch = Scratch(tmp_path)
    yield scratch
    scratch.close()


@pytest.fixture(scope="session")
def corpus():
    """Real plans, states and handoffs from public repositories, which are not kept in this one."""
    folder = os.environ.get("BATON_TEST_CORPUS")
    if not folder:
        assert not os.environ.get("CI"), "BATON_TEST_CORPUS must be set in CI"
        pytest.skip("BATON_TEST_CORPUS is not set")
    return Path(folder)
