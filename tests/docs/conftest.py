import pytest

from tests.docs.shell import Shell
from tests.team.conftest import github, origin, slack  # noqa: F401
from tests.temporal.conftest import server  # noqa: F401

AGENT = """case $BATON_ROLE.$N in
  planner.1) add_tasks '[{"name": "parser"}]'; echo Planned. ;;
  planner.*) ok ;;
  verifier.*) verdict unit-test-verified ;;
  *) work ;;
esac"""


@pytest.fixture
def shell(scratch):
    """In a repository whose agent can play any role in a tree."""
    scratch.agent(AGENT)
    return Shell(scratch)
