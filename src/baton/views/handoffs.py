"""The files under handoffs/: each turn's final message, or how it died."""

import re
import shutil
from pathlib import Path

from baton.files import replacing
from baton.formats.state import timestamp
from baton.model.records import TurnRecord
from baton.model.task import Task
from baton.rules.failures import POLICY

_SUFFIX = {"finished": "", "no-handoff": "-finished-no-handoff", "failed": "-failure"}


def write(folder: Path, task: Task, agent_id: str, turn: TurnRecord, reply: Path) -> None:
    """Write the turn's file. What it replaces is kept, under the id of its own turn."""
    failure = turn.outcome.failure
    if turn.ending == "cancelled" or (failure and failure.mode not in POLICY):
        return
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{task.spec.name}{_SUFFIX[turn.ending]}.md"
    if path.exists():
        with path.open(errors="replace") as earlier:
            found = re.search(r"^runId: ([\w-]+)$", earlier.read(2000), re.MULTILINE)
        if found and found[1] == turn.id:
            return
        shutil.copyfile(path, path.with_suffix(f".{found[1] if found else 'earlier'}.md"))
    with replacing(path) as file:
        file.write(header(task, agent_id, turn).encode())
        if failure:
            file.write(failure_report(task, turn).encode())
        elif reply.exists():
            with reply.open("rb") as whole:
                shutil.copyfileobj(whole, file)
        else:
            file.write(turn.outcome.message.encode())


def header(task: Task, agent_id: str, turn: TurnRecord) -> str:
    failure = turn.outcome.failure
    fields = {"task": task.spec.name, "branch": task.branch, "agentId": agent_id, "runId": turn.id}
    if failure:
        fields |= {"failureMode": failure.mode, "terminatedAt": timestamp(turn.at)}
    else:
        fields |= {"resultStatus": "finished", "finishedAt": timestamp(turn.at)}
    lines = "".join(f"{name}: {value}\n" for name, value in fields.items())
    return f"<!-- orchestrate {'failure ' if failure else ''}handoff\n{lines}-->\n\n"


def failure_report(task: Task, turn: TurnRecord) -> str:
    outcome = turn.outcome
    assert outcome.failure
    policy, last = POLICY.get(outcome.failure.mode), outcome.last_activity
    activity = f"{timestamp(last.at)} {' '.join(last.text.split())[:200]}" if last else "(none)"
    saved = [f"- Its work so far is commit {turn.commit}; a retry continues from there."]
    return "\n".join(
        [
            f"# {task.spec.name} failure handoff",
            "",
            f"Failure mode: {outcome.failure.mode}",
            f"Agent: {turn.agent}",
            f"Started: {timestamp(turn.started_at)}",
            f"Ended: {timestamp(turn.at)}",
            f"Duration: {turn.at - turn.started_at:.1f} s",
            f"Last activity: {activity}",
            f"Last tool call: {outcome.last_tool or '(none)'}",
            f"Branch: {task.branch}",
            f"Error: {outcome.failure.error}",
            "",
            "## Suggested next steps",
            *([f"- {policy.advice}"] if policy else []),
            *(saved if turn.commit else []),
            "- Or drop the task, and plan around it.",
            "",
        ]
    )
