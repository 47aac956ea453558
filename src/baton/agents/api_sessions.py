"""The saved conversations of the `api` agent, one file for each turn."""

import os
import time
from contextlib import suppress
from pathlib import Path

from baton.model.agent import Session

# The driver names the folder in this variable, and the sandbox leaves that folder writable.
SESSIONS_VARIABLE = "BATON_API_SESSIONS"
_KEEP_SECONDS = 30 * 86400


def file_of(session: Session) -> Path:
    return Path(os.environ[SESSIONS_VARIABLE], f"{session.id}.json")


def save(messages: bytes) -> Session:
    """Store a conversation as a new session, and delete the sessions that have expired."""
    session = Session(os.urandom(16).hex())
    path = file_of(session)
    path.parent.mkdir(parents=True, exist_ok=True)
    for old in path.parent.glob("*.json"):
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - _KEEP_SECONDS:
                old.unlink()
    path.touch(0o600)
    path.write_bytes(messages)
    return session
