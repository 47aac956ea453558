"""Which of a host's checkouts a job gets.

The engine numbers checkouts across the whole run. A host that kept to those numbers would end up
with hundreds, and set each one up. It keeps a few of its own, and a session stays with the one
that its paths point into.
"""

from msgspec import Struct


class Checkouts(Struct):
    """One run's checkouts on this host, the longest idle first, each with the session it holds."""

    sessions: dict[str, str | None] = {}

    def holding(self, session: str | None, busy: set[str]) -> str | None:
        held = (name for name, each in self.sessions.items() if session and each == session)
        return next((name for name in held if name not in busy), None)

    def take(self, kind: str, session: str | None, busy: set[str], most: int) -> str:
        """Another session's checkout is taken only when there are `most` of this kind already."""
        ours = [name for name in self.sessions if name.startswith(f"{kind}-")]
        idle = [name for name in ours if name not in busy]
        name = self.holding(session, busy) or next((n for n in idle if not self.sessions[n]), None)
        if name is None:
            name = idle[0] if idle and len(ours) >= most else f"{kind}-{len(ours) + 1}"
        self.give_back(name, None)
        return name

    def give_back(self, name: str, session: str | None) -> None:
        self.sessions.pop(name, None)
        self.sessions[name] = session
