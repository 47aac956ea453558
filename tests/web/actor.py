"""A scripted agent that speaks Claude Code's stream format, so that it has tool calls and a cost.

Its argument is a JSON file that maps "task.turn", or "task", to a list of steps.
"""

import json
import os
import sys
import time
from pathlib import Path


def emit(**event):
    print(json.dumps({"session_id": f"session-{os.getpid()}", **event}), flush=True)


def speak(**block):
    emit(type="assistant", message={"content": [block]})


def perform(verb, *values):
    match verb, values:
        case "say", (text,):
            speak(type="text", text=text)
        case "tool", (name, subject):
            speak(type="tool_use", name=name, input={"command": subject})
        case "write", (path, text):
            perform("tool", "Edit", path)
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text)
        case "plan", (fields,):
            plan = Path(os.environ["BATON_PLAN"])
            plan.write_text(json.dumps(json.loads(plan.read_text()) | fields))
        case "sleep", (seconds,):
            time.sleep(seconds)
        case "end", (message, dollars):
            perform("say", message)
            used = {"inputTokens": int(dollars * 310_000), "outputTokens": int(dollars * 9_000)}
            totals = {"total_cost_usd": dollars, "modelUsage": {"scripted": used}}
            emit(type="result", subtype="success", result=message, **totals)


if __name__ == "__main__":
    sys.stdin.read()
    script, task = json.loads(Path(sys.argv[1]).read_text()), os.environ["BATON_TASK"]
    for step in script.get(f"{task}.{os.environ['BATON_TURN']}") or script[task]:
        perform(*step)
