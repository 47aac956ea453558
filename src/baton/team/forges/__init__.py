"""The servers that host repositories: GitHub, and Gitea or Forgejo.

    with closing(connect(locate(repo))) as forge:
        forge.issues("bug")

`protocol` is all that a caller sees of one. `hosting` chooses the server and its token.
"""

from baton.team.forges.hosting import Hosting, locate, locate_issue
from baton.team.forges.protocol import Forge

__all__ = ["Forge", "Hosting", "connect", "locate", "locate_issue"]


def connect(hosting: Hosting) -> Forge:
    """A client for one thread. Nothing is sent until it is used."""
    from baton.team.forges.gitea import Gitea
    from baton.team.forges.github import GitHub

    return GitHub(hosting) if hosting.kind == "GitHub" else Gitea(hosting)
