"""queue."""

import sys

import click

from baton.api.project import Project
from baton.cli import arguments
from baton.cli.output import say, show_json, table, tell, warn
from baton.views import night, words


@click.group(invoke_without_command=True)
@arguments.as_json
@click.pass_context
def queue(ctx: click.Context, as_json: bool) -> None:
    """List the goals that wait for a place; reorder, remove or run them."""
    if ctx.invoked_subcommand:
        return
    entries = Project().queue.entries()
    if as_json:
        show_json(entries)
        return
    rows = [(str(n), each.id, night.queued(each)) for n, each in enumerate(entries, 1)]
    say(table(rows) or 'The queue is empty. Add to it: baton kickoff --queue "GOAL"')


@queue.command("move")
@click.argument("entry", metavar="ID")
@click.argument("position", type=int)
def move_goal(entry: str, position: int) -> None:
    """Put a goal at POSITION, where 1 is the next to start."""
    Project().queue.move(entry, position)


@queue.command("remove")
@click.argument("entries", metavar="ID...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every goal that has not started.")
@arguments.as_json
def remove_goals(entries: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Take goals out of the queue."""
    if everything == bool(entries):
        raise click.UsageError("Name the goals to remove, or pass --all.")
    removed = Project().queue.remove(entries or None)
    tell(as_json, removed, f"Removed {words.count(len(removed), 'goal')}.")


@queue.command("retry")
@arguments.as_json
def retry_goals(as_json: bool) -> None:
    """Try again the goals that could not start."""
    retried = Project().queue.retry()
    tell(as_json, retried, f"Trying {words.count(len(retried), 'goal')} again.")


@queue.command("run")
@click.option("--forever", is_flag=True, help="Wait for more goals when the queue is empty.")
@arguments.max_runtime
def run_goals(forever: bool, max_runtime_sec: float | None) -> None:
    """Work through the queue in the foreground.

    Exits 0 if every run is done, 1 if one needs you, and 2 if one cannot start.
    """
    project = Project()
    try:
        code = project.queue.work(max_seconds=max_runtime_sec, forever=forever)
    except KeyboardInterrupt:
        warn("\nRuns that have started go on. `baton status` shows them, and the queue.")
        raise
    say(night.screen(project.status()))
    sys.exit(code)
