"""Who may use the dashboard: whoever has its token.

The page keeps the token in its origin's storage and sends it as a header. It is never a cookie: a
browser would hand that to every port of 127.0.0.1, and so to any server that an agent has started.
"""

import hmac
import os
import re
import secrets
import tempfile
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path

from baton.errors import BatonError

_TICKET_SECONDS = 120
_TOKEN = re.compile(r"[!-~]+")


def private_folder(git_dir: Path) -> Path:
    """A folder for this repository's dashboard, outside it, that only the user can enter."""
    dashboards = user_state_path("baton") / "dashboard"
    dashboards.mkdir(parents=True, exist_ok=True)
    dashboards.chmod(0o700)
    folder = dashboards / sha256(bytes(git_dir)).hexdigest()[:16]
    folder.mkdir(exist_ok=True, mode=0o700)
    return folder


def load_token(folder: Path) -> str:
    """BATON_UI_TOKEN, or else the stored token, which is made the first time."""
    # Taken out, so that no engine or browser that is started from here inherits it.
    if given := os.environ.pop("BATON_UI_TOKEN", "").strip():
        if not _TOKEN.fullmatch(given):
            raise BatonError("BATON_UI_TOKEN must be ASCII, with no spaces. Change it or unset it.")
        return given
    path = folder / "token"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            path.hardlink_to(draft.name)
    stored = path.read_text(errors="replace").strip()
    if not _TOKEN.fullmatch(stored):
        raise BatonError(f"{path} does not hold a token. Delete it, and Baton makes another.")
    return stored


class Access:
    """A token, and tickets for it.

    A command line can be read by every user of a machine, so the browser is started with a ticket,
    which it can trade for the token once, and only soon.
    """

    def __init__(self, token: str) -> None:
        self.token = token
        self._spent: set[str] = set()

    def sign(self, text: str) -> str:
        return hmac.new(self.token.encode(), text.encode(), sha256).hexdigest()

    def admits(self, authorization: str) -> bool:
        scheme, _, offered = authorization.partition(" ")
        same = hmac.compare_digest(offered.strip().encode(), self.token.encode())
        return same and scheme.lower() == "bearer"

    def ticket(self) -> str:
        terms = f"{int(time.time()) + _TICKET_SECONDS}.{secrets.token_hex(8)}"
        return f"{terms}.{self.sign(terms)}"

    def redeem(self, ticket: str) -> str | None:
        terms, _, signature = ticket.rpartition(".")
        if not hmac.compare_digest(signature.encode(), self.sign(terms).encode()):
            return None
        if ticket in self._spent or int(terms.partition(".")[0]) < time.time():
            return None
        self._spent.add(ticket)
        return self.token
