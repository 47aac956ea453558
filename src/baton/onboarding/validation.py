"""Reading a plan, board, state, configuration or agent reply, to say what Baton makes of it."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from baton.engine.source import read_bytes
from baton.errors import BatonError
from baton.formats.board import read_board
from baton.formats.config import read_config
from baton.formats.handoff import read_handoff
from baton.formats.plan import read_plan
from baton.formats.returns import read_return
from baton.formats.state import read_state
from baton.rules import decision_table


def validate(file: str | os.PathLike[str]) -> dict[str, Any]:
    """What was understood, with its `kind`. Raises `InvalidFileError` for a file that is refused.

    A reply is never refused: what cannot be read is None, and `readable` is false.
    """
    path = Path(file)
    if path.is_dir():
        path = next((p for p in (path / "board.toml",) if p.exists()), path / "plan.json")
    try:
        data = read_bytes(path)
    except OSError as error:
        raise BatonError(f"Cannot read {path}: {error.strerror}.") from None
    text = data.decode("utf-8-sig", errors="replace")
    if path.suffix.lower() == ".toml":
        if path.name.lower() != "board.toml" and (
            path.name.lower() == "baton.toml" or not re.search(r"^[^\w\n]*lines\b", text, re.M)
        ):
            return {"kind": "config", **msgspec.to_builtins(read_config([(str(path), data)]))}
        return {"kind": "board", **msgspec.to_builtins(read_board(data, str(path)))}
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        if path.name.lower() == "state.json" or ('"attention"' in text and '"goal"' not in text):
            return {"kind": "state", **msgspec.to_builtins(read_state(data, str(path)))}
        return {"kind": "plan", **msgspec.to_builtins(read_plan(data, str(path)))}
    return _reply(text)


def _reply(text: str) -> dict[str, Any]:
    returned, handoff = read_return(text), read_handoff(text)
    readable = bool(handoff.status or handoff.verification)
    hinted = returned.tag or returned.goal_status or (returned.line and returned.node)
    # A return's report may have a status of its own.
    if (returned.tag and returned.goal_status) or (hinted and not readable):
        action = decision_table.action(returned)
        readable = action is not None and not returned.problems
        return {"kind": "return", "readable": readable, **_fields(returned), "action": action}
    return {"kind": "handoff", "readable": readable, **_fields(handoff)}


def _fields(reply: msgspec.Struct) -> dict[str, Any]:
    """Every field, the unreadable ones as None."""
    fields: dict[str, Any] = msgspec.to_builtins(msgspec.structs.asdict(reply))
    return fields
