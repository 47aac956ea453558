"""What is wrong in a file, and where."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

MAX_PROBLEMS = 50
_PLAIN_KEY = re.compile(r"[\w$-]{1,100}")

Where = tuple[str | int, ...]


class Problem(NamedTuple):
    """One fault, at a path into the file."""

    where: Where
    message: str

    def __str__(self) -> str:
        return f"{json_path(self.where)}: {self.message}"


def json_path(where: Where) -> str:
    """The path in the form `$.tasks[2].dependsOn[0]`."""
    return "$" + "".join(
        f".{step}" if isinstance(step, str) and _PLAIN_KEY.fullmatch(step) else f"[{show(step)}]"
        for step in where
    )


def show(value: object) -> str:
    """A user's value, short and on one line."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 70 else f"{text[:66]}...{text[-1]}"


def suggest(word: str, known: Iterable[str]) -> str:
    """The clause that offers the nearest known word, if one is near."""
    from difflib import get_close_matches

    def bare(text: str) -> str:
        return text[:100].lower().replace("_", "").replace("-", "")

    # Comparing is slow, so a long list is narrowed to the words that open in the same way.
    words = {bare(candidate): candidate for candidate in known}
    opening = bare(word)[:3]
    pool = words if len(words) <= 200 else [w for w in words if w.startswith(opening)][:200]
    near = get_close_matches(bare(word), pool, n=1, cutoff=0.7)
    return f"; did you mean {show(words[near[0]])}?" if near else ""


def first_few(problems: Iterator[Problem]) -> list[Problem]:
    """One more problem than is ever listed, so that `listed` knows that there are more."""
    return list(islice(problems, MAX_PROBLEMS + 1))


def listed(problems: Sequence[object]) -> list[str]:
    """The lines of an error message."""
    lines = [str(problem) for problem in problems[:MAX_PROBLEMS]]
    if len(problems) > MAX_PROBLEMS:
        lines.append(f"and more: mend these {MAX_PROBLEMS} first")
    return lines
