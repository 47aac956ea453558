"""The least agent that keeps the `command` contract: a shell loop around a chat endpoint."""

import json
import os
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

messages = [{"role": "user", "content": sys.stdin.read()}]
tools = [{"type": "function", "function": {"name": "shell"}}]
while True:
    body = {"model": os.environ["BATON_MODEL"] or "scripted", "messages": messages, "tools": tools}
    try:
        with urlopen(Request(f"{sys.argv[1]}/v1/chat/completions", json.dumps(body).encode())) as r:
            message = json.load(r)["choices"][0]["message"]
    except HTTPError as error:
        print(f"HTTP {error.code}: {error.read().decode()}", file=sys.stderr)
        sys.exit(75 if error.code == 429 else 1)
    if "tool_calls" not in message:
        print(message["content"], end="")
        break
    command = json.loads(message["tool_calls"][0]["function"]["arguments"])["command"]
    print(f"$ {command}", file=sys.stderr)
    messages += [message, {"role": "tool", "content": subprocess.getoutput(command)}]
