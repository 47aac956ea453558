"""Running the user's `notify` command."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from baton.secrets import redact

_SECONDS = 30


class Notification(msgspec.Struct, rename="camel", kw_only=True):
    """What the command gets on stdin."""

    event: str
    slug: str | None
    status: str
    text: str
    summary: str
    inbox: Sequence[object] = ()
    andon: str | None = None
    branch: str | None = None
    workspace: str | None = None
    cost_usd: float | None = None
    cost_estimated: bool = False


def run(command: str, folder: Path, notice: Notification) -> str | None:
    """Returns what went wrong, if anything. Output goes to a file, which cannot block."""
    payload = redact(msgspec.json.encode(notice).decode()).encode() + b"\n"
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            process.communicate(payload, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return f"The `notify` command did not finish in {_SECONDS} s."
        output.seek(0)
        said = output.read(4000).decode(errors="replace")
    code = process.returncode
    return f"The `notify` command failed with exit code {code}. {said}" if code else None


def cannot_start(command: str | None, folder: Path, slug: str | None, cause: str) -> None:
    """Tell of a goal or a run that has no engine to do so, and so no attention.log either."""
    line = " ".join(cause.split())
    notice = Notification(event="failed", slug=slug, status="failed", text=line, summary=cause)
    if command and (problem := run(command, folder, notice)):
        print(problem, file=sys.stderr, flush=True)
