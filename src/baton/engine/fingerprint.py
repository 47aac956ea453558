"""One digest of all that a checkout is filled from, by which a passed check is remembered."""

import os
from contextlib import suppress
from hashlib import sha256

from baton.git.repository import Repository
from baton.model.config import Config


def fingerprint(repo: Repository, commit: str, config: Config) -> str:
    """Covers the commit's tree, the files that `copy` names, and the values of `pass_env`."""
    digest = sha256(repo.git("rev-parse", f"{commit}^{{tree}}").encode())
    digest.update(ascii([(name, os.environ.get(name)) for name in config.pass_env]).encode())
    for source in sorted(path for pattern in config.copy for path in repo.worktree.glob(pattern)):
        for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
            with suppress(OSError):
                status = path.stat()
                digest.update(ascii((str(path), status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:32]
