"""Giving a run something to do: inbox, answer, nudge, spawn, respawn, accept and sync."""

import sys
import textwrap
from typing import BinaryIO

import click

from baton.api.project import Project, open_run
from baton.api.run import Run
from baton.cli import arguments
from baton.cli.output import say, tell, warn_all
from baton.errors import BatonError
from baton.model import events
from baton.model.plan import TaskSpec, TaskType
from baton.views.report import QuestionReport


def _tell_task(run: Run, task: str, as_json: bool) -> None:
    warn_all(run.notices)
    now = run.task(task)
    tell(as_json, now, f"{now.key}: {now.why}. `baton run {run.slug}` follows the run.")


def _entry(asked: QuestionReport) -> str:
    heading = f"{asked.run} {asked.id}  {asked.agent_says}".rstrip()
    how = f"baton answer {asked.run} {asked.id} TEXT"
    return f"{heading}\n{textwrap.indent(asked.question, '  ')}\n  {how}"


@click.command()
@arguments.optional_workspace
@arguments.as_json
def inbox(ws: str | None, as_json: bool) -> None:
    """List the open questions of a run, or of every run."""
    asked = [
        each for run in ([open_run(ws)] if ws else Project().unfinished()) for each in run.inbox()
    ]
    tell(as_json, asked, "\n\n".join(map(_entry, asked)) or "Nothing needs you.")


@click.command(context_settings=arguments.FREE_TEXT)
@arguments.workspace
@arguments.question
@click.argument("text")
@arguments.as_json
def answer(ws: str, question: str, text: str, as_json: bool) -> None:
    """Answer a question, and resume the run."""
    run = open_run(ws)
    follows = run.answer(question, text)
    warn_all(run.notices)
    said = f"Answered. {follows} `baton run {run.slug}` follows the run."
    tell(as_json, {"answered": question, "status": run.status(), "follows": follows}, said)


@click.command(context_settings=arguments.FREE_TEXT)
@arguments.workspace
@arguments.task
@click.argument("text")
@arguments.as_json
def nudge(ws: str, task: str, text: str, as_json: bool) -> None:
    """Give a task's agent a message at its next turn."""
    run = open_run(ws)
    run.nudge(task, text)
    warn_all(run.notices)
    name = task if task in run.report().lines else run.task(task).key
    tell(as_json, {"nudged": task}, run.consequence(events.Nudge(name, text)))


def _split(values: tuple[str, ...]) -> list[str]:
    """Each flag may be repeated, or hold a list. A comma inside braces belongs to its glob."""
    import re

    return [
        part.strip()
        for value in values
        for part in re.split(r",(?![^{]*\})", value)
        if part.strip()
    ]


@click.command()
@arguments.workspace
@click.option("--file", type=click.File("rb"), help="A task as JSON, in place of the flags below.")
@click.option("--name", help="Lower-case letters, digits and hyphens.")
@click.option(
    "--type",
    "kind",
    type=click.Choice(["worker", "subplanner", "verifier"]),
    default="worker",
    show_default=True,
)
@click.option("--goal", help="What it is to achieve.")
@click.option("--paths-allowed", multiple=True, help="Comma-separated, or repeated.")
@click.option("--paths-forbidden", multiple=True, help="Comma-separated, or repeated.")
@click.option("--acceptance", multiple=True, help="One criterion; may be repeated.")
@click.option("--starting-ref", help="Start here instead of at the result's tip.")
@click.option("--depends-on", multiple=True, help="Comma-separated, or repeated.")
@click.option("--verifies", help="For a verifier: its target.")
@click.option("--agent", help="In place of its role's.")
@click.option("--model", help="In place of its role's.")
@click.option("--wait", is_flag=True, help="Block until the task ends; exit 1 unless it lands.")
@arguments.as_json
def spawn(
    ws: str,
    file: BinaryIO | None,
    name: str | None,
    kind: TaskType,
    goal: str | None,
    paths_allowed: tuple[str, ...],
    paths_forbidden: tuple[str, ...],
    acceptance: tuple[str, ...],
    starting_ref: str | None,
    depends_on: tuple[str, ...],
    verifies: str | None,
    agent: str | None,
    model: str | None,
    wait: bool,
    as_json: bool,
) -> None:
    """Add a task outside the plan."""
    from baton.formats.plan import read_task

    if file:
        spec = read_task(file.read(), file.name)
    elif name and goal:
        spec = TaskSpec(
            name,
            kind,
            goal,
            paths_allowed=_split(paths_allowed),
            paths_forbidden=_split(paths_forbidden),
            acceptance=list(acceptance),
            starting_ref=starting_ref,
            depends_on=_split(depends_on),
            verifies=verifies,
            agent=agent,
            model=model,
        )
    else:
        raise BatonError("Describe the task with --name and --goal, or with --file.")
    run = open_run(ws)
    run.spawn(spec)
    landed = not wait or run.wait_for(spec.name).phase == "done"
    _tell_task(run, spec.name, as_json)
    sys.exit(0 if landed else 1)


@click.command()
@arguments.workspace
@arguments.task
@click.option("--cascade", is_flag=True, help="Also bring back its cancelled dependents.")
@click.option("--source", default="local-cli", help="Who asked, for the record.")
@arguments.as_json
def respawn(ws: str, task: str, cascade: bool, source: str, as_json: bool) -> None:
    """Try a stuck or cancelled task again, from its saved work."""
    run = open_run(ws)
    run.respawn(task, cascade=cascade, source=source)
    _tell_task(run, task, as_json)


@click.command()
@arguments.workspace
@arguments.task
@arguments.as_json
def accept(ws: str, task: str, as_json: bool) -> None:
    """Overrule a task's gates, on the record.

    Nothing overrules the check that runs when it lands.
    """
    run = open_run(ws)
    follows = run.consequence(events.Accept(run.task(task).key))
    run.accept(task)
    if not as_json:
        say(follows)
    _tell_task(run, task, as_json)


@click.command()
@arguments.workspace
@arguments.as_json
def sync(ws: str, as_json: bool) -> None:
    """Merge the base branch's new commits into the result.

    They go through the landing queue, and an agent starts only if they conflict or break the check.
    """
    run = open_run(ws)
    name = run.sync()
    if name is None:
        tell(as_json, None, "The result already has everything on the base.")
        return
    landed = run.wait_for(name).phase == "done"
    _tell_task(run, name, as_json)
    sys.exit(0 if landed else 1)
