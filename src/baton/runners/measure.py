"""A measurement command's output, turned into a value.

A planner's regular expression may backtrack for ever, and nothing can interrupt the library that
runs it. So the search has a process of its own, which the kernel ends at a limit of processor time.
"""

import resource
import signal
import subprocess
import sys
from pathlib import Path

import msgspec

from baton.model.plan import Parser

SEARCH_SECONDS = 5


class SearchError(Exception):
    """A parser's regular expression could not be run to its end."""


def measured_value(parser: Parser | None, stdout: Path) -> str | None:
    """The count of non-empty lines, or what the pattern finds. None if it finds nothing."""
    if parser is None or parser.kind == "wc-l":
        with stdout.open("rb") as lines:
            return str(sum(not line.isspace() for line in lines))
    search = subprocess.run(
        [sys.executable, "-P", "-m", __name__, stdout, str(SEARCH_SECONDS)],
        input=msgspec.json.encode(parser),
        capture_output=True,
    )
    if search.returncode in (-signal.SIGKILL, -signal.SIGXCPU):
        raise SearchError(
            f"Its pattern searched the output for {SEARCH_SECONDS} s without an answer. The plan "
            "needs a simpler pattern, with no repeat inside a repeat, or less output."
        )
    if search.returncode:
        raise SearchError(f"The search for its pattern crashed, with code {search.returncode}.")
    return msgspec.json.decode(search.stdout, type=str | None)


def _search(parser: Parser, stdout: Path) -> str | None:
    import regress

    text = stdout.read_text("utf-8-sig", errors="replace")
    match = regress.Regex(parser.pattern, parser.flags).find(text)
    # regress has no sticky flag, which asks for a match at the very start.
    if match is None or ("y" in parser.flags and match.range().start > 0):
        return None
    # Its ranges count UTF-8 bytes.
    return text.encode()[match.group(1) or match.range()].decode().strip()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[2]),) * 2)
    found = _search(msgspec.json.decode(sys.stdin.buffer.read(), type=Parser), Path(sys.argv[1]))
    sys.stdout.buffer.write(msgspec.json.encode(found))
