"""One line of `baton doctor`."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, omit_defaults=True):
    """An error stops every run, or lets nothing land. A warning is worth knowing."""

    level: Literal["ok", "warning", "error"]
    subject: str
    message: str
    # From `--run`: how long a command took, and how many tests the check has.
    seconds: float | None = None
    tests: int | None = None
