"""A bridge and the parts of ACP that no installed agent shows, against a stand-in agent."""

import json
import sys

import psutil

from baton.model.config import AgentConfig
from tests.agents.supervised import running, wait_until

# Notes every message in `heard`, and runs its argument when it is prompted.
AGENT = """
import json, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def update(name, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": name, **fields}}
    send(method="session/update", params=params)

def hear():
    line = sys.stdin.readline() or sys.exit()
    with open("heard", "a") as heard:
        heard.write(line)
    return json.loads(line)

while message := hear():
    if message["method"] == "session/prompt":
        exec(sys.argv[1])
    elif "id" in message:
        send(id=message["id"], result={"protocolVersion": 1, "sessionId": "s"})
"""


def agent(on_prompt):
    return AgentConfig("acp", [sys.executable, "-c", AGENT, on_prompt])


def heard(stage):
    return [json.loads(line) for line in (stage.checkout / "heard").read_text().splitlines()]


def test_every_question_is_answered_and_the_last_message_is_final(stage):
    on_prompt = """
options = [{"kind": k, "optionId": k} for k in ("reject_once", "allow_always", "allow_once")]
for method in ("session/request_permission", "cursor/ask_question", "unheard/of"):
    send(id=method, method=method, params={"options": options})
    hear()
update("agent_message_chunk", content={"text": "Let me look."})
update("tool_call", toolCallId="1", kind="read", title="a.txt", status="completed")
update("agent_message_chunk", content={"text": "All "})
update("agent_message_chunk", content={"text": "done."})
send(id=message["id"], result={"stopReason": "end_turn"})
"""
    outcome = stage.run(agent(on_prompt))
    assert (outcome.message, outcome.last_tool, outcome.failure) == (
        "All done.",
        "read: a.txt",
        None,
    )
    assert outcome.session is None, "this agent did not say that it can load a session"
    permission, question, unknown = heard(stage)[-3:]
    assert permission["result"]["outcome"]["optionId"] == "allow_once"
    assert question["result"]["outcome"]["outcome"] == "skipped"
    assert unknown["error"]["code"] == -32601


def test_a_turn_that_stops_at_a_cap_is_no_success(stage):
    capped = agent('send(id=message["id"], result={"stopReason": "max_turn_requests"})')
    assert stage.run(capped).failure.mode == "cap-hit"


def test_sigterm_to_a_bridge_cancels_the_session_and_keeps_its_cost(stage):
    turn = stage.start(
        agent("""
update("usage_update", used=1, cost={"amount": 0.5, "currency": "USD"})
update("tool_call", toolCallId="1", kind="execute", title="make")
""")
    )
    wait_until(turn.transcript)
    psutil.Process(turn.process.pid).children()[0].terminate()
    outcome = turn.outcome()
    assert (outcome.failure.mode, outcome.usage.cost_usd) == ("unknown", 0.5)
    assert "session/cancel" in [message["method"] for message in heard(stage)]
    assert not running(stage.checkout)
