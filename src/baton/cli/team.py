"""comment, crawl and kill-tree."""

import sys
from pathlib import Path

import click

from baton.api.project import Project, open_run
from baton.cli import arguments
from baton.cli.output import table, tell, warn
from baton.cli.stop import confirm
from baton.views import words

_DELIVERIES = {
    "sent": "Sent.",
    "queued": "Queued for the run's Slack thread.",
    "failed": "Slack did not take it; see attention.log. `--criticality required` retries.",
    "logged": "This run has no Slack channel, so the comment is only in attention.log.",
}


@click.command(context_settings=arguments.FREE_TEXT)
@click.argument("body", required=False)
@arguments.workspace_option
@click.option("--task", help="The task that it is about.")
@click.option("--thread-ts", help="The thread, which must be the run's own.")
@click.option("--sender", help="Who this is from.")
@click.option("--agent-id", help="The agent that this is from.")
@click.option(
    "--criticality",
    type=click.Choice(["best_effort", "required"]),
    default="best_effort",
    help="A required comment is retried, across restarts.",
)
@click.option("--file", type=click.Path(path_type=Path), help="A file in the workspace to upload.")
@click.option("--comment", "caption", help="The words that go with the file.")
@arguments.as_json
def comment(
    body: str | None,
    ws: str,
    task: str | None,
    thread_ts: str | None,
    sender: str | None,
    agent_id: str | None,
    criticality: str,
    file: Path | None,
    caption: str | None,
    as_json: bool,
) -> None:
    """Post a note or a file in the run's Slack thread.

    With BODY as "-", it is read from stdin.
    """
    from baton.api import comments

    body = sys.stdin.read().strip() if body == "-" else body
    delivery = comments.comment(
        open_run(ws),
        "\n".join(filter(None, [body, caption])),
        task=task,
        sender=" ".join(filter(None, [sender, agent_id])) or None,
        required=criticality == "required",
        file=file,
        thread=thread_ts,
    )
    tell(as_json, {"delivery": delivery}, _DELIVERIES[delivery])


def _one_or_three(_: click.Context, __: click.Parameter, place: tuple[str, ...]) -> tuple[str, ...]:
    if len(place) not in (1, 3):
        raise click.BadParameter("give WS alone, or REPO, BRANCH and SLUG.")
    return place


_place = click.argument("place", nargs=-1, metavar="WS | REPO BRANCH SLUG", callback=_one_or_three)
_no_fetch = click.option("--no-fetch", is_flag=True, help="Use only what is here already.")


@click.command()
@_place
@_no_fetch
@arguments.as_json
def crawl(place: tuple[str, ...], no_fetch: bool, as_json: bool) -> None:
    """Read a whole tree from git, Baton's or the plugin's."""
    from baton.api import crawling

    if len(place) == 1:
        tree = crawling.crawl_run(open_run(place[0]), fetch=not no_fetch)
    else:
        tree = crawling.crawl(Project.at(place[0]), *place[1:], fetch=not no_fetch)
    rows: list[tuple[str, ...]] = [
        ("  " * (node.depth + 1) + node.name, node.type, node.status, node.agent_id or "")
        for node in tree.tasks
    ]
    tell(as_json, tree, f"{tree.root_slug}: {words.count(len(rows), 'task')}\n{table(rows)}")
    for problem in tree.problems:
        warn(problem)


@click.command("kill-tree")
@_place
@click.option("--agent-id", help="Stop only this agent and those below it.")
@arguments.yes
@_no_fetch
@arguments.as_json
def kill_tree(
    place: tuple[str, ...], agent_id: str | None, yes: bool, no_fetch: bool, as_json: bool
) -> None:
    """Stop a whole tree, or the part under one agent."""
    from baton.api import crawling
    from baton.team import state_trees

    question = f"Stop every task {f'under {agent_id} ' if agent_id else ''}in {place[-1]}?"
    project = Project.at(place[0]) if len(place) == 3 else None
    run = crawling.run_of(project, *place[1:]) if project else open_run(place[0])
    if run and run.started:
        confirm(question, yes)
        result = crawling.kill_run(run, agent_id)
    else:
        if project:
            tree = crawling.crawl(project, *place[1:], fetch=not no_fetch)
        else:
            tree = crawling.crawl_run(open_run(place[0]), fetch=not no_fetch)
        confirm(question, yes)
        result = state_trees.kill_tree(tree, agent_id)
    stopped = "\n".join(words.section("Stopped", result.stopped))
    tell(as_json, result, stopped or ("" if result.problems else "Nothing was left to stop."))
    for problem in result.problems:
        warn(problem)
    sys.exit(1 if result.problems else 0)
