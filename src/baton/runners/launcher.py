"""A small process that forks one supervisor for each job.

A fork takes a millisecond and shares its memory, where a new interpreter takes a hundred and does
not. The engine cannot fork for itself, because it has threads.
"""

import gc
import os
import signal
import socket
import sys
from pathlib import Path

import msgspec

from baton.agents import registry
from baton.git.repository import Repository
from baton.model.jobs import Site
from baton.runners import sandbox, supervisor
from baton.runners.local import REQUEST_SIZE


def serve(site: Site, requests: socket.socket) -> None:
    repo = Repository(Path(site.git_dir), Path(site.worktree))
    # Found out once here, and inherited by every fork.
    _ = repo.settings, repo.hooks, repo.hook_patterns, repo.tags, sandbox.bubblewrap()
    for kind in ("command", "claude", "codex"):
        registry.driver_class(kind)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        request, locks, _, _ = socket.recv_fds(requests, REQUEST_SIZE, 1)
        if not locks:
            return
        if os.fork() == 0:
            try:
                requests.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.set_inheritable(locks[0], False)
                os.setsid()
                supervisor.supervise(site, repo, request.decode().strip())
            finally:
                os._exit(0)
        os.close(locks[0])


if __name__ == "__main__":
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    serve(msgspec.json.decode(sys.argv[1], type=Site), channel)
