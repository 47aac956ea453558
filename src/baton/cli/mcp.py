"""mcp."""

from importlib.util import find_spec

import click

from baton.errors import BatonError


@click.command()
@click.option("--repo", default=".", help="The repository for calls that name none.")
def mcp(repo: str) -> None:
    """Serve Baton's tools to an MCP client, over stdio."""
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise BatonError(
            "`baton mcp` needs version 2 of the mcp package, which an extra brings: "
            "install Baton again with [mcp] or [all]."
        )
    from baton.mcp.server import build

    build(repo).run("stdio")
