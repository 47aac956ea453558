"""board and line."""

from typing import Literal

import click

from baton.api.project import open_run
from baton.cli import arguments
from baton.cli.output import table, tell, warn_all
from baton.cli.stop import confirm_on_a_terminal
from baton.errors import BatonError
from baton.model.events import SteerLine
from baton.views import words
from baton.views.report import LineReport


def _why(line: LineReport) -> str:
    return line.why + words.waiting_nudges(line)


@click.command()
@arguments.workspace
@arguments.as_json
def board(ws: str, as_json: bool) -> None:
    """Show where each task line stands."""
    report = open_run(ws).report()
    if report.shape != "board":
        raise BatonError(f"{report.slug} is a tree, not a board. Try `baton tree {report.slug}`.")
    rows: list[tuple[str, ...]] = [("LINE", "STATE", "ROUND", "NODE", "NEXT", "")]
    rows += [
        (name, line.state, str(line.round), line.current_node, line.next_role or "-", _why(line))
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
@arguments.yes
@arguments.as_json
def line(
    action: Literal["pause", "resume", "stop", "goto"],
    ws: str,
    name: str,
    node: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Pause, resume or stop a line, or move it to NODE.

    `pause` lets the present round finish. `stop` and `goto` end it, and keep its work.
    """
    if (action == "goto") != (node is not None):
        raise click.UsageError("`goto` takes a NODE, and the others take none.")
    run = open_run(ws)
    confirm_on_a_terminal(run.warning(SteerLine(name, action, node)), yes)
    follows = run.steer(name, action, node)
    warn_all(run.notices)
    now = run.report().lines[name]
    tell(as_json, now, f"{follows}\n{words.line(name, now)}")
