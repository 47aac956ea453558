"""A short-lived process that delivers what no engine is there to, so that no command waits."""

import os
import subprocess
import sys

from baton.store.home import Home

_MARK = "BATON_COURIER"


def start(home: Home) -> None:
    """A courier's own commands bring no second one."""
    if _MARK not in os.environ:
        with home.log.open("ab") as log:
            subprocess.run(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "baton.background.team_updater",
                    str(home.git_dir),
                    home.slug,
                ],
                cwd="/",
                env={**os.environ, _MARK: "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                check=False,
            )
