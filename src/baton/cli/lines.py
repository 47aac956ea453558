"""board and line."""

from typing import Literal

import click

from baton.api.project import open_run
from baton.cli import arguments
from baton.cli.output import table, tell, warn_all
from baton.errors import BatonError
from baton.views import words


@click.command()
@arguments.workspace
@arguments.as_json
def board(ws: str, as_json: bool) -> None:
    """Show where each task line stands."""
    report = open_run(ws).report()
    if report.shape != "board":
        raise BatonError(f"{report.slug} is a tree, not a board. Try `baton tree {report.slug}`.")
    rows: list[tuple[str, ...]] = [("LINE", "STATUS", "ROUND", "NODE", "NEXT", "")]
    rows += [
        (name, line.status, str(line.round), line.current_node, line.next_role or "-", line.why)
        for name, line in report.lines.items()
    ]
    text = "\n".join(
        [f"{report.slug}: {words.headline(report)}", table(rows), *words.questions(report)]
    )
    tell(as_json, {"slug": report.slug, "status": report.status, "lines": report.lines}, text)


@click.command()
@click.argument("action", type=click.Choice(["pause", "resume", "stop", "goto"]))
@arguments.workspace
@arguments.line
@arguments.optional_node
@arguments.as_json
def line(
    action: Literal["pause", "resume", "stop", "goto"],
    ws: str,
    name: str,
    node: str | None,
    as_json: bool,
) -> None:
    """Pause, resume or stop a line, or move it to NODE.

    `pause` lets the present round finish. `stop` and `goto` end it, and keep its work.
    """
    if (action == "goto") != (node is not None):
        raise click.UsageError("`goto` takes a NODE, and the others take none.")
    run = open_run(ws)
    run.steer(name, action, node)
    warn_all(run.notices)
    now = run.report().lines[name]
    tell(as_json, now, f"{name} is {now.status} at {now.current_node}: {now.why}.")
