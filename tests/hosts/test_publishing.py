"""The publishing script, with the real `clawhub` program and a fake registry."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.hosts.fake_clawhub import TOKEN, FakeClawHub
from tests.real.agents import program

SCRIPT = Path(__file__).parents[2] / "scripts" / "publish_skill.py"
ACCEPTED = {"ok": True, "skillId": "s", "versionId": "v"}


@pytest.fixture
def hub():
    with FakeClawHub() as server:
        yield server


@pytest.fixture
def publish(hub, tmp_path):
    """Runs the script where every address that `clawhub` knows is the fake's."""

    def run(*flags, token=TOKEN, programs=("node", "clawhub")):
        for name in programs:
            (tmp_path / name).symlink_to(program(name))
        config, record = tmp_path / "config.json", tmp_path / "record.jsonl"
        config.write_text(json.dumps({"registry": hub.url, **({"token": token} if token else {})}))
        env = {"PATH": str(tmp_path), "HOME": str(tmp_path), "CLAWHUB_CONFIG_PATH": str(config)}
        env |= {"CLAWHUB_SITE": hub.url, "CLAWHUB_DISABLE_TELEMETRY": "1"}
        argv = [sys.executable, SCRIPT, "--registry", hub.url, "--record", record, *flags]
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        entry = json.loads(record.read_text()) if record.exists() else None
        assert entry == json.loads(done.stdout or "null")
        assert TOKEN not in done.stdout + done.stderr
        return done.returncode, entry

    return run


@pytest.mark.real
def test_it_succeeds_when_the_whole_skill_is_published(hub, publish):
    hub.answer = 200, {**ACCEPTED, "publicationStatus": "published"}
    code, entry = publish("--accept-mit-0", "--version=1.2.3", "--changelog=-x $(y)")
    assert (code, entry["outcome"], entry["retry_at"]) == (0, "published", None)
    (sent,) = hub.submissions
    assert (sent["slug"], sent["version"], sent["changelog"]) == ("orchestrate", "1.2.3", "-x $(y)")
    files = {each["path"] for each in sent["files"]}
    assert files == {"SKILL.md", "references/lines.md", "references/plans.md"}


@pytest.mark.real
@pytest.mark.parametrize(
    ("token", "status", "body", "outcome", "wait"),
    [
        (None, None, None, "login", None),
        ("revoked", None, None, "login", None),
        (TOKEN, 200, {**ACCEPTED, "publicationStatus": "pending"}, "pending", 600),
        (TOKEN, 200, ACCEPTED, "pending", 600),
        (TOKEN, 429, "Rate limit exceeded", "rate-limit", 1),
        (TOKEN, 400, "Rate limit: max 5 new skills per hour.", "rate-limit", 3600),
        (TOKEN, 400, "GitHub API rate limit exceeded", "github-rate-limit", 3600),
        (TOKEN, 400, "Skill content is too thin or templated.", "rejected", None),
        (TOKEN, 400, "Version 0.1.0 already exists.", "version", None),
        (TOKEN, 403, "Forbidden", "account", None),
        (TOKEN, 503, "", "unavailable", 300),
        (TOKEN, 400, "Something new", "unknown", None),
    ],
)
def test_anything_else_fails_with_its_cause_and_when_to_retry(
    hub, publish, token, status, body, outcome, wait
):
    hub.answer = status, body
    code, entry = publish("--accept-mit-0", token=token)
    assert (entry["outcome"], code) == (outcome, 75 if wait else 1), entry
    assert not isinstance(body, str) or status == 403 or body in entry["message"]
    at, retry_at = (
        each and datetime.fromisoformat(each) for each in (entry["at"], entry["retry_at"])
    )
    assert (retry_at and (retry_at - at).total_seconds()) == wait


def test_it_needs_the_licence_accepted_and_the_program_installed(publish):
    assert publish(programs=()) == (2, None)
    code, entry = publish("--accept-mit-0", programs=())
    assert (code, entry["outcome"]) == (1, "setup")
