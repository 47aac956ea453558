"""A run as an agent on a Temporal host sees it."""

from pathlib import Path
from typing import NoReturn

from baton.api.run import Run
from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.events import Command, agent_may_send
from baton.store.home import Home
from baton.store.mailbox import Mailbox


class RelayedRun(Run):
    """It has no store here, only a folder from which the host forwards commands."""

    def __init__(self, folder: Path) -> None:
        super().__init__(Repository(folder, folder), Home(folder, folder.name))
        self._mailbox = Mailbox(self.home)
        self._mailbox.for_agents = folder

    def send(self, command: Command, *, resume: bool = False) -> None:
        if not agent_may_send(command):
            raise self._elsewhere()
        self._mailbox.post(command, from_agent=True)

    def loaded(self) -> NoReturn:
        raise self._elsewhere()

    def _elsewhere(self) -> BatonError:
        return BatonError(
            f"{self.slug} is driven from another machine. "
            "From here, an agent may only comment and raise the Andon."
        )
