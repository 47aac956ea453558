"""How other processes reach the store's writer: a file for each command, and a bell.

A command's receipt is saved in the transaction that applies it, so it is applied exactly once.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from baton.files import replace_file
from baton.model.events import AnyCommand, Command, agent_may_send
from baton.signals import listen, ring
from baton.store.home import Home


class Mailbox:
    def __init__(self, home: Home) -> None:
        self._operator = home.path / "mail"
        # The only one that the sandbox leaves writable.
        self.for_agents = home.path / "agent-mail"
        self._bell = home.path / "bell"

    def prepare(self) -> None:
        for folder in (self._operator, self.for_agents):
            folder.mkdir(parents=True, exist_ok=True)

    def post(self, command: Command, *, from_agent: bool = False) -> str:
        """Leave a command, and return the id of its receipt."""
        folder = self.for_agents if from_agent else self._operator
        letter = f"{time.time_ns()}-{os.urandom(4).hex()}"
        replace_file(folder / f"{letter}.json", msgspec.json.encode(command))
        self.ring()
        return letter

    def ring(self) -> None:
        """Wake the engine, if there is one."""
        ring(self._bell)

    def listen(self) -> int:
        """A descriptor that has a byte to read for each letter posted."""
        return listen(self._bell)

    def letters(self) -> Iterator[tuple[Path, Command | str]]:
        """What is waiting, oldest first: each a command, or the reason that it is none."""
        waiting = [*self._operator.glob("*.json"), *self.for_agents.glob("*.json")]
        for path in sorted(filter(Path.is_file, waiting), key=lambda each: each.name):
            try:
                command: Command = msgspec.json.decode(path.read_bytes(), type=AnyCommand)
            except (OSError, ValueError) as error:
                yield path, f"The command could not be read: {error}"
                continue
            allowed = path.parent == self._operator or agent_may_send(command)
            yield path, command if allowed else "An agent may only comment and raise the Andon."
