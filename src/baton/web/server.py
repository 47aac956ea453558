"""Starting the dashboard, or finding the one that is running."""

import socket
from collections.abc import Callable
from contextlib import closing
from types import FrameType
from urllib.parse import quote

import uvicorn
from msgspec import Struct

from baton.api.project import Project
from baton.errors import BatonError
from baton.views import links
from baton.web import ports
from baton.web.access import Access, load_token, private_folder
from baton.web.app import create_app
from baton.web.feed import UpdateStream


class Opened(Struct):
    port: int
    access: Access
    # Another `baton ui` serves it.
    adopted: bool = False
    # The port that earlier links name, if that is another.
    moved_from: int | None = None

    @property
    def url(self) -> str:
        """After the #, the token is no part of any request."""
        return f"{links.dashboard_url(self.port)}#token={quote(self.access.token, safe='')}"

    def url_for_browser(self) -> str:
        return f"{links.dashboard_url(self.port)}#ticket={self.access.ticket()}"


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, feed: UpdateStream, ready: Callable[[], None]
    ) -> None:
        super().__init__(config)
        self._feed, self._ready = feed, ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._feed.ending = True
        super().handle_exit(sig, frame)


def serve(project: Project, port: int | None, announce: Callable[[Opened], None]) -> None:
    """Serve until a signal comes. If the dashboard is on that port already, only announce it.

    With no port, or 0, the repository's usual one is used if it is free, and else any that is.
    """
    git_dir = project.repo.git_dir
    folder, usual = private_folder(git_dir), links.dashboard_port(git_dir)
    access, wanted = Access(load_token(folder)), port or usual
    fingerprint = access.sign("fingerprint")
    listener = ports.listen(wanted)
    if listener is None and port != 0 and ports.served_with(folder, wanted) == fingerprint:
        announce(Opened(wanted, access, adopted=True))
        return
    listener = listener or (None if port else ports.listen(0))
    if listener is None:
        raise BatonError(f"Port {port} is in use. Choose another, or --port 0 for any free one.")
    opened = Opened(listener.getsockname()[1], access)
    # While a dashboard is on the usual port, links go on leading to that one.
    if ports.served_with(folder, usual) is None:
        links.remember_port(git_dir, opened.port)
        opened.moved_from = usual if opened.port != usual and project.runs() else None
    with (
        listener,
        ports.serving(folder, opened.port, fingerprint),
        closing(UpdateStream(project)) as feed,
    ):
        config = uvicorn.Config(
            create_app(project, access, feed),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        _Server(config, feed, lambda: announce(opened)).run([listener])
