"""The command line. Each command is a few lines over the Python API, loaded only when it is run."""

import os
import sys
from types import ModuleType
from typing import Any

import click

from baton.errors import BatonError

# The headings of `baton --help`, and the commands under each.
COMMANDS = {
    "Start": "kickoff queue watch run resume demo",
    "Look": "status review tree list board handoff evidence turns prompt diff tail inspect crawl",
    "Steer": "inbox answer nudge spawn respawn accept sync line comment",
    "Revise": "revise revert open recheck",
    "Stop": "cancel kill kill-tree andon clean archive",
    "Set up": "init doctor validate models skill",
    "Other fronts": "ui mcp claim report worker",
}
_INTERRUPTED = 130


def _module_of(command: str) -> ModuleType | None:
    """Import the one module that defines a command."""
    module: ModuleType
    match command:
        case "kickoff" | "run" | "resume":
            from baton.cli import start as module
        case "queue":
            from baton.cli import queue as module
        case "watch":
            from baton.cli import watch as module
        case "demo":
            from baton.cli import demo as module
        case "status" | "tree" | "list":
            from baton.cli import look as module
        case "review":
            from baton.cli import review as module
        case "board" | "line":
            from baton.cli import lines as module
        case "handoff" | "evidence" | "turns" | "prompt" | "diff" | "tail" | "inspect":
            from baton.cli import task as module
        case "inbox" | "answer" | "nudge" | "spawn" | "respawn" | "accept" | "sync":
            from baton.cli import steer as module
        case "revise" | "revert" | "open" | "recheck":
            from baton.cli import revising as module
        case "cancel" | "kill" | "andon" | "clean" | "archive":
            from baton.cli import stop as module
        case "crawl" | "comment" | "kill-tree":
            from baton.cli import team as module
        case "init" | "doctor" | "validate":
            from baton.cli import setup as module
        case "models":
            from baton.cli import models as module
        case "skill":
            from baton.cli import skill as module
        case "ui":
            from baton.cli import ui as module
        case "mcp":
            from baton.cli import mcp as module
        case "claim" | "report":
            from baton.cli import external as module
        case "worker":
            from baton.cli import worker as module
        case _:
            return None
    return module


class _Baton(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section.split()]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        module = _module_of(name)
        if module is None:
            return None
        found = vars(module).values()
        return next(each for each in found if isinstance(each, click.Command) and each.name == name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if near := get_close_matches(args[0], names, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in COMMANDS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names.split())
            with formatter.section(heading):
                formatter.write_dl(
                    [(n.ljust(9), c.get_short_help_str(66)) for n, c in commands if c]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except Exception as error:
            import sqlite3

            from baton.cli.output import warn
            from baton.git.command import GitError

            if not isinstance(
                error, BatonError | GitError | OSError | UnicodeError | sqlite3.DatabaseError
            ):
                raise
            warn(f"error: {error}")
            sys.exit(getattr(error, "exit_code", 2))


@click.group(cls=_Baton, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="baton-orchestrator", prog_name="baton")
def main() -> None:
    """One goal in, one checked git branch out.

    WS is a run's slug, or the path of its workspace. Exit codes: 0 done; 1 it needs a decision or
    was cancelled; 2 bad input or set-up; 100 out of time, run it again.
    """
