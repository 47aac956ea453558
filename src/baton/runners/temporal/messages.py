"""What an engine and a host say to each other, and where."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from baton.model.config import TemporalConfig, seconds
from baton.model.jobs import Job, Result, TurnJob

# These become the names of files and refs on the other side.
Name = Annotated[str, Meta(pattern=r"^\w[\w.-]*\Z")]
Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
StopReason = Literal["cancelled", "superseded", "collected"]

# How long a host holds a `follow` when it has nothing to tell.
FOLLOW_SECONDS = 30.0
CHECKS = "checks"


def skill_for(job: Job) -> str:
    """What a host must offer to take this job."""
    return agent_skill(job.agent_name) if isinstance(job, TurnJob) else CHECKS


def agent_skill(name: str) -> str:
    return f"agent/{name}"


class Queues:
    def __init__(self, config: TemporalConfig) -> None:
        self._prefix = config.queue

    def claims(self, skill: str) -> str:
        """Polled only by the hosts that have a slot free."""
        return f"{self._prefix}/claim/{skill}"

    def pings(self, skill: str) -> str:
        """Polled by the busy hosts too."""
        return f"{self._prefix}/ping/{skill}"

    def host(self, address: "Address") -> str:
        return f"{self._prefix}/host/{address.id}"


class Patience:
    """The deadlines that follow from `host_timeout`, in seconds."""

    def __init__(self, config: TemporalConfig) -> None:
        whole = seconds(config.host_timeout)
        # For silences that cost little: the host is asked again, or a session starts afresh.
        self.heartbeat = min(max(whole / 8, 2.0), 30.0)
        # A host is asked twice before it is given up, since the server may sleep through one wait.
        self.pickup = max(whole / 2, 1.0)


class Address(Struct, frozen=True):
    """One worker's clone. People choose names, so two may share one; ids are random."""

    name: Name
    id: Name


class SlotRequest(Struct):
    """Asks a host to keep a slot for a job."""

    job: Name
    run: Name
    skill: str
    # How long to keep the slot for the `run` that should follow.
    hold: float
    # Set when the claim goes straight to the host that had this session.
    session: str | None = None


class Ticket(Struct):
    """Which job to run. The job itself is in the parcel."""

    job: Name
    run: Name
    slug: Name
    skill: str
    parcel: Commit
    stopped: bool = False


class Receipt(Struct):
    """A host's answer to `run`. Both fields are empty if the engine had given the job up."""

    parcel: Commit | None = None
    error: str | None = None


class StopRequest(Struct):
    ticket: Ticket
    # Only after "cancelled" does the engine still want the result.
    reason: StopReason = "cancelled"


class Follow(Struct):
    """Asks a host what is new in a run's jobs."""

    run: Name
    # How much of each job's transcript the engine has, and the letters that it took last time.
    offsets: dict[Name, int]
    taken: list[Name]


class Excerpt(Struct):
    """Whole lines of a transcript, from a byte offset."""

    offset: int = 0
    lines: bytes = b""


class HostNews(Struct):
    """A host's answer to `Follow`."""

    transcripts: dict[Name, Excerpt] = {}
    # Comments and Andons from the run's agents, by file name.
    letters: dict[Name, bytes] = {}
    # What holds the host up, such as a git remote that it cannot reach.
    trouble: str | None = None


class Delivery(Struct):
    """What a result's parcel holds."""

    result: Result
    prompt: bytes | None
    reply: bytes | None
    transcript: Excerpt
    letters: dict[Name, bytes]
    # Commits that no branch holds, such as the agent's stashes.
    kept: list[Commit]
