"""Rust's unit tests, which are modules inside the files that they test."""

import re

# As rustfmt lays a module out, it ends at the first brace that is indented like its start.
_MODULE = re.compile(
    r"(?ms)^( *)#\[cfg\((?:all\()?test\b[^\n]*+\s++(?:#\[[^\n]*+\s++)*"
    r"(?:pub\S* )?mod \w+(?:;| \{\r?$.*?^\1\})"
)


def modules(text: str) -> list[str]:
    return [found[0] for found in _MODULE.finditer(text)]


def put_back(old: str, new: str) -> str:
    """The new code with the old tests, each module in the place of its successor."""
    remaining = iter(modules(old))
    text = _MODULE.sub(lambda _: next(remaining, ""), new)
    return text + "".join(f"\n{module}\n" for module in remaining)
