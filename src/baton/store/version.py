"""The version of an SQLite file's format. Reading it also shows whether the file is usable."""

import sqlite3
from pathlib import Path

from baton.errors import BatonError


def checked_version(db: sqlite3.Connection, path: Path, newest: int, *, if_damaged: str) -> int:
    """Closes the connection and raises if the file is damaged, or is from a newer Baton."""
    try:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.OperationalError:
        raise  # A lock or a full disk says nothing about the file.
    except sqlite3.DatabaseError as error:
        db.close()
        raise BatonError(f"{path} is damaged ({error}). {if_damaged}") from None
    if version > newest:
        db.close()
        raise BatonError(f"{path} was written by a newer Baton. Upgrade Baton to open it.")
    return version
