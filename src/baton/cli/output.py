"""Printing, for a person or for a program."""

import sys
from collections.abc import Iterable, Sequence

import click
import msgspec

from baton.views.terminal import harmless


def say(text: str = "") -> None:
    click.echo(harmless(text))


def warn(text: str) -> None:
    click.echo(harmless(text), err=True)


def warn_all(texts: Iterable[str]) -> None:
    for text in texts:
        warn(text)


def document(text: str) -> None:
    """A handoff, prompt or diff: byte for byte into a pipe, and made harmless on a terminal."""
    if sys.stdout.isatty():
        say(text.removesuffix("\n"))
    else:
        sys.stdout.buffer.write(text.encode(errors="replace"))


def show_json(value: object, *, indent: int = 2) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value), indent=indent) + b"\n")
    sys.stdout.buffer.flush()


def tell(as_json: bool, value: object, text: str) -> None:
    """Report the outcome of a command, to a program or to a person."""
    if as_json:
        show_json(value)
    elif text:
        say(text)


def table(rows: Sequence[tuple[str, ...]]) -> str:
    """Columns, padded to line up. The last is left as long as it is."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([*map(str.ljust, row[:-1], widths), row[-1]]).rstrip() for row in rows
    )
