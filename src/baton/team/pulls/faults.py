"""Which faults of a forge pass by themselves, and how each is said only once."""

import re

from baton.git.command import GitError
from baton.secrets import redact
from baton.team.forges.protocol import ForgeError

OUTAGE = "outage"
_NETWORK = re.compile(
    r"did not finish|Could not resolve|Failed to connect|Couldn't connect|Network is unreachable"
    r"|Connection (refused|reset|timed out|closed)|(returned error:|HTTP) (5\d\d|429)"
)


def least_wait(error: Exception) -> float | None:
    """The seconds before another try, or None if that cannot help."""
    if isinstance(error, GitError):
        return 0 if _NETWORK.search(str(error)) and "rejected" not in str(error) else None
    return error.retry_in if isinstance(error, ForgeError) else None


def cause(error: Exception) -> str:
    # Git names the commit, which would make each refused push look like news.
    return re.sub(r"[0-9a-f]{40,} -> ", "", redact(str(error))).rstrip(".")


def kind(error: Exception) -> str:
    """Faults of one kind are said once. One outage has many messages: a timeout, then a 502."""
    return cause(error) if least_wait(error) is None else OUTAGE


def news(told: set[str], outcome: str, error: Exception) -> str | None:
    """What attention.log should say of a fault, unless it is in `told`. It is from now on."""
    if kind(error) in told:
        return None
    told.add(kind(error))
    passes = least_wait(error) is not None
    then = "A background run tries again, as does `baton run`" if passes else "The run goes on"
    return f"{outcome}: {cause(error)}. {then}."
