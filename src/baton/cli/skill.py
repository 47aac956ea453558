"""skill."""

import click

from baton.cli import arguments
from baton.cli.output import table, tell
from baton.errors import BatonError


@click.group()
def skill() -> None:
    """Teach your own agent to use Baton, with /orchestrate."""


@skill.command()
@click.option("--user", is_flag=True, help="In your home folder, not in this repository.")
@click.option("--force", is_flag=True, help="Overwrite files that you have edited.")
@arguments.as_json
def install(user: bool, force: bool, as_json: bool) -> None:
    """Install the skill for Claude Code, Codex, Cursor and OpenClaw."""
    import baton.skill
    from baton.api.project import Project

    try:
        root = None if user else Project().path
    except BatonError as error:
        raise BatonError(f"{error} With --user, no repository is needed.") from None
    places = baton.skill.install(root, force=force)
    rows = table([(each.result, each.folder, ", ".join(each.agents)) for each in places])
    tell(as_json, places, rows)
