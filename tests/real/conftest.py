"""Fixtures for tests that run real agents. Other folders may import them from here."""

import pytest

from tests.real.agents import RealAgents
from tests.real.scripted_model import ScriptedModel


@pytest.fixture
def model():
    """A scripted model on loopback. Set its `script`."""
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def real(model, tmp_path_factory):
    """A clean `env`, and `toml(*names)` or `config(name)` for agents that talk to `model`."""
    return RealAgents(tmp_path_factory.mktemp("real"), model.url)
