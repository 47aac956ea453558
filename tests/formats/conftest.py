import os
from pathlib import Path

import pytest

from baton.errors import InvalidFileError


@pytest.fixture
def corpus():
    """The folder of real plans, states and handoffs."""
    folder = os.environ.get("BATON_TEST_CORPUS")
    if folder and Path(folder).is_dir():
        return Path(folder)
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up("BATON_TEST_CORPUS does not name a folder")


@pytest.fixture
def refusal():
    """The problems with which a reader refuses a file."""

    def problems(read, data, **options):
        with pytest.raises(InvalidFileError) as caught:
            read(data.encode() if isinstance(data, str) else data, "the-file", **options)
        assert caught.value.source == "the-file"
        return caught.value.problems

    return problems
