"""From store version 1 to 2: a task's one flat record becomes a task, its attempt and its part.

This reads and writes plain JSON, so that it stays right when the types change again.
"""

import json
import sqlite3
from typing import Any

Json = dict[str, Any]

_DEATHS = ("network-drop", "tool-error", "cap-hit", "oom", "unknown")
_COUNTS = {
    "restate": "unreadable_replies",
    "inconclusive": "inconclusive_verdicts",
    "invalid": "invalid_plans",
    "commands": "broken_commands",
}


def migrate(db: sqlite3.Connection) -> None:
    for (data,) in db.execute("SELECT data FROM run").fetchall():
        db.execute("UPDATE run SET data = ?", (json.dumps(_run(json.loads(data))),))
    # Passes were remembered by less than all that their command was given.
    db.execute("DELETE FROM rows WHERE kind = 'passes'")
    bars = _bars(db)
    for rowid, kind, key, data in db.execute("SELECT rowid, * FROM rows").fetchall():
        row = json.loads(data)
        if kind == "tasks":
            _task(row)
            gating = row["attempts"][0]["gating"]
            gating["passed"], gating["bar"] = _passed(db, key), bars[row.get("scope") or ""]
        elif kind == "outbox":
            row.pop("tree", None)
            if row.get("purpose") in ("gate", "landing"):
                row["bar"] = bars[row.get("scope", "")]
        elif kind == "inbox" and row["kind"] == "planner":
            key, row["subject"] = row["id"], row["subject"].rpartition("#")[0]
        change = (key, json.dumps(row), rowid)
        db.execute("UPDATE rows SET key = ?, data = ? WHERE rowid = ?", change)


def _bars(db: sqlite3.Connection) -> Json:
    """By scope, what its work is held to. Nobody is to blame for a command that already fails."""
    scopes = db.execute("SELECT key, data FROM rows WHERE kind = 'scopes'")
    return {key: {"red": json.loads(data).get("red", [])} for key, data in scopes}


def _take(row: Json, *names: str, **renamed: str) -> Json:
    """Move these fields out of the row, each keyword giving a field a new name."""
    pairs = {**{name: name for name in names}, **renamed}
    return {new: row.pop(old) for new, old in pairs.items() if old in row}


def _run(run: Json) -> Json:
    tried = dict(zip(("setup", "check", "task_check"), run.pop("probed", ()), strict=False))
    baseline = _take(run, "setup", "check", "broken", "recheck")
    return run | {"baseline": baseline | {"tried": tried}}


def _task(task: Json) -> None:
    task["part"] = _part(task)
    if "line" in task:
        task["round"] = _take(task, "line")
    if imported := _take(task, "agent_id", standing="reported"):
        task["imported"] = imported
    task["stopped_with_planner"] = task.get("remark", "").startswith("stopped with ")

    attempt = _take(task, "effect", "notes", "not_before", "failure", "usage", number="attempts")
    attempt |= _take(task, "turn_id", "agent", "model", "host", "session", "checkout")
    attempt["reply"] = _take(task, "handoff", "returned", turn_id="reply", last_words="said")
    if "verification" in task:
        # A verifier's verdict is kept by that verifier. Without a handoff, it was imported.
        attempt["reply"].setdefault("handoff", {}).setdefault("verification", task["verification"])
        del task["verification"]
    attempt["work"] = _take(task, "start", "commit", "contains", "refresh")
    attempt["work"] |= _take(task, "rejection", "unlandable")
    attempt["gating"] = _gating(task, attempt.get("notes", []))
    attempt["strikes"] = _strikes(task)
    task["attempts"] = [attempt]


def _part(task: Json) -> Json:
    if task.pop("sync", False):
        return {"type": "sync", "commit": task["start"]}
    planner = _take(task, "briefed_at", "signing_off")
    verifier = _take(task, "subject", "excused")
    if task["spec"]["type"] == "subplanner":
        return {"type": "planner", **planner}
    if task["spec"]["type"] == "verifier":
        return {"type": "verifier", **verifier, **_take(task, verdict="verification")}
    mends_ci = task.get("ad_hoc") and task["key"].rpartition("-")[0] == "fix-ci"
    return {"type": "worker", "mends": "ci" if mends_ci else None}


def _gating(task: Json, notes: list[Json]) -> Json:
    gating = _take(task, "trial", "files", "no_change", began_at="gated_at")
    if trial := gating.get("trial"):
        trial["fingerprint"] = trial.pop("tree")
    if notes and notes[-1]["kind"] in ("repair", "claim"):
        gating["failed"] = notes[-1]["about"]
    waiver = _take(task, words="overruled", gates="waived")
    if "words" in waiver:
        gating["waiver"] = waiver | {"skips_commands": "check" in waiver.get("gates", ())}
    return gating


def _passed(db: sqlite3.Connection, task: str) -> Json:
    """The commit on which each of the task's commands last passed, going by its evidence."""
    found = db.execute(
        "SELECT data FROM records WHERE task = ? AND kind = 'Evidence' ORDER BY seq", (task,)
    )
    return {
        each["subject"]: each["commit"] if each["result"] in ("passed", "cached", "flaky") else None
        for each in (json.loads(data) for (data,) in found)
        if each["gate"] in ("check", "landing") and each.get("subject")
    }


def _strikes(task: Json) -> Json:
    old = task.pop("strikes", {})
    red_tips = [name.removeprefix("red ") for name in old if name.startswith("red ")]
    return {
        **_take(task, "repairs", "avoided"),
        **{new: old[name] for name, new in _COUNTS.items() if name in old},
        "corrected": ["measurement"] if "claim" in old else [],
        "deaths": _take(old, *_DEATHS),
        "reminded_of_strays": "strays" in old,
        "said_done_early": "done" in old,
        "red_tip": red_tips[-1] if red_tips else None,
    }
