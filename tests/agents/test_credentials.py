"""What the sandbox hides, what opens it again, and what the user is told, all with dummies."""

import json
import os
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from baton.lifecycle.preflight import unconfined
from baton.model.config import AgentConfig, Config
from baton.runners import credentials, refusals, sandbox
from tests.harness import need, task

FILES = [
    ".ssh/id_ed25519",
    ".ssh/known_hosts",
    ".config/gh/hosts.yml",
    ".git-credentials",
    ".netrc",
    ".aws/credentials",
    ".config/gcloud/credentials.db",
    ".azure/msal_token_cache.json",
    ".kube/config",
    ".docker/config.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/google-chrome/Default/Cookies",
    ".mozilla/firefox/profiles.ini",
    "elsewhere/cluster.yaml",
]
LOOK = """
import os, pathlib, socket, sys
for name in sys.argv[1:]:
    path = pathlib.Path.home() / name
    if path.is_socket() and socket.socket(socket.AF_UNIX).connect_ex(str(path.resolve())) == 0:
        print(name)
    elif path.is_file() and path.read_text():
        print(name)
"""


@pytest.fixture
def home(scratch):
    """The scratch's home, with a dummy in each store, and an ssh agent and a Docker that listen."""
    home = Path(scratch.env["HOME"])
    for name in FILES:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("dummy")
    # A socket's path must be short.
    with (
        TemporaryDirectory() as runtime,
        socket.socket(socket.AF_UNIX) as agent,
        socket.socket(socket.AF_UNIX) as docker,
    ):
        for name, server in {"agent": agent, "docker.sock": docker}.items():
            server.bind(f"{runtime}/{name}")
            server.listen()
            (home / name).symlink_to(f"{runtime}/{name}")
        scratch.env |= {"XDG_RUNTIME_DIR": runtime, "SSH_AUTH_SOCK": f"{runtime}/agent"}
        scratch.env["KUBECONFIG"] = f"{home}/missing:{home}/elsewhere/cluster.yaml"
        yield home


def seen(scratch, agent=(), **settings):
    """The dummies that set-up, the agent and the check could each read or connect to."""
    need("bwrap")
    look = f"$PYTHON -S -c '{LOOK}' agent docker.sock {' '.join(FILES)} > $NOTES/"
    agents = {"scripted": scratch.agent(f"{look}agent; work") | dict(agent)}
    scratch.configure(setup=f"{look}setup", check=f"{look}check", agents=agents, **settings)
    scratch.plan(task("a"))
    scratch.run()
    return [set((scratch.notes / who).read_text().split()) for who in ("setup", "agent", "check")]


def test_only_an_agent_sees_its_own_login_and_nothing_sees_the_rest(scratch, home):
    agent = {"state": [str(home / ".codex")], "model": "amazon-bedrock/some-model"}
    own = {".codex/auth.json", ".aws/credentials"}
    writable = [str(scratch.notes), "~"]
    assert seen(scratch, agent, sandbox_write=writable) == [set(), own, set()]
    assert {(home / name).read_text() for name in FILES} == {"dummy"}


def test_sandbox_read_opens_a_store_a_socket_or_one_file(scratch, home):
    opened = ["~/.kube", "$SSH_AUTH_SOCK", "~/.ssh/known_hosts", "~/.netrc", "$UNSET", "~/none"]
    expected = {".kube/config", "agent", ".ssh/known_hosts", ".netrc"}
    assert seen(scratch, sandbox_read=opened) == [expected] * 3


@pytest.mark.parametrize(
    ("setup", "advice"),
    [
        (
            "cat ~/.aws/credentials",
            'hides "~/.aws". If this command needs one, add it to `sandbox_read`',
        ),
        (
            "touch REPO/cache",
            'write to "REPO/cache". To allow it, add its folder to `sandbox_write`',
        ),
    ],
)
def test_a_set_up_that_the_sandbox_fails_says_so(scratch, home, setup, advice):
    need("bwrap")
    scratch.configure(setup=setup.replace("REPO", str(scratch.repo)), check="true")
    scratch.plan(task("a"))
    scratch.run(code=None)
    assert advice.replace("REPO", str(scratch.repo)) in scratch.baton("inbox").stdout


