from tests.team.conftest import github, origin

__all__ = ["github", "origin"]
