"""The one way in for files that people and planners write."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from baton.errors import InvalidFileError
from baton.formats.problems import Problem, Where, first_few, listed, show

MAX_BYTES = 16 * 1024 * 1024
MAX_ITEMS = 20_000
_MAX_DEPTH = 32
_TOO_DEEP = f"values are nested too deeply; the limit is {_MAX_DEPTH} levels"
# The time that tomllib takes over a dotted key grows with the square of its parts.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(f"(?:{_KEY_PART}){{{_MAX_DEPTH}}}")

T = TypeVar("T")
Check = Callable[[T], Iterator[Problem]]


def parse_json(data: bytes, source: str) -> Any:
    """Plain values from JSON. A repeated key is refused, since one of its values would be lost."""
    text = _text(data, source)
    if not text.strip():
        raise InvalidFileError(source, ["the file is empty"])
    repeats: list[str] = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> None:
        if len(table := dict(pairs)) < len(pairs):
            owner = f"the object named {show(table['name'])}" if table.get("name") else "one object"
            repeats.extend(
                f"the key {show(key)} stands {count} times in {owner}; keep one"
                for key, count in Counter(key for key, _ in pairs).items()
                if count > 1
            )

    try:
        # Only `json` sees repeats and knows lines; only msgspec refuses NaN and half characters.
        json.loads(text, object_pairs_hook=note_repeats, parse_int=float)
        values = msgspec.json.decode(text)
    except json.JSONDecodeError as error:
        raise InvalidFileError(source, [_json_syntax(error)]) from None
    except msgspec.DecodeError as error:
        raise InvalidFileError(source, [_located(str(error), text.encode())]) from None
    except RecursionError:
        raise InvalidFileError(source, [_TOO_DEEP]) from None
    if repeats:
        raise InvalidFileError(source, listed(repeats))
    _limit_values(values, source)
    return values


def parse_toml(data: bytes, source: str) -> dict[str, Any]:
    """Plain values from TOML."""
    import tomllib

    text = _text(data, source)
    if key := _LONG_KEY.search(text):
        line = text.count("\n", 0, key.start()) + 1
        raise InvalidFileError(source, [f"line {line}: a key has over {_MAX_DEPTH} dotted parts"])
    try:
        values = tomllib.loads(text)
    except ValueError as error:
        raise InvalidFileError(source, [_toml_syntax(str(error), text)]) from None
    except RecursionError:
        raise InvalidFileError(source, [_TOO_DEEP]) from None
    _limit_values(values, source)
    return values


def examine(values: Any, kind: type[T], check: Check[T]) -> T | list[Problem]:
    """The values as a `kind` that passes `check`, or else all that is wrong with them."""
    try:
        result = msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        from baton.formats.diagnose import diagnose

        return first_few(diagnose(values, kind, check, error))
    return first_few(check(result)) or result


def build(values: Any, kind: type[T], source: str, check: Check[T] = lambda _: iter(())) -> T:
    """Like `examine`, but raises the problems."""
    result = examine(values, kind, check)
    if isinstance(result, list):
        raise InvalidFileError(source, listed(result))
    return result


def limit_count(count: int, what: str, source: str) -> None:
    """Refuse a file with more tasks or nodes than Baton takes."""
    if count > MAX_ITEMS:
        problem = f"it has {count:,} {what} and the limit is {MAX_ITEMS:,}; split it into runs"
        raise InvalidFileError(source, [problem])


def encode_json(value: object) -> bytes:
    """Indented JSON with a final newline."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def _limit_values(values: Any, source: str, where: Where = ()) -> None:
    """Refuse what parses, but would overflow the stack or a machine's integers further on."""
    if isinstance(values, dict | list):
        if len(where) >= _MAX_DEPTH:
            raise InvalidFileError(source, [str(Problem(where[:4], _TOO_DEEP))])
        for key, value in values.items() if isinstance(values, dict) else enumerate(values):
            _limit_values(value, source, (*where, key))
    elif isinstance(values, int) and values.bit_length() > 63:
        raise InvalidFileError(source, [str(Problem(where, "this number is too large"))])


def _text(data: bytes, source: str) -> str:
    if len(data) > MAX_BYTES:
        raise InvalidFileError(source, ["it is over 16 MB; move long text to files of its own"])
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidFileError(source, [f"line {line} is not UTF-8; save it as UTF-8"]) from None


def _json_syntax(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not after.strip():
        reason = "the file ends too early"
    elif after.startswith(("//", "/*", "#")):
        reason = "JSON has no comments"
    elif before.endswith(",") and after.startswith(("]", "}")):
        reason = "remove the comma before this bracket"
    else:
        reason = _pasted(after) or error.msg.removesuffix(" at").removesuffix(" starting")
    return f"line {error.lineno}, column {error.colno}: {reason}"


def _toml_syntax(message: str, text: str) -> str:
    lines = text.split("\n")
    reason = message.removesuffix(" (at end of document)")
    row, column = len(lines), len(lines[-1]) + 1
    if found := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", message):
        reason, row, column = found[1], int(found[2]), int(found[3])
    if reason == "Invalid value":
        reason = "this is no value; text needs quotes around it"
    return f"line {row}, column {column}: {_pasted(lines[row - 1][column - 1 :]) or reason}"


def _pasted(rest: str) -> str | None:
    """The cure for what comes along with text copied from a chat or a web page."""
    if rest.startswith("```"):
        return "remove the Markdown fence"
    if rest.startswith(("“", "”", "‘", "’")):
        return 'use straight double quotes (")'
    return "replace this no-break space with a plain one" if rest.startswith("\xa0") else None


def _located(message: str, data: bytes) -> str:
    """msgspec's message, with a line and column in place of its byte offset."""
    found = re.search(r" \(byte (\d+)\)", message)
    if not found:
        # The text is whole, as `json` took it, so what is cut short is a character.
        return "a \\u escape gives half of a character" if "truncated" in message else message
    lines = data[: int(found[1])].decode(errors="ignore").split("\n")
    return f"line {len(lines)}, column {len(lines[-1]) + 1}: {message[: found.start()]}"
