import subprocess

import pytest

from baton.model.agent import Request
from baton.model.config import AgentConfig
from baton.runners.sandbox import bubblewrap
from tests.agents.supervised import Job, Stage, Supervised
from tests.cursor_cloud.fake import ADDRESS, KEY, FakeCursor
from tests.real.conftest import model, real  # noqa: F401

SANDBOX = "outer" if bubblewrap() else "off"


def git(folder, env, *args):
    return subprocess.check_output(["git", "-C", folder, *args], env=env, text=True).rstrip("\n")


def host(repository, root, env):
    """Give a repository a hosted origin, which is really a bare one here, and a cloud for it."""
    remote = root / "remote.git"
    git(root, env, "clone", "-q", "--bare", repository, remote)
    git(repository, env, "remote", "add", "origin", f"{ADDRESS}.git")
    git(repository, env, "config", f"url.{remote}.insteadOf", f"{ADDRESS}.git")
    # Whatever a test gets wrong, git stays on this machine.
    git(repository, env, "config", "protocol.allow", "never")
    git(repository, env, "config", "protocol.file.allow", "always")
    return FakeCursor(root / "cloud", remote, dict(env))


class CloudStage(Stage):
    """As in a run, each turn has an id of its own, and starts from a commit."""

    def __init__(self, root, env):
        super().__init__(root, env)
        for folder in (self.repository, self.checkout):
            self.git("config", "user.name", "Test", folder=folder)
            self.git("config", "user.email", "test@example.com", folder=folder)
        self.git("commit", "-q", "--allow-empty", "-m", "First", folder=self.repository)
        self.git("pull", "-q", self.repository)

    def git(self, *args, folder=None):
        return git(folder or self.checkout, self.env, *args)

    def start(self, agent, prompt="Do the task.", **request):
        self.git("add", "-A", "--", ":!.orchestrate")
        self.git("commit", "-q", "--allow-empty", "-m", "So far")
        self.git("fetch", "-q", self.checkout, folder=self.repository)
        folder = self.root / f"turn-{len(self.turns)}"
        (folder / "scratch").mkdir(parents=True)
        (folder / "prompt.md").write_text(prompt)
        usual = {"attempt": folder.name, "checkout": str(self.checkout), "timeout": 240}
        request = Request(agent=agent, scratch=str(folder / "scratch"), **usual | request)
        protected = [str(self.repository), str(self.checkout.parent)]
        self.turns.append(Supervised(Job(request, str(folder), protected, 240), self.env))
        return self.turns[-1]


@pytest.fixture
def stage(tmp_path, real):  # noqa: F811
    stage = CloudStage(tmp_path, real.env)
    yield stage
    stage.close()


@pytest.fixture
def cloud(stage):
    with host(stage.repository, stage.root, stage.env) as cloud:
        yield cloud


@pytest.fixture
def agent(stage, cloud):
    env = {"CURSOR_API_KEY": KEY, "CURSOR_BACKEND_URL": cloud.url}
    workspace = stage.repository / ".orchestrate" / "job"
    return AgentConfig("cursor-cloud", env={**env, "BATON_WORKSPACE": str(workspace)})


@pytest.fixture
def start(stage, agent, cloud):
    usual = {"agent": agent, "sandbox": SANDBOX, "writable": [str(cloud.remote)]}
    return lambda **request: stage.start(**usual | request)
