"""status, tree and list."""

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

import click

from baton.api.project import Project, open_run
from baton.cli import arguments
from baton.cli.output import say, show_json, table, tell
from baton.model.plan import TaskStatus
from baton.views import words
from baton.views.report import TaskReport


@click.command()
@arguments.optional_workspace
@arguments.as_json
def status(ws: str | None, as_json: bool) -> None:
    """Show where a run stands and why; with no WS, all runs and the queue."""
    if ws:
        from baton.views.summary import standing

        run = open_run(ws)
        if as_json:
            show_json(run.report())
        else:
            say(standing(run.review(brief=True)))
    elif as_json:
        show_json(Project().reports())
    else:
        from baton.views.night import screen

        say(screen(Project().status()))


def _branches(
    below: dict[str | None, list[TaskReport]], parent: str | None, indent: str
) -> Iterator[tuple[str, ...]]:
    for task in below[parent]:
        last = task is below[parent][-1]
        name = f"{indent}{'└─' if last else '├─'} {task.name}"
        yield name, task.type, task.state, words.outcome(task)
        yield from _branches(below, task.key, indent + ("   " if last else "│  "))


@click.command()
@arguments.workspace
@arguments.as_json
def tree(ws: str, as_json: bool) -> None:
    """Show every task, under its planner."""
    report = open_run(ws).report()
    if as_json:
        show_json(report)
        return
    keys = {task.key for task in report.tasks}
    below: dict[str | None, list[TaskReport]] = defaultdict(list)
    for task in report.tasks:
        below[task.parent if task.parent in keys else None].append(task)
    say(f"{report.slug}: {words.headline(report)}\n{table(list(_branches(below, None, '')))}")


@click.command("list")
@arguments.workspace
@click.option("--status", "wanted", type=click.Choice(get_args(TaskStatus)), help="Only these.")
@arguments.as_json
def list_tasks(ws: str, wanted: str | None, as_json: bool) -> None:
    """List the tasks, one to a line."""
    tasks = open_run(ws).report().tasks
    tasks = [task for task in tasks if task.type != "planner" and wanted in (None, task.status)]
    rows = ((task.key, task.type, task.state, words.outcome(task)) for task in tasks)
    tell(as_json, tasks, "" if as_json else table(list(rows)))
