"""A measurement command's output, turned into a value."""

from pathlib import Path

from baton.model.plan import Parser


def measured_value(parser: Parser | None, stdout: Path) -> str | None:
    """The count of non-empty lines, or what the pattern finds. None if it finds nothing."""
    if parser is None or parser.kind == "wc-l":
        with stdout.open("rb") as lines:
            return str(sum(not line.isspace() for line in lines))

    import regress

    text = stdout.read_text("utf-8-sig", errors="replace")
    match = regress.Regex(parser.pattern, parser.flags).find(text)
    # regress has no sticky flag, which asks for a match at the very start.
    if match is None or ("y" in parser.flags and match.range().start > 0):
        return None
    # Its ranges count UTF-8 bytes.
    return text.encode()[match.group(1) or match.range()].decode().strip()
