"""Stopping things: cancel, kill, andon, clean and archive."""

import os
import sys

import click

from baton.api.project import Project, open_run
from baton.cli import arguments
from baton.cli.output import say, tell
from baton.errors import BatonError
from baton.model import events
from baton.views import words
from baton.views.report import TaskReport
from baton.views.terminal import harmless


def confirm(question: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise BatonError(f"{question} Pass -y to confirm.")
    if not yes:
        click.confirm(question, abort=True, err=True)


def confirm_on_a_terminal(warning: str, yes: bool) -> None:
    """For a command that names its target, and so may be used in a script with no -y."""
    if warning and not yes and sys.stdin.isatty():
        click.confirm(f"{harmless(warning)}\nGo on?", abort=True, err=True)


def tell_stopped(stopped: list[TaskReport], as_json: bool) -> None:
    rows = [f"{t.key}: its work is on {t.branch}" if t.commit else t.key for t in stopped]
    tell(as_json, stopped, "\n".join(words.section("Stopped", rows)) or "Nothing was left to stop.")


@click.command()
@arguments.workspace
@arguments.task
@arguments.yes
@arguments.as_json
def cancel(ws: str, task: str, yes: bool, as_json: bool) -> None:
    """Stop one task. Its work stays on its branch."""
    run = open_run(ws)
    confirm_on_a_terminal(run.warning(events.Cancel([run.task(task).key])), yes)
    tell_stopped(run.cancel(task), as_json)


@click.command()
@arguments.workspace
@arguments.optional_task
@click.option("--no-cascade", is_flag=True, help="Leave the tasks that depend on TASK.")
@arguments.yes
@arguments.as_json
def kill(ws: str, task: str | None, no_cascade: bool, yes: bool, as_json: bool) -> None:
    """Stop a whole run, or a task and those that depend on it."""
    run = open_run(ws)
    key = run.task(task).key if task else run.scope
    command = events.Cancel([key] if key else None, not no_cascade)
    if task:
        confirm_on_a_terminal(run.warning(command), yes)
    else:
        confirm(f"{harmless(run.consequence(command))} Stop every task in {run.slug}?", yes)
    before = run.status()
    stopped = run.kill(task, cascade=not no_cascade)
    if stopped or as_json or run.status() == before:
        tell_stopped(stopped, as_json)
    else:
        say(f"{task} is dropped." if task else f"Stopped {run.slug}.")


@click.group()
def andon() -> None:
    """Pause or release new agent turns across a whole run."""


_sender = click.option("--sender", help="Who this is from.")
_agent_id = click.option("--agent-id", help="The agent that this is from.")


@andon.command("raise")
@click.option("--reason", required=True, help="What is wrong.")
@_sender
@_agent_id
@arguments.workspace_option
@arguments.as_json
def raise_andon(
    reason: str, sender: str | None, agent_id: str | None, ws: str, as_json: bool
) -> None:
    """Start no more turns. Those in flight go on."""
    run = open_run(ws)
    run.raise_andon(reason, sender=sender or agent_id or os.environ.get("BATON_TASK", "operator"))
    tell(
        as_json,
        {"andon": reason},
        f"Raised. `baton andon clear --workspace {run.slug}` releases it.",
    )


@andon.command("clear")
@click.option("--note", default="", help="What was done about it.")
@_sender
@_agent_id
@arguments.workspace_option
@arguments.as_json
def clear_andon(
    note: str, sender: str | None, agent_id: str | None, ws: str, as_json: bool
) -> None:
    """Let turns start again."""
    cleared = open_run(ws).clear_andon(note, sender=sender or agent_id or "operator")
    tell(as_json, {"andon": None}, "Cleared." if cleared else "The Andon was not raised.")


@click.command()
@arguments.optional_workspace
@arguments.as_json
def clean(ws: str | None, as_json: bool) -> None:
    """Remove idle checkouts, and the landed branches of finished runs.

    Nothing is deleted unless a ref holds its work.
    """
    results = [run.clean() for run in ([open_run(ws)] if ws else Project().runs()) if run.started]
    lines = [
        f"{each.run}: removed {words.count(each.checkouts, 'checkout')} and "
        + words.count(len(each.branches), "landed task branch")
        + "".join(f"\n  kept {what}" for what in each.kept)
        for each in results
    ]
    tell(as_json, results, "\n".join(lines) or "Nothing to clean.")


@click.command()
@arguments.optional_workspace
@click.option("--merged", is_flag=True, help="Every run that has ended and has been merged.")
@arguments.as_json
def archive(ws: str | None, merged: bool, as_json: bool) -> None:
    """Retire a run, with its checkouts, logs and branches.

    Work that is not merged is kept on a ref, and the run can still be read.
    """
    if merged == (ws is not None):
        raise click.UsageError("Name one run, or pass --merged.")
    results = [open_run(ws).archive()] if ws else Project().archive_merged()
    lines = []
    for each in results:
        into = f", merged into {each.merged_into}" if each.merged_into else ""
        removed = words.count(len(each.branches), "branch")
        lines.append(f"Archived {each.run}{into}, and removed {removed}.")
        lines += words.section("Work that was not merged is kept on", each.kept)
        lines += words.section("Left in place", each.left)
        if each.ignored_files:
            lines.append(f"Your ignored files from `baton open` are in {each.ignored_files}.")
    if ws:
        lines.append(f"Its workspace's files are in {results[0].folder}/workspace.")
    tell(as_json, results[0] if ws else results, "\n".join(lines) or "No run has been merged.")
