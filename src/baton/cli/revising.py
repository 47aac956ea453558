"""Changing a run's work after looking at it: revise, revert, open and recheck."""

import shlex
import sys
from typing import NoReturn

import click

from baton.api.project import open_run
from baton.api.run import Run
from baton.cli import arguments, completion
from baton.cli.output import say, tell, warn, warn_all
from baton.cli.start import conclude, watch
from baton.views import words


@click.command(context_settings=arguments.FREE_TEXT)
@arguments.workspace
@click.argument("text")
@click.option("--task", shell_complete=completion.tasks, help="The task whose work it is about.")
@click.option("--at", metavar="FILE:LINE", help="The place in the result that it is about.")
@arguments.wait
@arguments.as_json
def revise(ws: str, text: str, task: str | None, at: str | None, wait: bool, as_json: bool) -> None:
    """Give feedback on a run, finished or not.

    What comes of it passes every gate, and lands on the same branch. Comments that arrive together
    make one turn.
    """
    run = open_run(ws)
    given = run.revise(text, task=task, at=at)
    warn_all(run.notices)
    if wait:
        conclude(run, watch(run, run.wait), as_json)
    who = f"{given.holder} has it" if given.holder else f"It waits for {given.about} to land"
    tell(as_json, given, f"{who}. `baton run {run.slug}` follows the run.")


def _await_gates(run: Run, key: str, as_json: bool, **more: object) -> NoReturn:
    """Exit 0 if the task lands, and otherwise show what holds it."""
    warn_all(run.notices)
    task = run.wait_for(key)
    asked = [each for each in run.inbox() if each.kind == "decision" and each.subject == key]
    questions = (f"{each.question}\n  baton answer {run.slug} {each.id} TEXT" for each in asked)
    said = "\n".join(questions) or f"{key}: {words.outcome(task)}"
    tell(as_json, {"task": task, **more}, said)
    sys.exit(0 if task.phase == "done" else 1)


@click.command()
@arguments.workspace
@arguments.task
@click.option("--dry-run", is_flag=True, help="Only say what depends on it.")
@arguments.as_json
def revert(ws: str, task: str, dry_run: bool, as_json: bool) -> None:
    """Take a landed task out of the result, and say what depends on it.

    The revert is a new commit, which has to pass the check. If it does not, you are asked.
    """
    run = open_run(ws)
    dependents = run.dependents(task)
    key = None if dry_run else run.revert(task)
    rows = [*map(str, dependents)]
    said = "\n".join(words.section(f"These may need {task}", rows)) or f"No task depends on {task}."
    if key is None:
        tell(as_json, {"dependents": dependents}, said)
        return
    if not as_json:
        say(said)
    _await_gates(run, key, as_json, dependents=dependents)


@click.command("open")
@arguments.workspace
@arguments.optional_task
@arguments.as_json
def open_checkout(ws: str, task: str | None, as_json: bool) -> None:
    """Print the path of a set-up checkout of the result, or of a task.

    Use it as in `cd "$(baton open WS)"`. Your edits there stay until the run is archived.
    """
    run = open_run(ws)
    opened = run.open(task)
    warn_all(opened.notices)
    if not as_json:
        names = shlex.join(filter(None, [run.slug, task]))
        warn(f"`baton recheck {names}` gates and lands what you change there.")
    tell(as_json, opened, opened.path)


@click.command()
@arguments.workspace
@arguments.optional_task
@arguments.as_json
def recheck(ws: str, task: str | None, as_json: bool) -> None:
    """Gate your own changes to a task or the result, and land them.

    They are what you left in the checkout of `baton open`, or committed on the task's branch. No
    gate is overruled, and no agent changes them.
    """
    run = open_run(ws)
    _await_gates(run, run.recheck(task), as_json)
