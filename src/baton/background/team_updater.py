"""The courier's round: push the state branch, and bring Slack up to date. It takes no answers."""

import os
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

# Long enough for every retry of a required comment.
_LIFETIME = 45 * 60.0
_OUTAGES_BORNE = 6
_WAIT_FOR_FLOOR = 30.0


def deliver(git_dir: Path, slug: str) -> None:
    # Imported after the fork, which the process that started this one waits for.
    from baton.git.command import GitError
    from baton.git.repository import Repository
    from baton.lifecycle.driving import send
    from baton.secrets import redact
    from baton.store.database import Store
    from baton.store.home import Home
    from baton.team import slack
    from baton.team.reader import Reader
    from baton.team.slack.thread import floor
    from baton.team.snapshots import StateBranch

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
        from baton.team.slack.mirror import Mirror

        with floor(home, lambda: time.monotonic() > began + _WAIT_FOR_FLOOR) as wanted:
            if wanted is None:
                return
            mirror = Mirror(home, repo, partial(send, home), listens=False)
            while home.database.exists() and time.monotonic() < began + _LIFETIME and not wanted():
                pause = mirror.step(reader, now=False)
                mirror.plan(reader, now=not mirror.backlog)
                hopeful = mirror.backlog and mirror.slack.outages < _OUTAGES_BORNE
                if not (hopeful or mirror.owes_comments):
                    return
                time.sleep(min(pause, 0.25))


if __name__ == "__main__" and os.fork() == 0:
    deliver(Path(sys.argv[1]), sys.argv[2])
