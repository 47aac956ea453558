"""A repository in which a test makes one change, and has it examined."""

import os
import subprocess
from fnmatch import fnmatch
from typing import NamedTuple

from baton.git.repository import Repository
from baton.guards import examine


class Plain(NamedTuple):
    """A file without the exec bit, which a file that starts with #! otherwise has."""

    text: str


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "-q", "--template=")
        self.repo = Repository(folder / ".git", folder)

    def git(self, *args, stdin=b""):
        done = subprocess.run(["git", *args], cwd=self.folder, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout)

    def examine(self, before, edits, *commands, guarded="", exempt=""):
        """An edit is a new text, None to delete the file, or a pair of texts to replace."""
        after = dict(before)
        for path, edit in edits.items():
            if type(edit) is tuple:
                assert edit[0] in before[path]
                edit = before[path].replace(*edit, 1)
            after[path] = edit
        self.git("fast-import", "--force", stdin=_commit("old", before) + _commit("new", after))
        return examine(
            self.repo,
            "old",
            "new",
            commands=commands,
            guarded=lambda path: fnmatch(path, guarded),
            exempt=lambda path: fnmatch(path, exempt),
        )

    def run(self, commit, command):
        """The exit code of a command in a fresh checkout."""
        work = self.folder.with_name(f"checkout-{commit}")
        self.git("worktree", "add", "-q", "--detach", str(work), commit)
        return subprocess.run(command, shell=True, cwd=work, capture_output=True).returncode

    def files(self, commit):
        paths = self.git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]
        return {path: self.git("cat-file", "blob", f"{commit}:{path}") for path in paths}


def _commit(branch, files):
    stream = f"commit refs/heads/{branch}\ncommitter T <t@example.com> 0 +0000\ndata 0\n".encode()
    for path, content in files.items():
        if content is not None:
            plain = isinstance(content, Plain)
            data = os.fsencode(content.text if plain else content)
            mode = 755 if data.startswith(b"#!") and not plain else 644
            name = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
            stream += f'M {mode} inline "{name}"\ndata {len(data)}\n'.encode() + data + b"\n"
    return stream
