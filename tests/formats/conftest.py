import pytest

from baton.errors import InvalidFileError


@pytest.fixture
def refusal():
    """The problems with which a reader refuses a file."""

    def problems(read, data, **options):
        with pytest.raises(InvalidFileError) as caught:
            read(data.encode() if isinstance(data, str) else data, "the-file", **options)
        assert caught.value.source == "the-file"
        return caught.value.problems

    return problems
