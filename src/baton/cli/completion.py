"""What Tab offers for an argument. Every command imports this, so the work is imported on use."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from baton.errors import BatonError
from baton.views.terminal import harmless

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from baton.views.report import Report

_Completer = Callable[[click.Context, click.Parameter, str], list["CompletionItem"]]


def _offer(choices: Callable[[], dict[str, str]], typed: str) -> list["CompletionItem"]:
    """The choices that go on from what was typed, with the hints that zsh and fish show."""
    from click.shell_completion import CompletionItem

    from baton.git.command import GitError

    try:
        found = choices()
    except (BatonError, GitError, OSError, RuntimeError):
        # An error would garble the user's command line. Running the command reports it.
        return []
    return [
        CompletionItem(name, help=harmless(" ".join(hint[:80].split())))
        for name, hint in found.items()
        if name.startswith(typed) and name.isprintable()
    ]


def _runs_here() -> dict[str, str]:
    from baton.api.project import Project

    project = Project()
    written = (
        path.parent.name
        for source in ("plan.json", "board.toml")
        for path in sorted(project.path.glob(f".orchestrate/*/{source}"))
    )
    started: dict[str, str] = {run.slug: run.status() for run in project.runs()}
    # A subplanner's workspace, SLUG--NAME, would make Tab stop short of its run's slug.
    return {name: "" for name in written if name.partition("--")[0] not in started} | started


def runs(ctx: click.Context, param: click.Parameter, typed: str) -> list["CompletionItem"]:
    """The runs here, started or only written. What looks like a path is left to the shell."""
    from click.shell_completion import CompletionItem

    if os.sep in typed or typed.startswith((".", "~")):
        return [CompletionItem(typed, type="dir")]
    return _offer(_runs_here, typed)


def _of_the_run(choices: Callable[["Report", click.Context], dict[str, str]]) -> _Completer:
    """Complete from the run that the command line has named so far."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list["CompletionItem"]:
        from baton.api.project import open_run

        ws = ctx.params.get("ws")
        if not isinstance(ws, str):
            return []
        return _offer(lambda: choices(open_run(Path(ws).expanduser()).report(), ctx), typed)

    return complete


@_of_the_run
def tasks(report: "Report", ctx: click.Context) -> dict[str, str]:
    return {task.key: task.why for task in report.tasks}


@_of_the_run
def questions(report: "Report", ctx: click.Context) -> dict[str, str]:
    return {each.id: each.question for each in report.inbox}


@_of_the_run
def lines(report: "Report", ctx: click.Context) -> dict[str, str]:
    return {name: line.why for name, line in report.lines.items()}


@_of_the_run
def nodes(report: "Report", ctx: click.Context) -> dict[str, str]:
    line = report.lines.get(ctx.params.get("name", ""))
    return dict.fromkeys(line.nodes if line else [], "")
