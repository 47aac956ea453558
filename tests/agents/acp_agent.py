"""An ACP agent that wants a login first. Its reply is the method that it was given.

With the argument "spend", it reports a request's tokens and then never answers.
"""

import json
import sys

login = None


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(**fields):
    send(method="session/update", params={"sessionId": "s", "update": fields})


for line in sys.stdin:
    request = json.loads(line)
    match request["method"]:
        case "initialize":
            methods = [
                {"id": "browser", "name": "Browser"},
                {"id": "gemini-api-key", "name": "Key"},
            ]
            send(id=request["id"], result={"protocolVersion": 1, "authMethods": methods})
        case "authenticate":
            login = request["params"]["methodId"]
            send(id=request["id"], result={})
        case "session/new" if not login:
            send(id=request["id"], error={"code": -32000, "message": "Authentication required"})
        case "session/new":
            send(id=request["id"], result={"sessionId": "s", "models": {"currentModelId": "m"}})
        case "session/prompt":
            usage = {"inputTokens": 2_000_000, "cachedReadTokens": 1_000_000, "outputTokens": 0}
            content = {"type": "text", "text": login}
            update(sessionUpdate="agent_message_chunk", content=content, _meta={"usage": usage})
            if "spend" not in sys.argv:
                send(id=request["id"], result={"stopReason": "end_turn"})
