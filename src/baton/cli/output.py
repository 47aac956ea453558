"""Printing. What a user or an agent wrote stays text: it cannot steer the terminal."""

import re
import sys
from collections.abc import Iterable, Sequence

import click
import msgspec

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """The text with each control character spelt out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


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
