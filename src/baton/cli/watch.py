"""watch."""

import sys
from typing import Any

import click

from baton.api.project import Project
from baton.cli import arguments
from baton.cli.output import say


@click.command()
@click.option("--label", required=True, metavar="NAME", help="The label that hands an issue over.")
@click.option("--once", is_flag=True, help="Make one pass and exit. The runs go on without it.")
@click.option("--wait", is_flag=True, help="Exit when no issue is queued or running.")
@click.option(
    "--interval",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    metavar="SECONDS",
    help="The time between passes.  [default: 60]",
)
@click.option("--ref", help="The base of each run.  [default: this branch, as the forge has it]")
@arguments.agent
@arguments.model
@click.option("--solo", is_flag=True, help="Give each issue to one worker, with no planner.")
@arguments.best_of
@click.option("--approve", is_flag=True, help="Have each plan approved on its issue first.")
def watch(label: str, **options: Any) -> None:
    """Turn each open issue with a label into a pull request.

    It queues the issue once, and asks the run's questions there. It heeds only people who may write
    to the repository.
    """
    sys.exit(Project().watch(label, tell=say, **options))