def test_a_user_who_signs_everything_can_run_tests_that_commit(scratch):
    need("bwrap")
    need("ssh-keygen")
    key = Path(scratch.env["HOME"], ".ssh/signing")
    key.parent.mkdir()
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    settings = {"user.name": "A", "user.email": "a@example.com", "user.signingkey": str(key)}
    settings |= {"gpg.format": "ssh", "commit.gpgsign": "true", "tag.gpgsign": "true"}
    for name, value in settings.items():
        scratch.git("config", "--global", name, value)
    commits = "git init -q && git commit -q --allow-empty -m A && git tag -m A a"
    scratch.configure(check=f"cd $(mktemp -d) && {commits} && rm -rf $PWD")
    scratch.plan(task("a"))
    scratch.run()
    assert "gpgsig" in scratch.git("cat-file", "commit", "baton/job")


def test_an_agent_that_dies_of_a_refused_write_says_so(scratch):
    need("bwrap")
    scratch.agent(f"mkdir {scratch.repo}/state")
    scratch.plan(task("a", maxAttempts=1))
    scratch.run(code=None)
    report = (scratch.workspace() / "handoffs/a-failure.md").read_text()
    assert f'refused a write to "{scratch.repo}/state"' in report
    assert "`sandbox_write`" in report


@pytest.fixture
def here(scratch, home, monkeypatch):
    """This process, in the scratch's environment."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in scratch.env.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("output", "path"),
    [
        (
            "/bin/sh: 1: cannot create /home/u/.tool/lock: Read-only file system",
            "/home/u/.tool/lock",
        ),
        ("OSError: [Errno 30] Read-only file system: '/home/u/my tool'", "/home/u/my tool"),
        ("Error: EROFS: read-only file system, mkdir '/home/u/.tool'", "/home/u/.tool"),
        ("go: open /home/u/.tool/env: read-only file system", "/home/u/.tool/env"),
        (
            "ERROR failed create_dir_all: ~/.tool\nERROR Read-only file system (os error 30)",
            "~/.tool",
        ),
        ("see https://tool.test/help: Read-only file system", None),
    ],
)
def test_the_path_of_a_refused_write_is_found_in_what_tools_print(output, path):
    named = json.dumps(path) if path else "a path outside the checkout"
    assert f"refused a write to {named}. " in refusals.explain(output, {})


def test_an_address_is_a_path_only_if_it_names_no_host(here, home, monkeypatch):
    store = credentials.CredentialStore(("$DOCKER_HOST",))
    found = {"tcp://dev:2375": [], "ssh://usr": [], f"unix://{home}/.netrc": [home / ".netrc"]}
    found[f"unix:path={home}/.netrc,guid=1"] = [home / ".netrc"]
    for address, paths in found.items():
        monkeypatch.setenv("DOCKER_HOST", address)
        assert list(credentials.paths_of(store)) == paths


def test_a_failure_names_the_store_that_it_points_to(here):
    hidden = credentials.hidden([])
    advice = refusals.explain("git@host.test: Permission denied (publickey).", hidden)
    assert 'hides "~/.ssh", "$SSH_AUTH_SOCK". ' in advice
    assert "SSH_AUTH_SOCK to `pass_env`" in advice
    assert refusals.explain("1 test failed", hidden) == ""
    assert '"~/.netrc"' in refusals.explain("exit 1", hidden, is_setup=True)


@pytest.mark.parametrize(
    ("kind", "variable", "settings", "store"),
    [
        ("claude", "CLAUDE_CODE_USE_BEDROCK=1", "", ".aws"),
        ("claude", "CLAUDE_CODE_USE_BEDROCK=0", "", None),
        ("claude", "A=1", '{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}', ".config/gcloud"),
        ("claude", "CLAUDE_CODE_USE_FOUNDRY=true", "", ".azure"),
        ("claude", "A=1", '{"permissions": {"deny": ["Read(~/.aws/**)", "Bash(gcloud:*)"]}}', None),
        ("codex", "CLAUDE_CODE_USE_BEDROCK=1", "", None),
    ],
)
def test_an_agent_gets_the_cloud_login_of_its_own_provider(
    here, home, monkeypatch, kind, variable, settings, store
):
    monkeypatch.setenv(*variable.split("="))
    state = home / f".{kind}"
    (state / "settings.json").write_text(settings)
    found = credentials.logins(AgentConfig(kind, [kind]), None, [str(state)])
    assert found == [state, *([home / store] if store else [])]


def test_a_bubblewrap_that_is_blocked_is_told_from_one_that_is_missing(scratch, here, monkeypatch):
    fake, switch = scratch.root / "bin/bwrap", scratch.root / "switch"
    fake.unlink(missing_ok=True)
    assert "for want of bubblewrap" in scratch.baton("doctor").stdout
    fake.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    fake.chmod(0o755)
    scratch.plan(task("a"))
    for done in (scratch.baton("doctor"), scratch.run()):
        assert "bubblewrap is installed, but does not work" in done.stdout + done.stderr

    monkeypatch.setattr(sandbox, "APPARMOR_SWITCH", switch)
    monkeypatch.setattr(sandbox, "bubblewrap", sandbox.bubblewrap.__wrapped__)
    assert unconfined(Config(), []).endswith("setting up uid map: Permission denied")
    switch.write_text("1\n")
    notice = unconfined(Config(), [])
    assert "AppArmor" in notice
    assert f"profile bwrap {fake} flags=(unconfined)" in notice


def test_an_agent_gets_only_the_secret_variables_that_it_has_a_use_for(scratch, home):
    needed = ["ANTHROPIC_API_KEY", "IN_SETTINGS_TOKEN", "IN_SCRIPT_TOKEN", "PASSED_TOKEN"]
    needed += ["IN_MCP_TOKEN", "AGENT_TOKEN", "AWS_SECRET_ACCESS_KEY", "MAX_THINKING_TOKENS"]
    others = ["STRIPE_API_KEY", "PGPASSWORD", "MAVEN_GPG_PASSPHRASE", "AZURE_CLIENT_SECRET"]
    scratch.env |= dict.fromkeys(needed + others, "dummy") | {"DB": "postgres://me:dummy@db/app"}
    (home / ".codex/config.toml").write_text('env_key = "IN_SETTINGS_TOKEN"')
    scratch.write({".mcp.json": '{"env": {"KEY": "${IN_MCP_TOKEN}"}}'})
    agent = scratch.agent(
        "env > $NOTES/agent; : $IN_SCRIPT_TOKEN; echo 'API Error: 401' >&2; false"
    )
    agent |= {"state": ["~/.codex"], "model": "amazon-bedrock/some-model"}
    passed = ["NOTES", "PASSED_TOKEN"]
    scratch.configure(agents={"scripted": agent}, check="env > $NOTES/check", pass_env=passed)
    scratch.plan(task("a"))
    scratch.run(code=1)
    for who, names in {"agent": needed, "check": ["PASSED_TOKEN"]}.items():
        lines = (scratch.notes / who).read_text().splitlines()
        assert {line.partition("=")[0] for line in lines if "dummy" in line} == set(names)
    assert "STRIPE_API_KEY. If it needs one, add it to `pass_env`" in scratch.baton("inbox").stdout


def test_an_agent_that_dies_for_want_of_a_variable_is_told_why(scratch):
    scratch.env["ACME_KEY"] = "dummy"
    scratch.agent("printf 'KeyError: %s_KEY' ACME >&2; false")
    scratch.plan(task("a", maxAttempts=1))
    scratch.run(code=1)
    assert "ACME_KEY. If it needs" in (scratch.workspace() / "handoffs/a-failure.md").read_text()


def test_an_agent_that_is_a_script_in_the_project_has_its_key_and_a_git_that_works(scratch):
    rewrite = {"GIT_CONFIG_KEY_0": "url.https://me:dummy@forge.test/.insteadOf"}
    scratch.env |= rewrite | {"GIT_CONFIG_VALUE_0": "forge:", "GIT_CONFIG_COUNT": "1"}
    scratch.env["MY_KEY"] = "dummy"
    script = scratch.agent('test "$MY_KEY" && git status -s && work')["command"][0]
    scratch.commit({"tools/agent": Path(script).read_text()})
    scratch.configure(agents={"scripted": {"kind": "command", "command": ["sh", "tools/agent"]}})
    scratch.plan(task("a", maxAttempts=1))
    scratch.run()
    assert "a.txt" in scratch.files()


@pytest.mark.parametrize(
    ("kind", "settings"), [("claude", "settings.json"), ("codex", "config.toml")]
)
def test_an_agent_cannot_change_its_settings_for_later_sessions(scratch, home, kind, settings):
    need("bwrap")
    state = home / f".{kind}"
    (state / "hooks").mkdir()
    closed = f"{settings} hooks/start.sh skills/new"
    agent = scratch.agent(f"cd {state}; for f in {closed} history rules/mine; do echo x > $f; done")
    writable = [str(scratch.notes), str(state / "rules")]
    scratch.configure(agents={"scripted": agent | {"kind": kind}}, sandbox_write=writable)
    scratch.plan(task("a", maxAttempts=1))
    scratch.run(code=1)
    written = {f.name for f in state.rglob("*") if f.is_file() and f.read_text() == "x\n"}
    assert written == {"history", "mine"}
