"""The part of a failed command's output that explains the failure."""

import re
from pathlib import Path

from baton.runners.process import tail_of
from baton.secrets import mask

_READ, _TAIL, _SIGNS, _WIDTH, _TOTAL = 2 << 20, 40, 30, 300, 8000
_ESCAPES = re.compile(
    r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))|[\x00-\x08\x0b-\x1f]"
)
_TROUBLE = re.compile(
    r"error|fail|panic|exception|traceback|assert|not ok|not found|denied|✗|✕|^E ", re.IGNORECASE
)


def excerpt(log: Path) -> str:
    """The end of the log, after the first earlier lines that look like errors.

    Each of those comes with the line that follows it.
    """
    plain = "\n".join(_ESCAPES.sub("", line) for line in tail_of(log, _READ).splitlines())
    # Keys are masked before any line is cut, since a part of one would not be recognised.
    lines = [line[:_WIDTH] for line in mask(plain).splitlines()]
    cut = max(0, len(lines) - _TAIL)
    signs = [n for n in range(cut) if _TROUBLE.search(lines[n])][: _SIGNS // 2]
    shown = sorted({*signs, *(n + 1 for n in signs), *range(cut, len(lines))})
    kept, expected = [], 0
    for number in shown:
        if number > expected:
            kept.append(f"[... {number - expected} lines left out ...]")
        kept.append(lines[number])
        expected = number + 1
    text = "\n".join(kept).strip()
    return text if len(text) <= _TOTAL else f"{text[: _TOTAL // 2]}\n[...]\n{text[-_TOTAL // 2 :]}"
