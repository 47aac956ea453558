"""The command line. Each command is a few lines over the Python API, loaded only when it is run."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from baton.errors import BatonError

# Heading, then each command with its module in this package.
COMMANDS = {
    "Start": {"kickoff": "start", "run": "start", "resume": "start", "demo": "demo"},
    "Look": {
        "status": "look",
        "tree": "look",
        "list": "look",
        "board": "lines",
        "handoff": "task",
        "evidence": "task",
        "prompt": "task",
        "diff": "task",
        "tail": "task",
        "inspect": "task",
        "crawl": "team",
    },
    "Steer": {
        "inbox": "steer",
        "answer": "steer",
        "nudge": "steer",
        "spawn": "steer",
        "respawn": "steer",
        "accept": "steer",
        "sync": "steer",
        "line": "lines",
        "comment": "team",
    },
    "Stop": {
        "cancel": "stop",
        "kill": "stop",
        "kill-tree": "team",
        "andon": "stop",
        "clean": "stop",
    },
    "Set up": {
        "init": "setup",
        "doctor": "setup",
        "validate": "setup",
        "models": "models",
        "skill": "skill",
    },
    "Other fronts": {
        "ui": "ui",
        "mcp": "mcp",
        "claim": "external",
        "report": "external",
        "worker": "worker",
    },
}
_INTERRUPTED = 130


class _Baton(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        module = next((each[name] for each in COMMANDS.values() if name in each), None)
        if module is None:
            return None
        found = vars(import_module(f"baton.cli.{module}")).values()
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
            commands = ((name, self.get_command(ctx, name)) for name in names)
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
