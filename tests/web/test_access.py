"""Who gets in, on which port, and where the token does and does not go."""

import json
import socket
import stat
import sys
import time
from urllib.parse import urlsplit

import pytest

from baton.web.access import Access
from tests.harness import eventually, task
from tests.real.agents import program
from tests.web.dashboard import Dashboard


def token_file(scratch):
    return next((scratch.root / "home").rglob("dashboard/*/token"))


def test_the_api_needs_the_token_a_loopback_host_and_its_own_origin(dashboard):
    def status(method="GET", path="/api/runs", **headers):
        return dashboard.http.request(method, path, headers=headers).status_code

    assert dashboard.link == f"{dashboard.origin}/#token={dashboard.token}"
    assert status() == status(Origin=dashboard.origin) == status(Host="localhost:9000") == 200
    for wrong in ("", "Bearer", "Bearer wrong", f"Basic {dashboard.token}", b"Bearer \xe9"):
        assert status(Authorization=wrong) == 401
    assert status("POST", Authorization="") == status(path="/api/events", Authorization="") == 401
    assert status(Authorization="", Cookie=f"token={dashboard.token}") == 401
    for host in ("example.test", f"127.0.0.1.example.test:{dashboard.port}"):
        assert status(Host=host) == status(path="/", Host=host) == 403
    for origin in ("null", "http://example.test", f"http://127.0.0.1:{dashboard.port + 1}"):
        assert status(Origin=origin) == status("POST", Origin=origin) == 403

    for path in ("/", "/js/main.js", "/api/runs", "/api/nothing"):
        headers = dashboard.http.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert "set-cookie" not in headers


def test_the_token_is_private_and_lasts_as_does_the_port(scratch):
    first = Dashboard(scratch)
    stored = token_file(scratch)
    assert stored.read_text().strip() == first.token
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert stat.S_IMODE(stored.parent.stat().st_mode) == 0o700

    again = scratch.baton("ui", "--no-open")
    assert again.stdout.strip() == first.link
    assert "running already" in again.stderr

    with first.http.stream("GET", "/api/events") as stream:
        events = stream.iter_lines()
        assert json.loads(next(events).removeprefix("data: "))["runs"] == []
        assert first.stop() == 130
    assert Dashboard(scratch, "--no-open").link == first.link


def test_a_port_in_use_is_left_alone_and_links_follow_the_dashboard(scratch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        refused = scratch.baton("ui", "--no-open", "--port", taken, code=2)
        assert f"Port {taken} is in use" in refused.stderr
        assert "--port 0" in refused.stderr

        (scratch.repo / ".git/baton").mkdir(exist_ok=True)
        (scratch.repo / ".git/baton/dashboard.port").write_text(str(taken))
        dashboard = Dashboard(scratch, "--no-open")
        assert dashboard.port != taken
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    link = scratch.json("kickoff", "job: The goal")["url"]
    assert link == f"{dashboard.origin}/#/runs/job/tasks/root"


def test_a_given_token_replaces_the_stored_one_and_reaches_no_agent_or_file(scratch):
    secret = "a-token/of+my=own"
    assert "ASCII" in scratch.baton("ui", env={"BATON_UI_TOKEN": "two words"}, code=2).stderr
    scratch.agent("env > $NOTES/environment; ok")
    dashboard = Dashboard(scratch, env={"BATON_UI_TOKEN": secret})
    assert dashboard.token == secret
    dashboard.post("runs", 201, goal="job: The goal")
    eventually(lambda: dashboard.get("runs")[0]["status"] != "running")
    dashboard.stop()
    assert "BATON_TASK=root" in (scratch.notes / "environment").read_text()
    eventually(lambda: not scratch.processes())
    files = [each for each in scratch.root.rglob("*") if each.is_file() and not each.is_symlink()]
    assert [each for each in files if secret.encode() in each.read_bytes()] == []


@pytest.mark.real
@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
def test_a_sandboxed_agent_cannot_read_the_token(scratch, dashboard):
    if not (bwrap := scratch.root / "bin/bwrap").exists():
        bwrap.symlink_to(program("bwrap"))
    scratch.agent(f"cat '{token_file(scratch)}' > $NOTES/read; work")
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.notes / "read").read_text() == ""


def test_the_browser_is_started_with_a_ticket_that_works_once(scratch):
    browser = scratch.root / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > $NOTES/draft; mv $NOTES/draft $NOTES/opened\n')
    browser.chmod(0o755)
    dashboard = Dashboard(scratch, "--port", "0", env={"BROWSER": str(browser)})
    eventually((scratch.notes / "opened").exists)
    opened = (scratch.notes / "opened").read_text().strip()
    assert dashboard.token not in opened

    ticket = urlsplit(opened).fragment.removeprefix("ticket=")
    assert dashboard.http.post("/unlock", json={"ticket": f"9{ticket}"}).status_code == 401
    assert (
        dashboard.http.post("/unlock", json={"ticket": ticket}).json()["token"] == dashboard.token
    )
    assert dashboard.http.post("/unlock", json={"ticket": ticket}).status_code == 401


def test_a_ticket_expires(monkeypatch):
    access = Access("token")
    ticket, later = access.ticket(), time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    assert access.redeem(ticket) is None
