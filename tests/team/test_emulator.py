"""The real slack_sdk against the Slack emulator from npm."""

import socket
import subprocess
from contextlib import suppress

import pytest
from slack_sdk import WebClient

from tests.harness import eventually, task
from tests.real.agents import program

pytestmark = pytest.mark.real
TOKEN = "test_token_admin"


@pytest.fixture
def web(scratch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    start = ["start", "--service", "slack", "--port", str(port), "--base-url", url]
    command = [program("node"), program("emulate"), *start]
    env = {"HOME": str(scratch.root), "DO_NOT_TRACK": "1"}
    with subprocess.Popen(command, cwd=scratch.root, env=env, stdout=subprocess.DEVNULL) as server:
        client = WebClient(TOKEN, f"{url}/api/")

        def is_up():
            with suppress(OSError):
                return client.auth_test()

        try:
            user = client.users_info(user=eventually(is_up)["user_id"])["user"]
            scratch.git("config", "user.email", user["profile"]["email"])
            scratch.env |= {"SLACK_BOT_TOKEN": TOKEN, "SLACK_API_URL": f"{url}/api"}
            yield client
        finally:
            server.kill()


def test_a_run_is_followed_stopped_and_answered_in_its_thread(scratch, web):
    channel = web.conversations_list()["channels"][0]["id"]
    scratch.agent("if [ $N = 1 ]; then handoff blocked; else work; fi")
    scratch.plan(task("a"), summary="Paint <!here> the shed")
    scratch.run("--slack-channel", channel, code=1)
    eventually(lambda: not scratch.processes())
    [kickoff] = [
        m for m in web.conversations_history(channel=channel)["messages"] if "job:" in m["text"]
    ]
    assert kickoff["text"] == "job: Paint &lt;!here&gt; the shed"
    thread = {"channel": channel, "thread_ts": kickoff["ts"]}
    siren = {"channel": channel, "timestamp": kickoff["ts"], "name": "rotating_light"}

    def said(words):
        replies = web.conversations_replies(channel=channel, ts=kickoff["ts"])["messages"]
        return [each for each in replies if words in each["text"]]

    scratch.baton("resume")
    eventually(lambda: said("*q1*"))
    web.chat_postMessage(**thread, text=":rotating_light: ANDON RAISED: wet paint")
    # The stop does not wait for its reason if Slack's limits hold the next reading back.
    eventually(lambda: "wet paint" in (scratch.repo / ".git/baton/job/slack.json").read_text())
    web.reactions_add(**siren)
    assert eventually(lambda: scratch.json("status", "job")["andon"]) == "wet paint"
    web.chat_postMessage(**thread, text="q1 use blue")
    eventually(lambda: said("q1 is answered"))
    assert scratch.turns() == ["a.1"]
    web.reactions_remove(**siren)
    eventually(lambda: said("job: done") and said("*a* done"))
    assert len(said("*a*")) == 1
    assert "use blue" in scratch.prompt("a.2")

    (scratch.workspace() / "notes.txt").write_text("Two coats.")
    args = ("--file", scratch.workspace() / "notes.txt", "--comment", "my notes")
    assert scratch.json("comment", "--workspace", "job", *args) == {"delivery": "sent"}
    assert said("my notes")[0]["files"][0]["name"] == "notes.txt"
    assert "Slack refused" not in scratch.attention()
