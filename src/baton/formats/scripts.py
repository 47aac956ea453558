"""What a project's scripts and task files have in common. They are only read, and never run."""

import configparser
import re

# The files that each program looks for, in its own order.
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")

_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|(?:^|(?<=\s))(?:#|//\s).*""", re.MULTILINE)


def code_lines(text: str) -> list[str]:
    """The lines without comments and blank ones."""
    return [line for line in _without_comments(text) if line]


def joined_lines(text: str) -> list[str]:
    """As `code_lines`, but a line that ends in a backslash is joined to the next, blank or not."""
    joined = "\n".join(_without_comments(text)).replace("\\\n", " ")
    return [line for line in joined.splitlines() if line.strip()]


def _without_comments(text: str) -> list[str]:
    lines = _COMMENT.sub(lambda match: match[1] or "", text).splitlines()
    return [line.rstrip() for line in lines]


def is_shell_script(path: str, text: str) -> bool:
    return path.endswith(".sh") or bool(re.match(r"#!.*sh\b", text))


def with_pre_and_post(name: str) -> tuple[str, ...]:
    """The scripts of a package.json that run, in order, when this one is asked for."""
    return f"pre{name}", name, f"post{name}"


def read_ini(text: str) -> dict[str, dict[str, str | None]]:
    """The keys of each section. Raises ValueError for a file that is not valid."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string("\n".join(code_lines(text)))
    except (configparser.Error, AttributeError) as error:
        raise ValueError(error) from error
    return {name: dict(section) for name, section in parser.items()}
