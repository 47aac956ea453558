"""A short-lived process that updates the team when no engine runs, so that no command waits.

It pushes the state branch and brings Slack up to date. It reads no answers from Slack.
"""

import os
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baton.store.home import Home

# Long enough for every retry of a required comment.
_LIFETIME = 45 * 60.0
_MOST_OUTAGES = 6
_WAIT_FOR_LOCK = 30.0


def start(home: "Home") -> None:
    import subprocess

    with home.log.open("ab") as log:
        subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(home.git_dir), home.slug],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            check=False,
        )


def _update(git_dir: Path, slug: str) -> None:
    # `start` waits until the fork, so the slow imports come after it.
    from baton.engine.writer import send
    from baton.git.command import GitError
    from baton.git.repository import Repository
    from baton.secrets import redact
    from baton.store.database import Store
    from baton.store.home import Home
    from baton.team import slack
    from baton.team.reader import Reader
    from baton.team.slack.thread import posting_lock
    from baton.team.snapshots import StateBranch, take_snapshot

    home, began = Home(git_dir, slug), time.monotonic()
    with closing(Store.open(home.database)) as store:
        reader = Reader(store)
        state = reader.state()
        repo = Repository(git_dir, home.worktree(state.run))
        if state.root.plan.sync_state_to_git:
            try:
                StateBranch(home, repo).push()
            except GitError as error:
                print(redact(str(error)), file=sys.stderr)
        if not slack.is_on(state):
            return
        from baton.team.slack.mirror import SlackMirror

        with posting_lock(home, lambda: time.monotonic() > began + _WAIT_FOR_LOCK) as wanted:
            if wanted is None:
                return
            report = partial(send, home, if_applied_here=take_snapshot)
            mirror = SlackMirror(home, repo, report, listens=False)
            while home.database.exists() and time.monotonic() < began + _LIFETIME and not wanted():
                pause = mirror.step(reader, now=False)
                mirror.plan(reader, now=not mirror.backlog)
                hopeful = mirror.backlog and mirror.slack.outages < _MOST_OUTAGES
                if not (hopeful or mirror.owes_comments):
                    return
                time.sleep(min(pause, 0.25))


if __name__ == "__main__" and os.fork() == 0:
    _update(Path(sys.argv[1]), sys.argv[2])
