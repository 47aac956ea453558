"""What an engine and a host say to each other, and where."""

from datetime import timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct

from baton.model.config import TemporalConfig, seconds
from baton.model.jobs import Job, Result, TurnJob

# These become the names of files and refs on the other side.
Name = Annotated[str, Meta(pattern=r"^\w[\w.-]*\Z")]
Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
StopReason = Literal["superseded", "collected"]

CHECKS = "checks"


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
    """Temporal's timeouts, as they follow from `host_timeout`."""

    def __init__(self, config: TemporalConfig) -> None:
        whole = seconds(config.host_timeout)
        # For silences that cost little: a host is asked again, or an offer or a session ends.
        self.heartbeat = timedelta(seconds=min(max(whole / 8, 2.0), 30.0))
        # A host is asked twice before it is given up, since the server may sleep through one wait.
        self.pickup = timedelta(seconds=max(whole / 2, 1.0))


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


class Ticket(Struct):
    """Which job to run. The job itself is in the parcel."""

    job: Name
    run: Name
    slug: Name
    skill: str
    parcel: Commit
    # A turn's share of the budget is not known yet when its parcel is sent.
    budget_usd: float | None = None
    stopped: bool = False
    # How many bytes of the transcript the engine has.
    seen: int = 0


class Receipt(Struct):
    """A host's answer to `run`. It is empty if the engine had given the job up."""

    parcel: Commit | None = None
    error: str | None = None
    # The slot that it offered has gone to another turn, so it will never start this one.
    declined: bool = False


class StopRequest(Struct):
    """Tells a host that stopped answering that the engine no longer wants a job's result."""

    ticket: Ticket
    reason: StopReason


class Excerpt(Struct):
    """Whole lines of a transcript, from a byte offset."""

    offset: int = 0
    lines: bytes = b""


class Heartbeat(Struct):
    """The details of a heartbeat. Each replaces the last, so it repeats what is recent."""

    transcript: Excerpt
    # Comments and Andons from the run's agents, by file name.
    letters: dict[Name, bytes]
    # What holds the host up, such as a git remote that it cannot reach.
    trouble: str | None


class Delivery(Struct):
    """What a result's parcel holds."""

    result: Result
    prompt: bytes | None
    reply: bytes | None
    transcript: Excerpt
    letters: dict[Name, bytes]
    # Commits that no branch holds, such as the agent's stashes.
    kept: list[Commit]
