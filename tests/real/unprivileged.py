"""Run real-program tests as most users are: not root, and with a home outside /tmp.

    python -m tests.real.unprivileged [PYTEST ARGUMENT ...]

Root gets an account for this in a mount namespace, so nothing on the machine is changed. With no
arguments, a few tests run that cover the sandbox and one turn of each main agent.
"""

import os
import subprocess
import sys
from pathlib import Path
from stat import S_IXOTH
from tempfile import TemporaryDirectory

from tests.real.install import BIN, TOOLS

PROJECT = Path(__file__).resolve().parents[2]
SSH_INCLUDE = Path("/etc/ssh/ssh_config.d/baton-test.conf")
# Not the id of nobody, which is who root's files seem to belong to in the sandbox.
UID = "54321"
HOME = "/home/baton-test"
SAMPLE = [
    *("tests/agents/test_sandbox.py", "tests/agents/test_contract.py", "-k"),
    "ssh or uvx or only_the_checkout or (edits_replies and (TestClaude or TestCodex))",
]


def reachable(needed):
    """Options that put an empty folder over each closed one on the way to a needed folder."""
    ways = (folder for path in needed for folder in (path, *path.parents))
    closed = sorted({folder for folder in ways if not folder.stat().st_mode & S_IXOTH})
    options = []
    for path in sorted({*closed, *needed}):
        options += [word for above in reversed(path.parents[:-1]) for word in ("--dir", above)]
        if path not in closed:
            options += ["--ro-bind", path, path]
            continue
        options += ["--tmpfs", path]
        for entry in path.iterdir() if path in needed else ():
            options += ["--ro-bind", entry, entry]
    return options


def as_new_user(files):
    """The start of a command line that runs the rest as a user who exists only for it."""
    passwd, include = files / "passwd", files / "include"
    passwd.write_text(f"root:x:0:0::/root:/bin/sh\nbaton-test:x:{UID}:{UID}::{HOME}:/bin/sh\n")
    include.write_text("Host baton.test\n  Port 2222\n")
    needed = {PROJECT, TOOLS.resolve(), Path(sys.base_prefix).resolve()}
    return [
        *(BIN / "bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL", "--die-with-parent"),
        *("--tmpfs", "/home", "--perms", "0777", "--dir", HOME, *reachable(needed)),
        *("--ro-bind", passwd, "/etc/passwd"),
        *("--tmpfs", SSH_INCLUDE.parent, "--ro-bind", include, SSH_INCLUDE),
        *("setpriv", "--reuid", UID, "--regid", UID, "--clear-groups"),
        *("--inh-caps=-all", "--ambient-caps=-all"),
    ]


def main(arguments):
    is_root = os.geteuid() == 0
    with TemporaryDirectory(dir=None if is_root else TOOLS) as folder:
        home = HOME if is_root else folder
        env = {name: value for name, value in os.environ.items() if name in ("CI", "LANG")}
        env |= {"HOME": home, "PATH": os.defpath, "HYPOTHESIS_STORAGE_DIRECTORY": home}
        pytest = [sys.executable, "-m", "pytest", "-q", "-m", "real", "-p", "no:cacheprovider"]
        command = [*pytest, f"--basetemp={home}/tests", *(arguments or SAMPLE)]
        start = as_new_user(Path(folder)) if is_root else []
        return subprocess.run([*start, *command], cwd=PROJECT, env=env).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
