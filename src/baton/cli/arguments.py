"""Arguments and options that many commands share."""

import click

workspace = click.argument("ws")
optional_workspace = click.argument("ws", required=False)
task = click.argument("task")
optional_task = click.argument("task", required=False)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes = click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
workspace_option = click.option(
    "--workspace",
    "ws",
    required=True,
    envvar="BATON_WORKSPACE",
    help="The run's slug or workspace.",
)
# For commands whose text may begin with a dash.
FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
