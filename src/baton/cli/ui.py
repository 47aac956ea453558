"""ui: the dashboard."""

import threading
import webbrowser
from typing import TYPE_CHECKING

import click

from baton.api.project import Project
from baton.cli import arguments
from baton.cli.output import say, show_json, warn

if TYPE_CHECKING:
    from baton.web.server import Opened


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="The port on 127.0.0.1, or 0 for any free one.  [default: the one used last]",
)
@click.option("--no-open", is_flag=True, help="Print the link, and open no browser.")
@arguments.as_json
def ui(port: int | None, no_open: bool, as_json: bool) -> None:
    """Open the dashboard of this repository's runs.

    Its link holds the token, so keep it to yourself. BATON_UI_TOKEN replaces the stored token.
    """
    from baton.web.server import serve

    def announce(opened: "Opened") -> None:
        if as_json:
            facts = {"url": opened.url, "port": opened.port, "token": opened.access.token}
            show_json(facts | {"adopted": opened.adopted}, indent=0)
        else:
            say(opened.url)
        if opened.moved_from:
            warn(f"Links made before now name port {opened.moved_from}; use {opened.port} in them.")
        if opened.adopted:
            warn("The dashboard is running already.")
        else:
            warn("Ctrl-C closes the dashboard. Runs go on without it.")
        if not no_open:
            # Some browsers do not return until they are closed.
            link = opened.url_for_browser()
            threading.Thread(target=webbrowser.open, args=[link], daemon=not opened.adopted).start()

    serve(Project(), port, announce)
