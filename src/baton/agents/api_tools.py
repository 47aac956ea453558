"""The tools of the `api` agent. Their docstrings are what the model reads."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

from pydantic_ai import ModelRetry

_OUTPUT_LIMIT = 30_000


async def shell(command: str, timeout: float = 600) -> str:
    """Run a bash command in the repository's root, and return its output and exit code.

    Args:
        command: The command. It gets no input, and starts in a new shell each time.
        timeout: Seconds before it is killed.
    """
    env = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    # Files, not pipes or arguments: a server left in the background must not hold the call open,
    # and a command may be longer than an argument can be.
    with TemporaryFile() as script, TemporaryFile() as output:
        script.write(command.encode())
        script.seek(0)
        process = await asyncio.create_subprocess_exec(
            *("bash", "-c", 'eval "$(cat)" </dev/null'),
            stdin=script,
            stdout=output,
            stderr=output,
            env=env,
            process_group=0,
        )
        try:
            ending = f"exit code {await asyncio.wait_for(process.wait(), timeout)}"
        except TimeoutError:
            ending = f"killed after {timeout:g} seconds"
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        skipped = output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_LIMIT))
        text = output.read(_OUTPUT_LIMIT).decode(errors="replace")
    return (
        f"[the first {skipped} bytes are left out]\n" if skipped else ""
    ) + f"{text}\n[{ending}]"


def read(path: str, start: int = 1, lines: int = 500) -> str:
    """Read part of a text file.

    Args:
        path: The file.
        start: The first line to return, counting from 1.
        lines: How many lines to return.
    """
    try:
        with Path(path).open(encoding="utf-8", errors="replace") as file:
            first = max(start, 1) - 1
            text = "".join(islice(file, first, first + max(lines, 1)))
            more = len(text) > _OUTPUT_LIMIT or file.read(1)
    except OSError as error:
        raise ModelRetry(str(error)) from error
    return text[:_OUTPUT_LIMIT] + ("\n[the file goes on]" if more else "")


def edit(path: str, old: str, new: str) -> str:
    """Replace one passage of a file, or create a file.

    Args:
        path: The file.
        old: The exact text to replace, which must occur once. Empty to create a new file.
        new: What takes its place.
    """
    file = Path(path)
    before, after = old.encode(), new.encode()
    try:
        content = file.read_bytes() if old or file.exists() else b""
        # `read` shows every line ending as a newline.
        if b"\r\n" in content and (b"\n" not in before or before not in content):
            before, after = before.replace(b"\n", b"\r\n"), after.replace(b"\n", b"\r\n")
        if content and not old:
            raise ModelRetry(f"{path} exists: give the text to replace in `old`")
        if (count := content.count(before)) != 1:
            raise ModelRetry(f"`old` occurs {count} times in {path}, and must occur once")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.replace(before, after))
    except OSError as error:
        raise ModelRetry(str(error)) from error
    return f"wrote {path}"


TOOLS: list[Callable[..., object]] = [shell, read, edit]
