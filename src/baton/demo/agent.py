"""The demo's agent: a `command` agent that plays one turn of a script, and has no model.

It needs only the standard library, so it starts at once: agent.py SCRIPT REPOSITORY PACE.
"""

import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

_PATIENCE = 120.0


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def _log(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _write(draft: str) -> None:
    path = Path(draft.partition("#")[0])
    _log(f"{'Editing' if path.exists() else 'Writing'} {path}")
    path.parent.mkdir(exist_ok=True)
    path.write_text(_load("sample")["drafts"][draft], "utf-8")


def _publish(fields: dict[str, Any]) -> None:
    _log(f"Publishing {', '.join(task['name'] for task in fields['tasks'])}")
    plan = Path(os.environ["BATON_PLAN"])
    plan.write_text(json.dumps(json.loads(plan.read_bytes()) | fields, indent=2))


def _await_landing(repository: str, path: str) -> None:
    """Hold back until another task's file is on the result branch, so that no race decides."""
    query = ["git", "-C", repository, "cat-file", "-e", f"baton/reports:{path}"]
    deadline = time.monotonic() + _PATIENCE
    while subprocess.run(query, capture_output=True).returncode:
        if time.monotonic() > deadline:
            sys.exit(f"{path} never landed")
        time.sleep(0.1)


def _play(step: dict[str, Any], prompt: str, repository: str) -> None:
    match step:
        case {"say": text}:
            _log(text)
        case {"write": draft}:
            _write(draft)
        case {"publish": fields}:
            _publish(fields)
        case {"run": command}:
            _log(f"$ {command}")
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            if done.returncode or step.get("expect", "") not in done.stdout:
                sys.exit(f"That is not what the script expects:\n{done.stdout}{done.stderr}")
        case {"quote": words}:
            # The script may react only to what Baton has really told it.
            lines = [line for line in prompt.splitlines() if words in line]
            if not lines:
                sys.exit(f"The prompt does not say: {words}")
            _log(f"> {lines[-1].strip()}")
        case {"await": path}:
            _await_landing(repository, path)
        case _:
            sys.exit(f"No such step: {step}")


def main(script: str, repository: str, pace: str) -> None:
    prompt = sys.stdin.buffer.read().decode()
    task, number = os.environ["BATON_TASK"], os.environ["BATON_TURN"]
    turn = _load(script).get(task, {}).get(number)
    if turn is None:
        sys.exit(f"The demo's agent is scripted, and has nothing for turn {number} of {task}.")
    for step in turn["steps"]:
        _play(step, prompt, repository)
        time.sleep(float(pace))
    print(f"This reply is scripted: no model wrote it.\n\n{turn['reply'].strip()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
