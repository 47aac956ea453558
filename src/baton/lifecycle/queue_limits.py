"""Which baton.toml gives the queue its places and its daily budget.

Like a run, the queue takes the file as it is when it is set going, and from then on only edits. So
looking at another branch changes nothing for the goals that wait.
"""

from contextlib import suppress
from pathlib import Path

from baton.errors import BatonError
from baton.files import replace_file
from baton.lifecycle import run_settings
from baton.store.roster import Roster
from baton.store.shared import SharedFolder


def take(git_dir: Path, roster: Roster, settings: bytes) -> None:
    """`settings` are from `run_settings.snapshot`."""
    roster.note_limits(run_settings.of_snapshot(git_dir, settings))
    replace_file(SharedFolder(git_dir).settings, settings, durable=True)


def follow(git_dir: Path, roster: Roster) -> None:
    """An edit counts at once. A file that is missing or broken does not."""
    with suppress(BatonError, OSError):
        kept = SharedFolder(git_dir).settings.read_bytes()
        if (now := run_settings.with_edits(git_dir, kept)) != kept:
            take(git_dir, roster, now)
