"""review."""

import shutil

import click

from baton.api.project import open_run
from baton.cli import arguments
from baton.cli.output import say, show_json
from baton.views.terminal import harmless

_WIDEST = 100


@click.command()
@arguments.workspace
@click.option("--markdown", is_flag=True, help="Print Markdown, as in the pull request.")
@arguments.as_json
def review(ws: str, markdown: bool, as_json: bool) -> None:
    """Show what a run did, its evidence, and what needs attention.

    The page shows fifty rows of a long list. --json has them all.
    """
    from baton.views import page
    from baton.views.review_page import ReviewPage

    if markdown and as_json:
        raise click.UsageError("Choose --markdown or --json.")
    found = open_run(ws).review()
    if as_json:
        show_json(found)
    elif markdown:
        say(page.as_markdown(ReviewPage(found)))
    else:
        width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
        for line, is_heading in page.for_terminal(ReviewPage(found), width):
            click.echo(click.style(harmless(line), bold=True) if is_heading else harmless(line))
