import pytest

from tests.real.gitea import GiteaRepository, running_gitea
from tests.team.fake_github import FakeGitHub
from tests.team.fakes import GITHUB_TOKEN, SLACK_TOKEN, FakeSlack

ADDRESS = "https://github.com/acme/shop.git"


@pytest.fixture
def slack(scratch):
    with FakeSlack() as fake:
        scratch.env |= {
            "SLACK_BOT_TOKEN": SLACK_TOKEN,
            "SLACK_CHANNEL_ID": "C1",
            "SLACK_API_URL": f"{fake.url}/api",
        }
        yield fake
        scratch.close()
        assert not fake.violations


@pytest.fixture
def origin(scratch):
    """A remote that is on GitHub by name, and a bare repository here in fact."""
    bare = scratch.root / "origin.git"
    scratch.git("clone", "-q", "--bare", ".", str(bare))
    scratch.git("remote", "add", "origin", ADDRESS)
    scratch.git("config", "--global", f"url.{bare}.insteadOf", ADDRESS)
    scratch.env["GIT_ALLOW_PROTOCOL"] = "file"
    return bare


@pytest.fixture
def github(scratch, origin):
    with FakeGitHub(origin, dict(scratch.env)) as fake:
        scratch.env |= {"GITHUB_TOKEN": GITHUB_TOKEN, "GITHUB_API_URL": fake.url}
        yield fake
        scratch.close()


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def gitea(scratch, gitea_server):
    """The scratch's origin, on a real Gitea. People act on it as they do on `github`."""
    yield GiteaRepository(gitea_server, scratch)
    scratch.close()


@pytest.fixture
def refuse_pushes(origin):
    hook = origin / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho 'pushes are frozen' >&2\nexit 1\n")
    hook.chmod(0o755)
    return hook
