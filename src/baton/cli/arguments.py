"""Arguments and options that many commands share."""

import click

from baton.cli import completion

workspace = click.argument("ws", shell_complete=completion.runs)
optional_workspace = click.argument("ws", required=False, shell_complete=completion.runs)
task = click.argument("task", shell_complete=completion.tasks)
optional_task = click.argument("task", required=False, shell_complete=completion.tasks)
question = click.argument("question", metavar="ID", shell_complete=completion.questions)
line = click.argument("name", metavar="LINE", shell_complete=completion.lines)
optional_node = click.argument("node", required=False, shell_complete=completion.nodes)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes = click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
agent = click.option("--agent", help="The default agent, in place of baton.toml's.")
model = click.option("--model", help="The root planner's model, or with --solo the worker's.")
best_of = click.option(
    "--best-of", type=int, metavar="N", help="As --solo, with N competing candidates."
)
wait = click.option(
    "--wait", is_flag=True, help="Block until the run ends, and exit as `run` does."
)
max_runtime = click.option(
    "--max-runtime-sec", type=click.FloatRange(min=0), help="Exit 100 after this long."
)
workspace_option = click.option(
    "--workspace",
    "ws",
    required=True,
    envvar="BATON_WORKSPACE",
    shell_complete=completion.runs,
    help="The run's slug or workspace.",
)
# For commands whose text may begin with a dash.
FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
