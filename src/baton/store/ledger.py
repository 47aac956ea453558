"""What a follower has done so far, kept in the run's folder so that a restart repeats nothing."""

from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from baton.files import replace_file

T = TypeVar("T", bound=msgspec.Struct)


class Ledger(Generic[T]):
    def __init__(self, path: Path, kind: type[T]) -> None:
        self._path = path
        try:
            self.data = msgspec.json.decode(path.read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):
            # A power cut can leave it empty. The store has what must not be lost.
            self.data = kind()
        self._saved = msgspec.json.encode(self.data)

    def save(self) -> None:
        if (content := msgspec.json.encode(self.data)) != self._saved:
            replace_file(self._path, content)
            self._saved = content
