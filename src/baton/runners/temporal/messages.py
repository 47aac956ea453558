"""What an engine and a host say to each other, and where."""

from contextlib import suppress
from datetime import timedelta
from math import ceil
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from baton.model.config import TemporalConfig, seconds
from baton.model.jobs import Job, Result, TurnJob

# These become the names of files and refs on the other side.
Name = Annotated[str, Meta(pattern=r"^\w[\w.-]*\Z")]
Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]

CHECKS = "checks"
# Temporal refuses a payload over 2 MB.
PIECE_BYTES = 400 << 10


def skill_for(job: Job) -> str:
    """What a host must offer to take this job."""
    return agent_skill(job.agent_name) if isinstance(job, TurnJob) else CHECKS


def agent_skill(name: str) -> str:
    return f"agent/{name}"


class Queues:
    def __init__(self, config: TemporalConfig) -> None:
        self._prefix = config.queue
        #: It carries nothing. Every host polls it, with its skills in its identity.
        self.roll = f"{config.queue}/hosts"

    def offers(self, skill: str) -> str:
        """Polled only by the hosts that have a slot free."""
        return f"{self._prefix}/offer/{skill}"

    def host(self, address: "Address") -> str:
        return f"{self._prefix}/host/{address.id}"


class Patience:
    """What follows from `host_timeout`."""

    def __init__(self, config: TemporalConfig) -> None:
        whole = seconds(config.host_timeout)
        #: How long either side waits for a word from the other.
        self.seconds = min(max(whole / 8, 2.0), 30.0)
        self.timeout = timedelta(seconds=self.seconds)
        #: A host is lost after this many waits in a row. The server may sleep through one.
        self.waits = max(2, ceil(whole / self.seconds))


class Address(Struct, frozen=True):
    """One worker's clone. People choose names, so two may share one; ids are random."""

    name: Name
    id: Name


class SlotRequest(Struct):
    job: Name
    run: Name
    skill: str
    # Set when the request goes straight to the host that had this session.
    session: str | None = None


class SlotOffer(Struct):
    """A host's answer to `offer`."""

    host: Address
    # The run's jobs that have lately ended there.
    ended: list[Name]
    has_session: bool


class Excerpt(Struct, frozen=True):
    """A file's bytes, from an offset."""

    offset: int = 0
    text: bytes = b""

    @classmethod
    def of(cls, path: Path, offset: int, most: int = -1) -> "Excerpt":
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(offset)
            return cls(offset, file.read(most))
        return cls(offset)

    def add_to(self, path: Path) -> None:
        """Add whatever the file lacks of it, so that a repeat changes nothing."""
        with path.open("ab") as file:
            if (overlap := file.tell() - self.offset) >= 0:
                file.write(self.text[overlap:])


class Ticket(Struct):
    """Which job a request is about."""

    job: Name
    run: Name
    slug: Name
    skill: str
    parcel: Commit
    budget_usd: float | None = None
    # `run` has the last piece of the packed job, and `put` each earlier one.
    piece: Excerpt = Excerpt()
    # How much of the packed `Delivery` the engine has.
    received: int = 0


class Receipt(Struct):
    """A host's answer to `run`. With no parcel and no error, the job never started."""

    # The size of the packed `Delivery`, and its next piece.
    size: int
    piece: bytes = b""
    parcel: Commit | None = None
    error: str | None = None


class Follow(Struct):
    run: Name
    # How much of each job's transcript the engine has.
    offsets: dict[Name, int]
    stopped: list[Name] = []
    # The rest answers the last `Update`: the letters that arrived, and which turns may start.
    taken: list[Name] = []
    may_start: dict[Name, bool] = {}
    asked_at: float = 0.0
    trouble: str | None = None


class Update(Struct):
    """A host's answer to `follow`."""

    transcripts: dict[Name, Excerpt] = {}
    # Comments and Andons from the run's agents, by file name.
    letters: dict[Name, bytes] = {}
    # The turns that wait for permission to start, and the time on the host's clock.
    ready: list[Name] = []
    at: float = 0.0
    # What holds the host up, such as a git remote that it cannot reach.
    trouble: str | None = None


class Delivery(Struct):
    """All that a job leaves for the engine."""

    result: Result
    prompt: bytes | None = None
    reply: bytes | None = None
    transcript: Excerpt = Excerpt()
    letters: dict[Name, bytes] = {}
    # Commits that no branch holds, such as the agent's stashes.
    kept: list[Commit] = []
